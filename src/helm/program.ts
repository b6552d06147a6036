import { once } from '../process/once.js';
import { type ProgramOptions, runProgram } from '../process/run.js';
import { scratchFolder } from '../process/scratch.js';

/** Keeps what Helm and its Kubernetes client cache out of the user's home. Their logins are still read from there. */
export const helmHome = once(() => {
  const cache = scratchFolder('helm');
  return { HELM_CACHE_HOME: cache, HELM_REPOSITORY_CACHE: cache, HELM_CONTENT_CACHE: cache, KUBECACHEDIR: cache };
});

export function helm(args: readonly string[], options: ProgramOptions = {}): Promise<string> {
  return runProgram(['helm', ...args], {
    ...options,
    // With HELM_DEBUG, a failed render prints the manifests, Secrets and all.
    env: { ...helmHome(), HELM_DEBUG: undefined, ...options.env },
    install: 'Install Helm 3 or 4, to use a chart.',
  });
}

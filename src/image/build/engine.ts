import type { DockerfileBuild } from '../../config/project.js';
import { ShipError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import { ProgramError, runProgram } from '../../system/process.js';

export type Engine = NonNullable<DockerfileBuild['program']>;

/** Each needs the daemon, machine or storage behind the program: being installed proves nothing. */
const PROBES: Record<Engine, string[]> = {
  docker: ['version', '--format', '{{.Server.Version}}'],
  podman: ['info'],
  buildah: ['info'],
};
const ENGINES: Engine[] = ['docker', 'podman', 'buildah'];
const PROBE_TIMEOUT_MS = 20_000;

/** The first program that works, or only `wanted`. */
export async function findEngine(wanted: Engine | undefined, { signal }: Call): Promise<Engine> {
  const logs: string[] = [];
  for (const engine of wanted ? [wanted] : ENGINES) {
    try {
      await runProgram([engine, ...PROBES[engine]], { signal, timeoutMs: PROBE_TIMEOUT_MS });
      return engine;
    } catch (error) {
      if (!(error instanceof ProgramError)) throw error;
      logs.push([error.message, ...(error.failure.logs ?? []).slice(-1)].join(': '));
    }
  }
  throw new ShipError({
    reason: 'NoBuilder',
    message: `A Dockerfile needs ${wanted ?? 'docker, podman or buildah'}, and ${wanted ? 'it does not work' : 'none works'} here`,
    remedy: 'Start or install one, or use `build.layers`, which needs no program.',
    logs,
  });
}

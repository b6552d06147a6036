import { existsSync, rmSync } from 'node:fs';
import type { TestProject } from 'vitest/node';
import { explain } from '../../sandbox/explain.js';
import { CLIENTS, missingPrograms } from '../../sandbox/programs.js';
import { CLUSTER_REMEDY, INSTALL_REMEDY, openSandbox, type SandboxFacts } from '../../sandbox/sandbox.js';
import { corpus } from './corpus.js';
import { programFolder } from './program-folder.js';

declare module 'vitest' {
  interface ProvidedContext {
    sandbox: SandboxFacts;
  }
}

export default async function setup(project: TestProject) {
  const { facts, close } = await openSandbox(CLIENTS, console.error).catch((error) => {
    // Vitest would show a stack, and not the remedy.
    console.error(explain(error));
    process.exit(1);
  });
  project.provide('sandbox', facts);
  const removeProgram = () => rmSync(programFolder(facts.id), { recursive: true, force: true });
  project.onTestsRerun(removeProgram);
  return async () => {
    removeProgram();
    await close();
    for (const line of leftOut(facts)) console.error(`Left out: ${line}`);
  };
}

function* leftOut({ cluster }: SandboxFacts) {
  if (cluster === 'none') yield `the tests that need a cluster. ${CLUSTER_REMEDY}`;
  const clients = missingPrograms(CLIENTS);
  if (clients.length > 0) yield `the tests that need ${clients.join(', ')}. ${INSTALL_REMEDY}`;
  const debian = missingPrograms(['buildah', 'docker-registry', 'busybox']);
  if (debian.length > 0)
    yield `the tests that need ${debian.join(', ')}. On Debian: apt-get install ${debian.join(' ')}`;
  if (!existsSync(corpus)) yield `the tests that read other projects' manifests from ${corpus}.`;
}

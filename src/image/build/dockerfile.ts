import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { DockerfileBuild } from '../../config/project.js';
import { ShipError } from '../../system/errors.js';
import { ProgramError, runProgram } from '../../system/process.js';
import { readSecret } from '../secret-source.js';
import { findEngine } from './engine.js';
import { engineCommands } from './engine-commands.js';
import type { Builder, BuildJob } from './job.js';
import { labelsOf } from './labels.js';

export const dockerfileBuilder = (build: DockerfileBuild): Builder => ({ build: (job) => buildDockerfile(build, job) });

async function buildDockerfile(build: DockerfileBuild, job: BuildJob): Promise<undefined> {
  await job.cleared();
  const { project, image, signal } = job;
  // Read only to be redacted: a build may print them.
  for (const [id, setting] of Object.entries(build.secrets))
    await readSecret(setting, project.dir, `build secret ${id}`);
  const engine = await findEngine(build.program, job);
  const commands = engineCommands(engine, {
    project,
    build,
    dockerfile: await readFile(resolve(project.dir, build.dockerfile), 'utf8'),
    variables: Object.values(image.buildVariables),
    reference: job.repository.reference(job.tag),
    labels: labelsOf(job),
    localName: `localhost/ship-${randomUUID()}`,
  });
  const run = (command: string[], reason: string, verb: string, remedy: string) => {
    job.progress(`${verb}ing with ${engine}`);
    return runProgram(command, { cwd: project.dir, env: commands.env, signal, onLine: job.log }).catch((error) => {
      if (!(error instanceof ProgramError)) throw error;
      const message = `Could not ${verb} ${image.name}: ${error.message}`;
      throw new ShipError({ reason, message, remedy, logs: error.failure.logs });
    });
  };
  try {
    await run(commands.build, 'BuildFailed', 'build', `Fix what the log shows, in ${build.dockerfile} or the code.`);
    // A build takes long enough for another run to have pushed the tag.
    if (await job.repository.find(job.tag, job)) return;
    await run(commands.push, 'PushFailed', 'push', `Check that ${engine} may push to ${job.repository.host}.`);
  } finally {
    // After a failed build there may be nothing to remove.
    if (commands.cleanUp) await runProgram(commands.cleanUp).catch(() => {});
  }
}

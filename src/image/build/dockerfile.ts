import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join, relative, resolve, sep } from 'node:path';
import type { DockerfileBuild } from '../../config/project.js';
import { resolveLinks } from '../../git/pathspecs.js';
import { ShipError } from '../../system/errors.js';
import { holds, scratchFolder } from '../../system/paths.js';
import { ProgramError, runProgram } from '../../system/process.js';
import { someOf } from '../../system/quantities.js';
import { inputsOf, sourcesBehind } from '../inputs.js';
import { loginFiles, readSecret } from '../secret-source.js';
import { contextFilter, contextSources, ignoreFiles, readFirst } from './context.js';
import { type Engine, engineCommands, findEngine, usesLegacyBuilder } from './engine.js';
import { type Builder, type BuildJob, labelsOf, type Reads } from './job.js';

export const dockerfileBuilder = (build: DockerfileBuild): Builder => ({
  build: (job) => buildDockerfile(build, job),
  // A tag must not depend on which program works on this machine.
  reads: async ({ dir }) => readsOf(build, dir, build.program ? [build.program] : ['docker', 'podman']),
});

function readsOf(build: DockerfileBuild, dir: string, programs: Engine[]): Reads {
  const context = resolveLinks(resolve(dir, build.context));
  const sources = contextSources(readFirst([resolve(dir, build.dockerfile)]));
  const lists = programs.map((program) => ignoreFiles(dir, build, program));
  const filters = lists.map((files) => contextFilter(sources, readFirst(files)));
  const own = lists.flat().map(resolveLinks);
  return {
    takes: (path) =>
      own.includes(path) ||
      holds(path, context) ||
      (holds(context, path) && filters.some((takes) => takes(inContext(context, path)))),
    through: (link) => sourcesBehind(link, dir, [build.context, build.dockerfile]),
  };
}

const inContext = (context: string, path: string) =>
  relative(context, path).replaceAll(sep, '/') + (path.endsWith(sep) ? '/' : '');

/** Of what reaches the build without being in Git, warns of what Git ignores, and gives the login files. */
async function findLogins(build: DockerfileBuild, dockerfile: string, engine: Engine, job: BuildJob) {
  const source = await job.source();
  const inputs = inputsOf(job.project, job.image, source.root);
  const [{ untracked }, ignored] = await Promise.all([source.uncommitted(inputs), source.ignored(inputs)]);
  const { takes } = readsOf(build, job.project.dir, [engine]);
  const context = resolveLinks(resolve(job.project.dir, build.context));
  const taken = (paths: string[]) =>
    paths.map((path) => join(source.root, path)).flatMap((path) => (takes(path) ? inContext(context, path) : []));
  const isLogin = loginFiles();
  const logins = taken([...untracked, ...ignored]).filter((path) => isLogin(join(context, path)));
  // What the Dockerfile names is build output, and copied on purpose.
  const sources = contextSources(dockerfile);
  const swept = taken(ignored).filter((path) => !logins.includes(path) && !sources.some((one) => holds(path, one)));
  if (swept.length > 0)
    job.warn(
      `Git ignores ${someOf(swept)}, which the build of ${job.image.name} copies, so its tag does not cover that. ` +
        'Add to .dockerignore what the image does not need.',
    );
  return logins;
}

/** A copy of the Dockerfile, with an ignore file beside it that also names `paths`. */
async function ignoring(paths: string[], dockerfile: string, ignored: string) {
  const file = join(scratchFolder('dockerfile'), 'Dockerfile');
  const ignoreFile = `${file}.dockerignore`;
  await writeFile(file, dockerfile);
  // podman takes the lines of a named file as they are, with any leading slash or space.
  const lines = ignored.split('\n').map((line) => line.trim().replace(/^(!?)\/+/, '$1'));
  await writeFile(
    ignoreFile,
    [...lines, ...paths.map((path) => path.replace(/^[!#]|[*?[\\]/g, '\\$&')), ''].join('\n'),
  );
  return { file, ignoreFile };
}

async function buildDockerfile(build: DockerfileBuild, job: BuildJob): Promise<undefined> {
  await job.cleared();
  const { project, image, signal } = job;
  // Read only to be redacted: a build may print them.
  for (const [id, setting] of Object.entries(build.secrets))
    await readSecret(setting, project.dir, `build secret ${id}`);
  const engine = await findEngine(build.program, job);
  const legacy = engine === 'docker' && (await usesLegacyBuilder(build, job));
  const dockerfile = readFirst([resolve(project.dir, build.dockerfile)]);
  const logins = await findLogins(build, dockerfile, engine, job);
  if (legacy && logins.length > 0)
    job.warn(`The build of ${image.name} copies the login file ${someOf(logins)}. Add it to .dockerignore.`);
  const copy =
    legacy || logins.length === 0
      ? undefined
      : await ignoring(logins, dockerfile, readFirst(ignoreFiles(project.dir, build, engine)));
  const commands = engineCommands(engine, {
    project,
    build: { ...build, dockerfile: copy?.file ?? build.dockerfile },
    dockerfile,
    legacy,
    ignoreFile: copy?.ignoreFile,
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

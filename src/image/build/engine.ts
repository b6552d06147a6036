import { resolve } from 'node:path';
import type { DockerfileBuild, Project } from '../../config/project.js';
import { ShipError } from '../../system/errors.js';
import type { Call, Logger } from '../../system/logger.js';
import { ProgramError, runProgram } from '../../system/process.js';
import { fullRepository, splitReference } from '../image.js';
import { allowsPlainHttp } from '../registry/address.js';
import { secretSource } from '../secret-source.js';
import { pulledImages } from './context.js';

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

/** Whether docker has only its legacy builder, or is told to use it. Fails where that cannot do this build. */
export async function usesLegacyBuilder(build: DockerfileBuild, { signal, warn }: Call & Pick<Logger, 'warn'>) {
  const needs = build.platforms.length > 1 ? 'several platforms' : Object.keys(build.secrets).length > 0 && 'secrets';
  const caches = build.cacheFrom.length + build.cacheTo.length > 0;
  if (!needs && !caches && /^(0|f|false)$/i.test(process.env.DOCKER_BUILDKIT ?? '')) return true;
  try {
    await runProgram(['docker', 'buildx', 'version'], { signal, timeoutMs: PROBE_TIMEOUT_MS });
    return false;
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
  }
  if (needs)
    throw new ShipError({
      reason: 'NoBuilder',
      message: `A build with ${needs} needs docker's buildx plugin, which does not work here`,
      remedy: 'Install docker-buildx, or set `build.program` to podman or buildah.',
    });
  if (caches) warn('docker has no buildx plugin here, so it builds without `cacheFrom` and `cacheTo`.');
  return true;
}

type EngineJob = {
  project: Pick<Project, 'dir' | 'insecureRegistries'>;
  build: DockerfileBuild;
  /** The Dockerfile's text. */
  dockerfile: string;
  /** Values that came from the environment. */
  variables: string[];
  reference: string;
  labels: Record<string, string>;
  /** Unique to this build. */
  localName: string;
  /** Whether docker builds with its legacy builder, not with buildx. */
  legacy?: boolean;
  /** Stands in for the context's own. Docker finds it by its place beside the Dockerfile. */
  ignoreFile?: string;
};

type EngineCommands = { build: string[]; push: string[]; cleanUp?: string[]; env: Record<string, string> };

export function engineCommands(engine: Engine, job: EngineJob): EngineCommands {
  const { project, build, reference, localName } = job;
  // What came from the environment may be secret, so it goes back the same way and not onto a command line.
  const hidden = Object.entries(build.args).filter(([, value]) =>
    job.variables.some((part) => part && value.includes(part)),
  );
  const env = Object.fromEntries(hidden);
  const options = [
    `--file=${resolve(project.dir, build.dockerfile)}`,
    ...Object.entries(job.labels).map(([name, value]) => `--label=${name}=${value}`),
    ...(job.legacy ? [] : cacheOptions(engine, build)),
    ...(job.ignoreFile && engine !== 'docker' ? [`--ignorefile=${job.ignoreFile}`] : []),
    ...(build.target ? [`--target=${build.target}`] : []),
    ...(build.platforms.length ? [`--platform=${build.platforms.join(',')}`] : []),
    ...Object.entries(build.args).map(([name, value]) => `--build-arg=${name in env ? name : `${name}=${value}`}`),
    ...Object.entries(build.secrets).map(([id, setting]) => {
      const source = secretSource(setting, project.dir);
      return `--secret=id=${id},${'file' in source ? `src=${source.file}` : `env=${source.variable}`}`;
    }),
    resolve(project.dir, build.context),
  ];
  const several = build.platforms.length > 1;
  if (engine === 'docker') {
    const buildx = [engine, 'buildx', 'build', `--tag=${reference}`];
    // Docker's classic store cannot hold an index. The second run finds every step in the cache, and only pushes.
    if (several) return { build: [...buildx, ...options], push: [...buildx, '--push', ...options], env };
    // `docker build` would pass over the builder that `docker buildx use` chose.
    const command = job.legacy ? [engine, 'build', `--tag=${reference}`] : [...buildx, '--load'];
    return { build: [...command, ...options], push: [engine, 'push', reference], env };
  }
  const plain = (image: string) =>
    allowsPlainHttp(fullRepository(splitReference(image).repository).split('/')[0] ?? '', project.insecureRegistries);
  // The flag covers every registry of a command, so it is given only where all of them are insecure anyway.
  const tls = (images: string[]) => (images.length > 0 && images.every(plain) ? ['--tls-verify=false'] : []);
  const pull = tls([...pulledImages(job.dockerfile, build.args), ...build.cacheFrom, ...build.cacheTo]);
  const destination = [...tls([reference]), several ? localName : reference, `docker://${reference}`];
  if (!several)
    return {
      build: [engine, 'build', `--tag=${reference}`, ...pull, ...options],
      push: [engine, 'push', ...destination],
      env,
    };
  // podman would take one platform's steps on `scratch` for another's.
  const uncached = options.includes('--layers') ? [] : ['--layers=false'];
  return {
    build: [engine, 'build', `--manifest=${localName}`, ...uncached, ...pull, ...options],
    push: [engine, 'manifest', 'push', '--all', ...destination],
    cleanUp: [engine, 'manifest', 'rm', localName],
    env,
  };
}

/** A plain repository works with every program. Anything in BuildKit's `type=…` form goes to the program as it is. */
function cacheOptions(engine: Engine, { cacheFrom, cacheTo }: DockerfileBuild): string[] {
  const place = (text: string, more = '') =>
    engine === 'docker' && !text.includes('=') ? `type=registry,ref=${text}${more}` : text;
  const options = [
    ...cacheFrom.map((text) => `--cache-from=${place(text)}`),
    ...cacheTo.map((text) => `--cache-to=${place(text, ',mode=max')}`),
  ];
  // Without it, buildah keeps no step and ignores both options.
  return engine !== 'docker' && options.length > 0 ? ['--layers', ...options] : options;
}

import type { DockerfileBuild } from '../../config/project.js';
import { ShipError } from '../../system/errors.js';
import type { Call, Logger } from '../../system/logger.js';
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

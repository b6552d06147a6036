import { ShipError } from '../../system/errors.js';
import { runProgram } from '../../system/process.js';
import { checkSources } from '../sources.js';
import type { BuildJob } from './job.js';

/** Builds and pushes. Resolves to the digest that the tag has in the registry. */
export async function buildImage(job: BuildJob): Promise<string> {
  const { image, repository, tag } = job;
  const { build } = image;
  checkSources(job.project, image);
  if (build.builder === 'layers') return (await import('./layers.js')).buildLayers(build, job);
  await job.cleared();
  if (build.builder === 'dockerfile') await (await import('./dockerfile.js')).buildDockerfile(build, job);
  else await runCommand(build.command, job);
  const pushed = await repository.find(tag, job);
  if (pushed) return pushed.descriptor.digest;
  throw new ShipError({
    reason: 'ImageNotPushed',
    message: `The build of ${image.name} ended well, but ${repository.reference(tag)} is not in the registry`,
    remedy: 'A build command must push the image itself, to the reference in SHIP_IMAGE.',
  });
}

async function runCommand(command: string[], job: BuildJob): Promise<void> {
  const { repository } = job.image;
  job.progress(`running ${command[0]}`);
  await runProgram(command, {
    cwd: job.project.dir,
    env: {
      SHIP_IMAGE: `${repository}:${job.tag}`,
      SHIP_REPOSITORY: repository,
      SHIP_TAG: job.tag,
      SHIP_COMMIT: job.commit,
      SHIP_SOURCE_URL: job.sourceUrl,
    },
    signal: job.signal,
    onLine: job.log,
  });
}

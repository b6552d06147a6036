import { readlinkSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import type { ImageConfig } from '../../config/project.js';
import { ShipError } from '../../system/errors.js';
import { runProgram } from '../../system/process.js';
import type { Builder, BuildJob } from './job.js';

export async function builderOf({ build }: ImageConfig): Promise<Builder> {
  if (build.builder === 'layers') return (await import('./layers.js')).layersBuilder(build);
  if (build.builder === 'dockerfile') return (await import('./dockerfile.js')).dockerfileBuilder(build);
  // Nothing tells what a command reads. An absolute link is meant for the image, as with /etc/localtime.
  const reads = { takes: () => true, through: (link: string) => (isAbsolute(readlinkSync(link)) ? [] : [link]) };
  return { build: (job) => runCommand(build.command, job), reads: async () => reads };
}

/** Builds and pushes. Resolves to the digest that the tag has in the registry. */
export async function buildImage(job: BuildJob): Promise<string> {
  const { image, repository, tag } = job;
  const digest =
    (await (await builderOf(await withCommit(job))).build(job)) ?? (await repository.find(tag, job))?.descriptor.digest;
  if (digest) return digest;
  throw new ShipError({
    reason: 'ImageNotPushed',
    message: `The build of ${image.name} ended well, but ${repository.reference(tag)} is not in the registry`,
    remedy: 'A build command must push the image itself, to the reference in SHIP_IMAGE.',
  });
}

/** Fills in `{commit}` and `{date}`, which follow from the tag. */
async function withCommit({ image, commit, source }: BuildJob): Promise<ImageConfig> {
  const { build } = image;
  if (build.builder === 'command') return image;
  const given = Object.entries(build.builder === 'layers' ? build.env : build.args);
  const date = given.some(([, value]) => value.includes('{date}')) ? await (await source()).dateOf(commit) : '';
  const fill = (value: string) =>
    value.replace(/(?<!\$)\{(commit|date)\}/g, (_, word) => (word === 'date' ? date : commit));
  const filled = Object.fromEntries(given.map(([name, value]) => [name, fill(value)]));
  return { ...image, build: build.builder === 'layers' ? { ...build, env: filled } : { ...build, args: filled } };
}

async function runCommand(command: string[], job: BuildJob): Promise<undefined> {
  await job.cleared();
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

import { appendFileSync, existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Project } from '../config/project.js';
import { commentLimit, upsertComment } from '../git/hosting/upsert.js';
import { failedResult, type Result } from '../operations/result.js';
import { annotations, pathFrom, stepOutputs } from '../report/github-actions.js';
import { colorsFor, warningText } from '../report/layout.js';
import { resultMarkdown } from '../report/markdown.js';
import type { Ended } from '../report/notify.js';
import { safe } from '../report/safe-text.js';
import { failureOf } from '../system/errors.js';
import { once } from '../system/once.js';
import { folderWith } from '../system/paths.js';
import type { Flags } from './flags.js';

// GitHub takes 1 MiB from a step, which may run ship several times.
const SUMMARY_BYTES = 256 * 1024;

const warn = (text: string) =>
  process.stderr.write(warningText(text, colorsFor(process.stderr), process.stderr.columns));

/** Tells the CI job, the pull request and the addresses of `notify` how a run ended. Failing at that never fails the run. */
export async function publish(result: Result, project: Project, flags: Flags): Promise<void> {
  await sendNotifications(result, project, flags);
  tellActions(result, project);
  if (flags.comment) await comment(result, project, flags);
}

/** Adds to the result's warnings what could not be sent. */
export async function sendNotifications(result: Ended, project: Project, flags: Flags): Promise<void> {
  const {
    name,
    entry,
    unset,
    environment: { notify: targets = [] },
  } = project;
  if (flags.dryRun) return;
  const warnings =
    targets.length > 0
      ? await (await import('../report/notify.js')).notify(entry?.project.name ?? name, result, targets)
      : [];
  if (unset?.notify && result.outcome !== 'unchanged')
    warnings.push(`a notification was not sent: ${unset.notify.message}`);
  for (const warning of warnings) {
    warn(warning);
    result.warnings = [...(result.warnings ?? []), warning];
  }
}

/** Where `work` fails before there is a result, the comment must not go on showing the last push's. */
export function publishing<Value>(work: Promise<Value>, project: Project, flags: Flags): Promise<Value> {
  return work.catch(async (error: unknown) => {
    if (flags.comment) await comment(failedResult(failureOf(error), project.environment.name), project, flags);
    throw error;
  });
}

/** Looked up once: the base branch and the comment both need it. */
export const pullRequest = once(async () =>
  (await import('../git/hosting/connect.js')).currentPullRequest(process.env),
);

async function comment(result: Result, { environment, entry }: Project, { only, cluster }: Flags): Promise<void> {
  try {
    const found = await pullRequest();
    if (!found) return void warn('no comment was written: this is no CI job of an open pull request');
    // Jobs that each preview a part keep a comment each.
    const marker = [environment.name, entry?.project.name ?? environment.release, only ?? [], cluster ?? []]
      .flat()
      .join('/');
    const { action, url } = await upsertComment(found, marker, resultMarkdown(result, commentLimit(found, marker)));
    process.stderr.write(`${safe(`comment ${action}: ${url ?? `pull request ${found.number}`}`)}\n`);
  } catch (error) {
    const { message, remedy } = failureOf(error);
    warn(`no comment was written: ${message}${remedy ? `\n  ${remedy}` : ''}`);
  }
}

/** The job summary, the step's outputs and annotations. Does nothing outside GitHub Actions. */
export function tellActions(result: Result, project?: Project, env = process.env): void {
  if (env.GITHUB_ACTIONS !== 'true') return;
  // The runner reads commands from both streams, and standard output may be a document.
  process.stderr.write(annotations(result, (file) => placeOf(file, project)));
  const append = (file: string | undefined, text: () => string) => {
    try {
      if (file) appendFileSync(file, text());
    } catch (error) {
      warn(`the job's outputs and summary could not be written to ${file}: ${failureOf(error).message}`);
    }
  };
  append(env.GITHUB_OUTPUT, () => stepOutputs(result));
  append(env.GITHUB_STEP_SUMMARY, () => `${resultMarkdown(result, SUMMARY_BYTES)}\n`);
}

// A manifest's path starts at ship.yaml, and that of ship's own files where the user stands.
function placeOf(file: string, project: Project | undefined): string | undefined {
  const starts = [...(project && !project.environment.git?.repository ? [project.dir] : []), process.cwd()];
  const dir = starts.find((start) => existsSync(resolve(start, file)));
  const root = dir && folderWith(dir, '.git');
  return dir && root && pathFrom(root, dir, file);
}

import type { Notification } from '../config/project.js';
import type { Result } from '../operations/result.js';
import { failureOf } from '../system/errors.js';
import { request } from '../system/http/request.js';
import { commitLines, packageLines } from './comparison.js';
import { jsonText } from './json.js';
import { safe } from './safe-text.js';
import { headline, located } from './wording.js';

/** The JSON document of any command that changes something. */
export type Ended = Partial<Omit<Result, 'outcome' | 'changes' | 'releases' | 'name' | 'cluster'>> & {
  outcome: Result['outcome'] | 'restarted' | 'destroyed' | 'skipped';
  name?: string;
  cluster?: string;
  releases?: Ended[];
};

const TIMEOUT_MS = 10_000;
const MOST_LINES = 30;
const MOST_LISTED = 10;
const LONGEST_LINE = 500;

/** Posts how a run ended to each address that asks for that outcome. Resolves to a warning for each that did not get it. */
export async function notify(project: string, result: Ended, targets: readonly Notification[]): Promise<string[]> {
  // The run that was cut off could tell no one.
  const outcomes = [result.outcome, result.recovered && 'undone'];
  const due = targets.filter(({ on }) => on.some((outcome) => outcomes.includes(outcome)));
  if (due.length === 0) return [];
  const text = notificationText(project, result);
  const bodies = {
    json: jsonText({ project, text, ...result }),
    // Slack would take <!channel> in an error's message for a mention.
    slack: JSON.stringify({ text: text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;') }),
  };
  const warnings = due.map(async (target) => {
    const problem = await post(target.url, bodies[target.format]);
    return problem ? [`a notification was not sent: ${problem}`] : [];
  });
  return (await Promise.all(warnings)).flat();
}

/** What went wrong. It names the host alone: the rest of a webhook's address is its password. */
async function post(url: string, body: string): Promise<string | undefined> {
  if (!url) return 'its url is empty';
  if (!/^https?:/.test(url) || !URL.canParse(url)) return 'its url is no http:// or https:// address';
  const { host, username, password } = new URL(url);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');
    const headers = { 'content-type': 'application/json', ...(username && { authorization: `Basic ${login}` }) };
    const response = await request(url, { method: 'POST', headers, body, signal });
    response.discard();
    return response.status < 300 ? undefined : `${host} answered ${response.status}`;
  } catch (error) {
    return signal.aborted ? `${host} did not answer` : failureOf(error).message;
  }
}

export function notificationText(project: string, result: Ended): string {
  const { environment, failure, undo, pullRequest, urls = [], releases = [] } = result;
  const isQuiet = ({ outcome }: Ended) => outcome === 'unchanged';
  const unchanged = releases.filter(isQuiet).length;
  const parts = releases
    .filter((one) => !isQuiet(one))
    .sort((a, b) => Number(Boolean(b.failure)) - Number(Boolean(a.failure)))
    .map(({ name, cluster, outcome }) => `${[name, cluster].filter(Boolean).join(' in ')}: ${outcome}`);
  const lines = [
    `${project}${environment ? ` in ${environment}` : ''}: ${verdictOf(result)}`,
    failure && located(failure),
    failure?.remedy,
    ...(undo?.left ?? []).map((left) => `Not undone: ${located(left)}`),
    ...parts.slice(0, MOST_LINES),
    parts.length > MOST_LINES && `and ${parts.length - MOST_LINES} more`,
    unchanged > 0 && `${unchanged} unchanged`,
    ...listed('Commits', commitLines(result.commits, MOST_LISTED)),
    ...listed('Packages', packageLines(result.packages, MOST_LISTED)),
    pullRequest,
    !failure && urls[0],
  ];
  return lines.flatMap((line) => (line ? safe(line).slice(0, LONGEST_LINE) : [])).join('\n');
}

const listed = (title: string, lines: string[]) =>
  lines.length > 0 ? [`${title}:`, ...lines.map((line) => `  ${line}`)] : [];

function verdictOf(result: Ended): string {
  const { outcome, restores } = result;
  if (outcome === 'restarted') return 'Restarted.';
  if (outcome === 'destroyed') return 'Destroyed.';
  if (outcome === 'deployed' && restores) return `Rolled back to release ${restores}.`;
  return headline({ steps: [], changes: [], ...result } as Result);
}

import { randomUUID } from 'node:crypto';
import { relative, resolve, sep } from 'node:path';
import { referenceOf } from '../image/image.js';
import type { Finding } from '../lint/finding.js';
import type { Result } from '../operations/result.js';
import type { Failure } from '../system/errors.js';
import { holds } from '../system/paths.js';
import { safe } from './safe-text.js';
import { located, otherFindings } from './wording.js';

// GitHub shows no more of each level for one step.
const MOST_ANNOTATIONS = 10;

/** Gives a file's path from the repository's root, where it is in the repository. */
type Placer = (file: string) => string | undefined;

/** For the file that `GITHUB_OUTPUT` names. */
export function stepOutputs(result: Result): string {
  const { outcome, environment, release, source, commit, pullRequest, images, urls, changes } = result;
  const outputs = {
    ...{ environment, release, source, commit },
    'pull-request': pullRequest,
    image: images[0] && referenceOf(images[0]),
    images: JSON.stringify(Object.fromEntries(images.map((image) => [image.name, referenceOf(image)]))),
    url: urls[0],
    urls: JSON.stringify(urls),
    changes: changes.length,
  };
  const delimiter = `ship-${randomUUID()}`;
  const entries = Object.entries(outputs).map(
    ([name, value = '']) => `${name}<<${delimiter}\n${safe(String(value))}\n${delimiter}\n`,
  );
  return `outcome=${outcome}\n${entries.join('')}`;
}

/** Workflow commands, one a line. */
export function annotations(result: Result, place: Placer): string {
  const { failure } = result;
  const found = (level: string) =>
    otherFindings(result).flatMap((finding) =>
      finding.severity === level ? [command(level, finding.rule, finding, place)] : [],
    );
  const errors = [...(failure ? [command('error', failure.reason, failure, place)] : []), ...found('error')];
  return [errors, found('warning')].flatMap((lines) => lines.slice(0, MOST_ANNOTATIONS)).join('');
}

function command(level: string, title: string, about: Failure | Finding, place: Placer): string {
  const file = about.file && place(about.file);
  const properties = Object.entries({ title: `ship: ${title}`, file, line: file && about.line }).flatMap(
    ([name, value]) => (value ? [`${name}=${escaped(String(value), /[%\n:,]/g)}`] : []),
  );
  const message = [located(file ? { ...about, file: undefined } : about), about.remedy].filter(Boolean).join('\n');
  return `::${level} ${properties.join(',')}::${escaped(message, /[%\n]/g)}\n`;
}

const escaped = (text: string, special: RegExp) => safe(text).replace(special, encodeURIComponent);

export function pathFrom(root: string, dir: string, file: string): string | undefined {
  const path = resolve(dir, file);
  return holds(root, path) ? relative(root, path).replaceAll(sep, '/') : undefined;
}

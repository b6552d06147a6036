import picocolors from 'picocolors';
import { expect, it } from 'vitest';
import { failedResult } from '../../src/operations/result.js';
import { prose } from '../../src/report/markup.js';
import { resultText } from '../../src/report/text.js';

const plain = picocolors.createColors(false);

it.each([
  ['Deployment/api: wants 1.5Gi, not 3.', '`Deployment/api`: wants 1.5Gi, not 3.'],
  ['ask @ops about #12', 'ask `@ops` about `#12`'],
  ['run `git pull`.', 'run `git pull`.'],
  ['1. first', '`1`. first'],
  ['see deadbeef-ish', 'see `deadbeef-ish`'],
])('writes %j in Markdown as %j', (text, markdown) => expect(prose(text)).toBe(markdown));

it('breaks sentences between words in a narrow terminal, and leaves log lines whole', () => {
  const log = 'one two three four five six seven eight';
  expect(resultText(failedResult({ reason: 'Broken', message: log, logs: [log] }), plain, 24)).toBe(
    `Failed.\n  Broken: one two three\n  four five six seven\n  eight\n\nLast log lines\n  | ${log}\n`,
  );
});

it('gives the address of a pull request that waits to be merged', () => {
  const pullRequest = 'https://git.example.com/shop/config/pulls/4';
  const result = {
    outcome: 'committed',
    environment: 'staging',
    source: 'abc',
    pullRequest,
    images: [],
    steps: [],
    urls: [],
    changes: [],
    findings: [],
  };
  expect(resultText(result as never, plain)).toBe(
    `A pull request is open: merging it takes abc to staging.\n  ${pullRequest}\n`,
  );
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ciBranch, isBranchName, proposalBranch } from '../../src/git/branch-name.js';
import { formatMessage, parseMerged, parseMessage } from '../../src/git/message.js';
import { revertLines } from '../../src/git/revert.js';

const STORED = `Revert shop in staging at 0123456789ab [skip ci]

Ship-Format: 1
Ship-Release: shop
Ship-Environment: staging
Ship-Source: 0123456789abcdef
Ship-Image: api=localhost:5000/api:1@sha256:ab
Ship-Reverts: fedcba
Ship-Undo: requested
`;
const COMMIT = {
  release: 'shop',
  environment: 'staging',
  source: '0123456789abcdef',
  images: { api: 'localhost:5000/api:1@sha256:ab' },
  reverts: { sha: 'fedcba', cause: 'requested' },
};

test("the stored format is written and read, also with CRLF and a forge's additions", () => {
  expect(formatMessage(COMMIT, { skipCi: true })).toBe(STORED);
  for (const text of [STORED, STORED.replaceAll('\n', '\r\n'), `${STORED}\nReviewed-on: x\n`])
    expect(parseMessage(text)).toEqual(COMMIT);
});

test.each([`Fix\n\n${STORED}`, `${STORED}\nAnd a fix`, STORED + STORED, STORED.replace('Format: 1', 'Format: 2'), ''])(
  "other messages are not ship's (%#)",
  (text) => expect(parseMessage(text)).toBeUndefined(),
);

test('names survive a message, and cannot add a trailer', () => {
  const name = fc.stringMatching(/^[a-z][\w:.#-]*$/);
  const commits = fc.record({ release: name, environment: name, source: name, images: fc.dictionary(name, name) });
  const survives = fc.property(commits, (commit) => {
    expect(parseMessage(formatMessage(commit, { skipCi: false }))).toEqual(commit);
  });
  fc.assert(survives, { seed: 1 });
  expect(formatMessage({ ...COMMIT, release: 'a\nShip-Image: b=c' }, { skipCi: false })).not.toMatch(/^Ship-Image: b/m);
});

test.each([
  [{ GITHUB_REF: 'refs/heads/a/b', GITHUB_HEAD_REF: '' }, 'a/b'],
  [{ GITHUB_REF: 'refs/pull/1/merge', GITHUB_HEAD_REF: 'fix' }, 'fix'],
  [{ GITHUB_REF: 'refs/tags/v1' }, undefined],
  [{ CI_COMMIT_BRANCH: 'main' }, 'main'],
  [{ GIT_BRANCH: 'origin/main' }, 'main'],
  [{ BRANCH_NAME: 'v1', TAG_NAME: 'v1' }, undefined],
  [{ BRANCH_NAME: 'a:b' }, undefined],
])('the CI variables %o name the branch %s', (env, branch) => expect(ciBranch(env)).toBe(branch));

const lines = (text) => `${text.replaceAll(',', '\n')}\n`;

test.each([
  ['both neighbours changed', 'a,old,b', 'a,new,b', 'A,new,B', 'A,old,B'],
  ['lines were added around', 'a,old,b', 'a,new,b', 'x,a,y,new,z,b', 'x,a,y,old,z,b'],
  ['the same text stands elsewhere', 'a,old,b,new', 'a,new,b,new', 'a,new,B,new', 'a,old,B,new'],
  ['ship added lines', 'a,b', 'a,k:, sum,b', 'A,k:, sum,B', 'A,B'],
  ['ship removed a line', 'a,digest,b', 'a,b', 'A,b', 'A,digest,b'],
  ['a change was already taken back', 'a,old,b,old2', 'a,new,b,new2', 'a,old,b,new2', 'a,old,b,old2'],
  ['a removal was already taken back', 'a,digest,b', 'a,b', 'a,digest,b,c', 'a,digest,b,c'],
  ['an addition was already taken back', 'a,b', 'a,sum,b', 'a,b,c', 'a,b,c'],
  ['the very line changed', 'a,old,b', 'a,new,b', 'a,newer,b', 2],
  ['the very line is gone', 'a,old,b', 'a,new,b', 'a,b', 2],
  ["an entry joined ship's key", 'a,b', 'a,k:, sum,b', 'a,k:, sum, theirs,b', 2],
  ['only one of two like lines is left', 'api,old,job,new', 'api,new,job,new', 'api,fix,job,new', 2],
])('reverting where %s', (_, before, after, current, result) => {
  const expected = typeof result === 'number' ? { conflict: result } : { text: lines(result) };
  expect(revertLines(lines(before), lines(after), lines(current))).toEqual(expected);
});

test("a revert keeps every change but ship's", () => {
  const fates = fc.array(fc.constantFrom('same', 'ship', 'changed', 'added', 'removed'), { maxLength: 30 });
  const keeps = fc.property(fates, fc.constantFrom('\n', '\r\n'), (rows, end) => {
    const text = (words) =>
      rows.map((fate, n) => (words[fate] === null ? '' : `${words[fate] ?? 'line'}${n}${end}`)).join('');
    const theirs = { changed: 'theirs', removed: null };
    const result = revertLines(
      text({ added: null }),
      text({ added: null, ship: 'new' }),
      text({ ...theirs, ship: 'new' }),
    );
    // A line put between two that ship changed together leaves no way to tell where the old ones go.
    if (/ship(,added)+,ship/.test(rows.join())) expect(result).toHaveProperty('conflict');
    else expect(result).toEqual({ text: text(theirs) });
  });
  fc.assert(keeps, { seed: 1, numRuns: 300 });
});

const SQUASHED = { release: 'shop', environment: 'eu west', source: '0123456789ab', images: {} };
const WHOLE = { ...SQUASHED, source: '0123456789ab'.padEnd(40, 'c'), images: { api: 'api:1' } };
const [TITLE, , ...TRAILERS] = formatMessage(WHOLE, { skipCi: false }).split('\n');

test.each([
  [TITLE, SQUASHED],
  [`${TITLE} (#12)\n\nReviewed-on: somewhere\n`, SQUASHED],
  [`${TITLE} (#12)\r\n\r\nMerge this.\r\n\r\n${TRAILERS.join('\r\n')}\r\nMore`, WHOLE],
  ['Roll back shop in eu west to 0123456789ab (!3)', { ...SQUASHED, rollback: true }],
  [`Fix it\n\n${TITLE}\n\n${TRAILERS.join('\n')}`, undefined],
  [`${TITLE}, and more`, undefined],
])("a squash of ship's pull request is read from what the forge kept: %j", (message, expected) => {
  expect(parseMerged(message)).toEqual(expected);
});

test('every environment gets a valid branch of its own', () => {
  const name = fc.string({ unit: fc.constantFrom(...'a._/ -@{é2e'), minLength: 1, maxLength: 4 });
  fc.assert(
    fc.property(name, name, (one, other) => {
      const [a, b] = [one, other].map((environment) => proposalBranch({ release: 'shop', environment }));
      expect([isBranchName(a), a === b]).toEqual([true, one === other]);
    }),
    { seed: 1 },
  );
});

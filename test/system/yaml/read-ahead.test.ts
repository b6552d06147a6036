import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readDocuments } from '../../../src/system/yaml/read.js';
import { readAhead, takeDocuments } from '../../../src/system/yaml/read-ahead.js';

function outcome(read, text) {
  try {
    return read(text, 'a.yaml').map(({ value, line }) => ({ value, line }));
  } catch (error) {
    return error.failure;
  }
}

test('a text that was read ahead, however far, gives the same documents or the same error', async () => {
  const document = fc.constantFrom('a: 1\n', 'b: [&x 2, *x]\r\n', '', '# note\n', 'c: [\n');
  const text = fc.array(document, { maxLength: 5 }).map((all) => all.join('---\n'));
  const property = fc.asyncProperty(text, fc.option(text), fc.nat(6), async (first, changed, takenAt) => {
    const wanted = changed ?? first;
    let [pauses, taken] = [0, undefined];
    const untaken = await readAhead(first, 'a.yaml', async () => {
      if (pauses++ === takenAt) taken = outcome(takeDocuments, wanted);
    }).catch(() => !taken);
    expect(untaken).toBe(!taken);
    expect(taken ?? outcome(takeDocuments, wanted)).toEqual(outcome(readDocuments, wanted));
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

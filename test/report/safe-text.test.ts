import { describe, expect, it } from 'vitest';
import { jsonText } from '../../src/report/json.js';
import { resultMarkdown } from '../../src/report/markdown.js';
import { failedResult } from '../../src/report/result.js';
import { safe } from '../../src/report/safe-text.js';
import { conceal } from '../../src/text/secrets.js';

conceal('correct-horse');

describe('printed text', () => {
  it.each([
    ['password correct-horse', 'password ***'],
    [btoa('correct-horse'), '***'],
    ['correct\u001b[1m-horse', '***'],
    ['https://me:pass@git.example.com/x', 'https://***@git.example.com/x'],
    ['\u001b]0;title\u0007\u001b[2Jclear\u0000\u202e', 'clear'],
    ['a\r::error::b', 'a\n: :error::b'],
    ['x ##[error]y ##vso[task.complete]', 'x ## [error]y ## vso[task.complete]'],
  ])('shows %j as %j', (text, shown) => expect(safe(text)).toBe(shown));

  it('keeps secrets and CI commands out of JSON, which still parses to the same text', () => {
    const text = jsonText(failedResult({ reason: 'X', message: 'correct-horse', logs: ['##[error]\u009b'] }));
    expect(text).not.toMatch(/correct-horse|##\[|\u009b/);
    expect(JSON.parse(text).failure.logs).toEqual(['##[error]\u009b']);
  });

  it('fences a log more widely than anything in it', () => {
    expect(resultMarkdown(failedResult({ reason: 'X', message: 'a\n````\n@everyone' }))).toContain(
      '`````text\nX: a\n````\n@everyone\n`````',
    );
  });
});

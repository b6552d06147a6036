import { describe, expect, it } from 'vitest';
import { failedResult } from '../../src/operations/result.js';
import { jsonText } from '../../src/report/json.js';
import { safe, safeLog } from '../../src/report/safe-text.js';
import { addSecret, keepVisible } from '../../src/system/redact.js';

addSecret('correct-horse');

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
});

describe('a secret', () => {
  addSecret('billing');
  addSecret('horse-battery');
  addSecret('p@ss word/1');
  addSecret('4821');
  keepVisible('billing-api');

  it.each([
    ['Deployment/billing-api', 'Deployment/billing-api', 'Deployment/***-api'],
    ['password=billing', 'password=***', 'password=***'],
    ['correct-horse-battery', '***', '***'],
    ['?password=p%40ss%20word%2F1', '?password=***', '?password=***'],
    ['pin=4821, took 148213', 'pin=4821, took 148213', 'pin=***, took 148213'],
  ])('in %j leaves %j in a message and %j in a log', (text, message, log) => {
    expect([safe(text), safeLog(text)]).toEqual([message, log]);
    const { failure } = JSON.parse(jsonText(failedResult({ reason: 'X', message: text, logs: [text] })));
    expect([failure.message, ...failure.logs]).toEqual([message, log]);
  });

  it('is masked in any field of a JSON document but those that scripts match', () => {
    const document = { name: 'billing', urls: ['https://correct-horse.example'], any: { thing: [['correct-horse']] } };
    expect(JSON.parse(jsonText(document))).toEqual({
      name: 'billing',
      urls: ['https://***.example'],
      any: { thing: [['***']] },
    });
  });
});

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { contextFilter, contextSources } from '../../src/image/build/context.js';

test.each([
  ['COPY . .', ['**']],
  ['copy --chown=1 ./a/ \\\n\n# note\n  b*.json /to/', ['a', 'b*.json']],
  ['# escape=`\nCOPY a `\n b c\\\nCOPY d e', ['a', 'b', 'd']],
  ['ADD ["a b", "/c", "/to"]\nADD https://x.test/a /a', ['a b', 'c']],
  ['COPY --from=build /a /a\nCOPY <<END /a\nRUN cp a b', []],
  ['COPY services/${NAME}/src /a\nCOPY $ALL /b', ['services', '**']],
  ['RUN --mount=type=cache,target=/c --mount=src=go.mod,target=/m --mount=from=a,target=/a go', ['go.mod']],
  ['RUN --mount=type=bind,target=. make', ['**']],
])('%j takes %j', (dockerfile, sources) => {
  expect(contextSources(dockerfile)).toEqual(sources);
});

test.each([
  ['app', '', 'app/a/.b', true],
  ['app', '', 'apple', false],
  ['package*.json', '', 'package-lock.json', true],
  ['**', '*.log', 'a.log', false],
  ['**', '*.log', 'app/a.log', true],
  ['**', '**.log', 'app/a.log', false],
  ['**', '# a\r\n /tmp/ \r\n', 'tmp/a', false],
  ['**', '*\n!app\napp/test', 'app/a', true],
  ['**', '*\n!app\napp/test', 'app/test/a', false],
  ['**', '{a,b}\n(a)', 'a', true],
  ['lib/src', '', 'lib/', true],
  ['lib/src', '', 'docs/', false],
  ['**', '*\n!**/*.go', 'lib/deep/', true],
  ['**', '*\n!app', 'lib/', false],
])('COPY %s with the ignore file %j takes %s: %s', (source, ignored, path, expected) => {
  expect(contextFilter([source], ignored)(path)).toBe(expected);
});

test('any Dockerfile and ignore file can be read', () => {
  const words = ['COPY ', 'RUN --mount=', '**', ' ', '\n', ...'a/.[]"\\!$*(){}=,'];
  const text = fc.array(fc.constantFrom(...words), { maxLength: 20 }).map((parts) => parts.join(''));
  const check = (dockerfile, ignored) =>
    typeof contextFilter(contextSources(`COPY ${dockerfile}`), ignored)('a/b/') === 'boolean';
  fc.assert(fc.property(text, text, check), { seed: 1, numRuns: 500 });
});

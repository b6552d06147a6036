import { expect, it } from 'vitest';
import { importProblems } from '../../scripts/check-imports.js';

const problemsOf = (imports) =>
  importProblems(new Map(Object.entries(imports).map(([file, target]) => [file, `import { a } from '${target}.js';`])));

it.each([
  ['down the list', { 'cli/a.ts': '../git/b', 'git/b.ts': './c' }, undefined],
  ['up the list', { 'git/a.ts': '../cli/b' }, 'git may not import cli'],
  ['from the runner to Kubernetes', { 'pipeline/a.ts': '../kubernetes/b' }, 'pipeline may not import kubernetes'],
  ['in a circle of files', { 'git/a.ts': './b', 'git/b.ts': './c', 'git/c.ts': './a' }, 'a circle'],
  ['in a circle of folders', { 'git/x/a.ts': '../y/b', 'git/y/c.ts': '../x/d' }, 'a circle'],
])('imports %s', (_name, imports, problem) => {
  expect(problemsOf(imports)).toEqual(problem ? [expect.stringContaining(problem)] : []);
});

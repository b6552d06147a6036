import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';

/** A folder of `src` imports only those after it. */
const LAYERS = [
  ...['cli', 'report', 'operations', 'tasks', 'pipeline', 'delivery', 'release', 'rollout', 'lint', 'manifests'],
  ...['image', 'git', 'kubernetes', 'config', 'system'],
];
/** The runner knows no Kubernetes, Git or terminal. */
const ONLY: Record<string, string[]> = { pipeline: ['system'] };

/** What is wrong with the imports of these files, which are given by their paths from `src`. Types count too. */
export function importProblems(files: Map<string, string>): string[] {
  const problems: string[] = [];
  // Between two entries of one folder, each a file or a whole folder.
  const edges = new Map<string, Map<string, string>>();
  for (const [file, text] of files) {
    for (const [, relative = ''] of text.matchAll(/(?:from |import\()'(\.[^']+)\.js'/g)) {
      const target = posix.join(posix.dirname(file), `${relative}.ts`);
      const depth = file.split('/').findIndex((part, index) => part !== target.split('/')[index]);
      const [from = '', to = ''] = [file, target].map((path) => path.split('/', depth + 1).join('/'));
      const allowed = ONLY[from] ?? LAYERS.slice(LAYERS.indexOf(from) + 1);
      if (depth === 0 && !allowed.includes(to))
        problems.push(`${file} imports ${target}, but ${from} may not import ${to}`);
      else edges.set(from, (edges.get(from) ?? new Map()).set(to, `${file} imports ${target}`));
    }
  }
  const visited = new Set<string>();
  function visit(node: string, path: string[]): void {
    const circle = path.slice(path.indexOf(node));
    if (path.includes(node))
      problems.push(`a circle: ${circle.map((from, at) => edges.get(from)?.get(circle[at + 1] ?? node)).join('; ')}`);
    if (visited.has(node)) return;
    visited.add(node);
    for (const next of edges.get(node)?.keys() ?? []) visit(next, [...path, node]);
  }
  for (const node of edges.keys()) visit(node, []);
  return problems;
}

if (import.meta.filename === process.argv[1]) {
  const paths = readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((path) => path.endsWith('.ts'));
  const problems = importProblems(new Map(paths.map((path) => [path, readFileSync(`src/${path}`, 'utf8')])));
  for (const problem of problems) console.error(problem);
  process.exitCode = problems.length > 0 ? 1 : 0;
}

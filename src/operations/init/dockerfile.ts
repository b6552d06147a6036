import { posix } from 'node:path';
import { parseJson, valueAt } from '../../system/data.js';
import { template } from './template.js';
import type { Tree } from './tree.js';
import { NODE_VERSIONS, PYTHON_VERSIONS, versionFor } from './versions.js';

/** `needs` are paths that Git ignores, and that the build takes where they exist. */
type Recipe = { BASE: string; STEPS: string[]; COMMAND?: string[]; PACKAGE?: string; note?: string; needs?: string[] };

/** A package.json beside a go.mod or a pyproject.toml is mostly for the front end's tools. */
const LANGUAGES = [
  { name: 'go', marks: ['go.mod'], recipe: go },
  { name: 'python', marks: ['requirements.txt', 'pyproject.toml'], recipe: python },
  { name: 'node', marks: ['package.json'], recipe: node },
];

export const packageOf = (tree: Tree) => parseJson(tree.read('package.json'));

export const languageOf = (tree: Tree) =>
  LANGUAGES.find(({ name, marks }) =>
    valueAt(packageOf(tree), ['scripts', 'start']) && tree.named(/\.(go|py)$/).length === 0
      ? name === 'node'
      : marks.some((file) => tree.has(file)),
  );

/** Undefined for a language that ship has no Dockerfile for. */
export function newDockerfile(tree: Tree, PORT: string, base?: string) {
  const language = languageOf(tree);
  if (!language) return undefined;
  const { BASE, COMMAND = [], note, needs = [], ...rest }: Recipe = language.recipe(tree, PORT);
  const command = `[${COMMAND.map((word) => JSON.stringify(word)).join(', ')}]`;
  const values = { ...rest, PORT, BASE: base ?? BASE, COMMAND: command };
  return { text: template(`docker/${language.name}.Dockerfile`, values), note, needs };
}

const run = (...commands: unknown[]) =>
  commands.some(Boolean) ? [`RUN ${commands.filter(Boolean).join(' && ')}`] : [];

/** Dependencies get a layer of their own, unless installing them takes more than `files`. */
const installing = (tree: Tree, files: string[] | false, install: string[]) =>
  files
    ? [`COPY ${files.filter((file) => tree.has(file)).join(' ')} ./`, ...install, 'COPY . .']
    : ['COPY . .', ...install];

function packageManager(tree: Tree, declared: string) {
  const frozen = (lock: string, flag = '--frozen-lockfile') => (tree.has(lock) ? ` ${flag}` : '');
  const uses = (name: string, lock: string) => (declared ? declared.startsWith(`${name}@`) : tree.has(lock));
  if (uses('pnpm', 'pnpm-lock.yaml')) {
    const install = `CI=true pnpm install${frozen('pnpm-lock.yaml')}`;
    return { name: 'pnpm', install: `corepack enable && ${install}`, prune: `${install} --prod --ignore-scripts` };
  }
  if (!uses('yarn', 'yarn.lock'))
    return {
      name: 'npm',
      install: tree.has('package-lock.json') ? 'npm ci' : 'npm install',
      prune: 'npm prune --omit=dev',
    };
  if (!tree.has('.yarnrc.yml') && !/^yarn@[2-9]/.test(declared)) {
    const install = `yarn install${frozen('yarn.lock')}`;
    return { name: 'yarn', install, prune: `${install} --production --prefer-offline` };
  }
  return {
    name: 'yarn',
    // Without Plug'n'Play, plain node can start the service.
    env: ['ENV YARN_NODE_LINKER=node-modules'],
    install: `corepack enable && yarn install${frozen('yarn.lock', '--immutable')}`,
    prune: 'yarn workspaces focus --all --production',
  };
}

function node(tree: Tree): Recipe {
  const manifest = packageOf(tree);
  const field = (...path: string[]) => valueAt(manifest, path);
  const { name, env = [], install, prune } = packageManager(tree, String(field('packageManager') ?? ''));
  // COPY would fail on such a file in a fresh clone, so it comes with the source.
  const needs = ['.npmrc', '.yarnrc', '.yarnrc.yml'].filter((file) => tree.ignores(file));
  const needsSource =
    needs.length > 0 ||
    ['pnpm-workspace.yaml', '.yarn', 'patches'].some((file) => tree.has(file)) ||
    /"(workspaces|preinstall|postinstall|prepare)"|"(file|link|workspace):/.test(tree.read('package.json'));
  const settings = ['.npmrc', '.yarnrc', '.yarnrc.yml'].filter((file) => tree.has(file) || needs.includes(file));
  const files = ['package.json', 'package-lock.json', 'pnpm-lock.yaml', 'yarn.lock', ...settings];
  const builds = field('scripts', 'build');
  const installs = builds || field('dependencies') || field('workspaces') || tree.has('pnpm-workspace.yaml');
  const STEPS = [
    ...env,
    ...(installs ? installing(tree, !needsSource && files, run(install)) : ['COPY . .']),
    // The settings may hold a registry's token.
    ...run(builds && `${name} run build`, installs && prune, settings.length > 0 && `rm -f ${settings.join(' ')}`),
  ];

  const start = String(field('scripts', 'start') ?? '');
  const usual = ['server', 'index', 'app', 'main'].flatMap((file) => [`${file}.js`, `${file}.mjs`, `src/${file}.js`]);
  const main = [field('main'), ...usual].find(
    (file) => file && (tree.has(String(file)) || (builds && file === field('main'))),
  );
  // npm would stand between the pod's SIGTERM and the service.
  const direct = /^node( [\w./=-]+)+$/.test(start);
  const COMMAND = direct ? start.split(' ') : start ? ['npm', 'start'] : ['node', String(main ?? 'index.js')];
  // With no build script, what is started was built beforehand.
  const prebuilt = builds
    ? []
    : start.split(' ').filter((word) => /^[\w./-]+\.[cm]?js$/.test(word) && tree.ignores(word));
  needs.push(...prebuilt.map((file) => posix.normalize(file).replace(/\/.*/, '')));
  const version =
    /^v?(\d+)/.exec(tree.read('.nvmrc') || tree.read('.node-version'))?.[1] ??
    versionFor(String(field('engines', 'node') ?? ''), NODE_VERSIONS) ??
    'lts';
  return { BASE: `node:${version}-slim`, STEPS, COMMAND, needs, note: start || main ? undefined : unknownStart('CMD') };
}

const unknownStart = (line: string) => `It is not clear what starts the service: check ${line} in the Dockerfile.`;

function python(tree: Tree, port: string): Recipe {
  const COMMAND = pythonCommand(tree, port);
  const [program = ''] = COMMAND ?? [];
  const listed = tree.read('requirements.txt') + tree.read('pyproject.toml');
  const lacksServer = /icorn$/.test(program) && !listed.includes(program);
  const range = /^(?:requires-)?python *= *["'](.*?)["']/m.exec(tree.read('pyproject.toml'))?.[1] ?? '';
  const version = /^3\.\d+/.exec(tree.read('.python-version'))?.[0] ?? versionFor(range, PYTHON_VERSIONS) ?? '3';
  return {
    BASE: `python:${version}-slim`,
    STEPS: [...pythonInstall(tree, version), ...run(lacksServer && `pip --python /venv/bin/python install ${program}`)],
    COMMAND: COMMAND ?? ['python', 'main.py'],
    note: COMMAND ? undefined : unknownStart('CMD'),
  };
}

function pythonInstall(tree: Tree, version: string): string[] {
  const uv = 'pip install uv && UV_PROJECT_ENVIRONMENT=/venv uv sync --frozen --no-dev --no-editable';
  if (tree.has('uv.lock')) return ['COPY . .', ...run(uv)];
  const poetry = 'pip install poetry && VIRTUAL_ENV=/venv poetry install --only main --no-root';
  if (tree.has('poetry.lock')) return ['COPY pyproject.toml poetry.lock ./', ...run(poetry)];
  if (!tree.has('requirements.txt')) {
    if (/^\[build-system\]/m.test(tree.read('pyproject.toml'))) return ['COPY . .', ...run('/venv/bin/pip install .')];
    // It is no package, and pip would refuse to guess which of its folders make one.
    const toml = /^3\.(\d|10)$/.test(version) ? 'tomli' : 'tomllib';
    const list = `python -c 'import ${toml}; print(*${toml}.load(open("pyproject.toml", "rb"))["project"].get("dependencies", []), sep="\\n")'`;
    return [
      'COPY pyproject.toml ./',
      ...run(
        toml === 'tomli' && 'pip install tomli',
        `${list} > requirements.txt`,
        '/venv/bin/pip install -r requirements.txt',
      ),
    ];
  }
  const namesFiles = /^\s*(-[rce]\b|--(requirement|constraint|editable)|\.)/m.test(tree.read('requirements.txt'));
  return [namesFiles ? 'COPY . .' : 'COPY requirements.txt ./', ...run('/venv/bin/pip install -r requirements.txt')];
}

function pythonCommand(tree: Tree, port: string): string[] | undefined {
  const sources = tree.named(/\.py$/);
  for (const file of sources) {
    const made = /^(\w+)(?:: *\w+)? *= *(?:\w+\.)?(FastAPI|Starlette|Flask|get_wsgi_application)\(/m.exec(
      tree.read(file),
    );
    if (!made) continue;
    const inSrc = file.startsWith('src/');
    const app = `${file
      .slice(inSrc ? 4 : 0, -3)
      .replace(/\/__init__$/, '')
      .replaceAll('/', '.')}:${made[1]}`;
    return made[2] === 'FastAPI' || made[2] === 'Starlette'
      ? ['uvicorn', app, ...(inSrc ? ['--app-dir', 'src'] : []), '--host', '0.0.0.0', '--port', port]
      : ['gunicorn', app, ...(inSrc ? ['--pythonpath', 'src'] : []), '--bind', `0.0.0.0:${port}`];
  }
  const script = sources.find((file) => /^(src\/)?(main|app|server)\.py$/.test(file));
  return script ? ['python', script] : undefined;
}

function go(tree: Tree): Recipe {
  const module = tree.read('go.mod');
  const sources = tree.named(/(?<!_test)\.go$/).filter((file) => /^package main\b/m.test(tree.read(file)));
  const mains = [...new Set(sources.map(posix.dirname))];
  const likely = ['.', posix.basename(/^module +(\S+)/m.exec(module)?.[1] ?? ''), 'server', 'api'];
  const main = likely.flatMap((name) => mains.filter((dir) => posix.basename(dir) === name))[0];
  const isLocal = tree.has('vendor') || /=> +\.\.?\//.test(module);
  return {
    BASE: `golang:${/^go (1\.\d+)/m.exec(module)?.[1] ?? '1'}`,
    STEPS: isLocal ? ['COPY . .'] : installing(tree, ['go.mod', 'go.sum'], run('go mod download')),
    PACKAGE: `./${main ?? mains[0] ?? '.'}`.replace('./.', '.'),
    note: main || mains.length === 1 ? undefined : unknownStart('the package that is built'),
  };
}

import { expect, it } from 'vitest';
import { NODE_VERSIONS, PYTHON_VERSIONS, versionFor } from '../../../src/operations/init/versions.js';
import { IMAGE, planned } from './planned.js';
import { goService, pythonService } from './services.js';

const node = (more, fields = {}) => ({
  'package.json': JSON.stringify({ dependencies: { express: '5' }, ...fields }),
  'server.js': 'connect({ port: 5432 }); app.listen(process.env.PORT || 4000)',
  ...more,
});

it.each([
  ['npm', node({ 'package-lock.json': '{}' }), ['RUN npm ci', 'EXPOSE 4000', 'CMD ["node", "server.js"]']],
  ['pnpm', node({ 'pnpm-lock.yaml': '' }), ['COPY package.json pnpm-lock.yaml ./', 'pnpm install --frozen-lockfile']],
  [
    'a pnpm workspace',
    node({}, { packageManager: 'pnpm@9.0.0', dependencies: { a: 'workspace:*' } }),
    ['COPY . .\nRUN corepack enable && CI=true pnpm install'],
  ],
  [
    'yarn 1',
    node({ 'yarn.lock': '' }, { scripts: { build: 'tsc' } }),
    ['yarn install --frozen-lockfile', 'yarn run build'],
  ],
  ['yarn 4', node({ 'yarn.lock': '' }, { packageManager: 'yarn@4.5.0' }), ['yarn install --immutable']],
  ['Flask', pythonService(), ['install gunicorn', 'CMD ["gunicorn", "app:app", "--bind", "0.0.0.0:5000"]']],
  [
    'FastAPI with uv',
    { 'pyproject.toml': 'uvicorn', 'uv.lock': '', 'src/shop/main.py': 'api = FastAPI()' },
    ['uv sync --frozen', '"shop.main:api", "--app-dir", "src"'],
  ],
  [
    'a pyproject.toml that is no package',
    { 'pyproject.toml': '[project]', 'main.py': '' },
    ['import tomllib', 'CMD ["python", "main.py"]'],
  ],
  ['engines', node({}, { engines: { node: '20' } }), ['FROM node:20-slim']],
  [
    'requires-python',
    { 'pyproject.toml': 'requires-python = ">=3.9,<3.11"' },
    ['FROM python:3.10-slim', 'import tomli;'],
  ],
  [
    'files that a fresh clone lacks',
    node({ '.gitignore': '.npmrc\npackage-lock.json', '.npmrc': '', 'package-lock.json': '{}' }),
    ['COPY . .\nRUN npm install', 'rm -f .npmrc'],
  ],
  ['Go', goService(), ['FROM golang:1.24 AS build', '-o /out/service ./cmd/shop', 'EXPOSE 9000']],
])('a Dockerfile for %s', async (_name, files, lines) => {
  const { Dockerfile } = (await planned(files, { repository: IMAGE })).files;
  for (const line of lines) expect(Dockerfile).toContain(line);
  expect(Dockerfile.match(/^FROM /gm)).toHaveLength(2);
});

it("the port is that of the user's Dockerfile, which is kept", async () => {
  const { files } = await planned(node({ Dockerfile: 'FROM node\nEXPOSE 7000\n' }), { repository: IMAGE });
  expect([files.Dockerfile, files['deploy/deployment.yaml']]).toEqual([
    undefined,
    expect.stringContaining('containerPort: 7000'),
  ]);
});

it.each([
  ['', '22'],
  ['>=18', '22'],
  ['20.x', '20'],
  ['^18.17.0 || ^20.3', '20'],
  ['>=22.11 <23', '22'],
  ['16 - 18', '18'],
  ['>22', '24'],
])('Node %j is %s', (range, version) => expect(versionFor(range, NODE_VERSIONS)).toBe(version));

it.each([
  ['<3.12', '3.11'],
  ['~=3.10', '3.13'],
  ['~=3.10.2', '3.10'],
  ['==3.12.*', '3.12'],
  ['^3.9', '3.13'],
])('Python %j is %s', (range, version) => expect(versionFor(range, PYTHON_VERSIONS)).toBe(version));

it('the .dockerignore has what Git ignores, less what the build needs', async () => {
  const ignores = {
    '.gitignore': '# keys\r\n*.pem\r\n!ca.pem\r\n/dist/\r\n.npmrc\r\n',
    'src/.gitignore': 'account.json',
  };
  const { files } = await planned(node(ignores, { scripts: { start: 'node dist/main.js' } }), {
    repository: IMAGE,
    git: { folder: '', forced: ['root.pem'] },
  });
  expect(files['.dockerignore']).toContain(
    [
      '',
      '**/*.pem',
      '!**/ca.pem',
      'dist',
      '**/.npmrc',
      'src/**/account.json',
      '!root.pem',
      '!.npmrc',
      '!dist',
      '',
    ].join('\n'),
  );
});

it.each([
  ["app.get('/orders/ready'); app.get('/api/health')", '/api/health'],
  ["urlpatterns = [path('healthz/', view)]", '/healthz/'],
  ["import './health'; app.get('/orders/ready')", '/'],
])('the health path in %s is %s', async (source, path) => {
  const { config } = await planned(node({ 'server.js': source }), { repository: IMAGE });
  expect(config.environments.staging.verify[0].http.path).toBe(path);
});

import { expect, it } from 'vitest';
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

import { chmodSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import which from 'which';
import { stringify } from 'yaml';
import { deployment } from '../../support/releases.js';
import { repository } from '../../support/repository.js';
import { sandbox, uniqueName } from '../../support/sandbox.js';

export const manifest = (name, image) => stringify(deployment(name, { image }));

export const nodeService = (name) => ({
  'package.json': JSON.stringify({ name, scripts: { start: 'node server.js' } }),
  'server.js': "require('http').createServer((q, r) => r.end(q.url === '/healthz' ? 'ok' : 'hi')).listen(3000);\n",
});

export const pythonService = () => ({
  'requirements.txt': 'flask\n',
  'app.py':
    'from flask import Flask\napp = Flask(__name__)\n@app.get("/health")\ndef health(): return "ok"\napp.run(port=5000)\n',
});

export const goService = () => ({
  'go.mod': 'module example.com/shop\n\ngo 1.24\n',
  'cmd/shop/main.go': 'package main\n\nimport "net/http"\n\nfunc main() { http.ListenAndServe(":9000", nil) }\n',
});

export const kustomization = (image) => ({
  'k8s/base/kustomization.yaml': 'resources: [app.yaml]\nconfigMapGenerator: [{ name: settings, literals: [A=b] }]\n',
  'k8s/base/app.yaml': manifest('app', `${image}:old`),
  'k8s/overlays/staging/kustomization.yaml': 'resources: [../../base]\n',
  'k8s/overlays/production/kustomization.yaml': 'resources: [../../base]\nreplicas: [{ name: app, count: 2 }]\n',
});

/** An image with a shell, whose `python`, `pip` and `go` only make the files that the real ones would. */
export async function standInToolchain() {
  const busybox = which.sync('busybox');
  const context = await repository({
    'root/bin/python': '#!/bin/sh\nmkdir -p "$3/bin" && cp /bin/pip "$3/bin"\n',
    'root/bin/pip': '#!/bin/sh\ntest -f requirements.txt\n',
    'root/bin/go': '#!/bin/sh\n[ "$1" = mod ] || { test -d "$7" && mkdir /out && touch "$6"; }\n',
    'root/etc/ssl/certs/ca-certificates.crt': '',
    Dockerfile: 'FROM scratch\nCOPY root /\nENV PATH=/bin\nRUN ["/bin/busybox", "--install", "/bin"]\n',
  });
  for (const name of ['python', 'pip', 'go']) chmodSync(context.path(`root/bin/${name}`), 0o755);
  const libraries = (await execa('ldd', [busybox], { reject: false })).stdout.match(/\/\S+/g) ?? [];
  for (const file of libraries) cpSync(file, join(context.path('root'), file), { dereference: true });
  cpSync(busybox, context.path('root/bin/busybox'), { dereference: true });
  const image = `${sandbox.registry}/${uniqueName('toolchain')}:1`;
  await execa('buildah', ['build', '--tag', image, context.dir]);
  await execa('buildah', ['push', '--tls-verify=false', image]);
  return image;
}

import { appFile } from '../../sandbox/app/project.js';
import { sandbox } from '../support/sandbox.js';

/** The application's scripts, mounted into the base image so that no build is needed. */
export const scripts = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'scripts' },
  data: Object.fromEntries(['serve.sh', 'answer.sh', 'version'].map((name) => [name, appFile(`service/${name}`)])),
};

export const probe = { httpGet: { path: '/', port: 8080 }, periodSeconds: 1 };
const mounts = [
  { name: 'scripts', mountPath: '/app' },
  { name: 'tmp', mountPath: '/tmp' },
];

export const container = (name, fault, more = {}) => ({
  name,
  image: sandbox.base,
  command: ['sh', '/app/serve.sh'],
  env: [{ name: 'FAULT', value: fault }],
  resources: { limits: { memory: '32Mi', ...(fault === 'fill-disk' && { 'ephemeral-storage': '16Mi' }) } },
  ...more,
  volumeMounts: [...mounts, ...(more.volumeMounts ?? [])],
});

export const service = (fault, more = {}) => container('app', fault, { readinessProbe: probe, ...more });
export const task = (name, fault) => container(name, fault, { args: ['task'] });

export const podSpec = (main, more = {}) => ({
  containers: [main],
  terminationGracePeriodSeconds: 2,
  ...more,
  volumes: [
    { name: 'scripts', configMap: { name: 'scripts' } },
    { name: 'tmp', emptyDir: {} },
    ...(more.volumes ?? []),
  ],
});

export const pod = (name, main, more = {}) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name },
  spec: podSpec(main, more),
});

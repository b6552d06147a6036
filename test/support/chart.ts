import { sandbox } from './sandbox.js';

export const chartYaml = (name, more = '') => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n${more}`;

/** A Deployment's template. `container` and `pod` are lines of their maps. */
export const workload = (
  name,
  {
    image = '{{ .Values.image.repository }}:{{ .Values.image.tag }}',
    container = [],
    labels = '',
    annotations = '.Values.podAnnotations',
  } = {},
) => `apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${name}
spec:
  selector:
    matchLabels: {app: ${name}}
  template:
    metadata:
      labels:
        app: ${name}
        ${labels}
      ${annotations ? `annotations: {{ toJson ${annotations} }}` : ''}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: "${image}"
${container.map((line) => `          ${line}\n`).join('')}`;

export const settings = (data = '{{ toJson .Values.settings }}', name = 'settings') =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata: ${data}\n`;

export const reading = (name = 'settings') => `envFrom: [{configMapRef: {name: ${name}}}]`;

/** A container's lines by which a real node does what the simulated one makes of `FAULT`. */
export const acting = (fault, otherwise) => [
  `env: [{name: FAULT, value: "${fault}"}]`,
  `command: [sh, -c, 'case $FAULT in crash) echo "fatal: cannot open the database"; exit 1;; never-ready) sleep 600;; esac; ${otherwise}']`,
];

export const hook = (events, fault, more = '') => `apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: "${events}"${more}}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - {name: main, image: "${sandbox.base}", ${acting(fault, 'true').join(', ')}}
`;

/** The files of a chart in `folder`, with `templates` by name. */
export function chart(templates, values = '', { folder = 'chart', name = 'shop', more = '' } = {}) {
  return {
    [`${folder}/Chart.yaml`]: chartYaml(name, more),
    [`${folder}/values.yaml`]: values,
    ...Object.fromEntries(Object.entries(templates).map(([file, text]) => [`${folder}/templates/${file}.yaml`, text])),
  };
}

export const chartSource = (more = {}) => ({
  sources: [{ source: 'chart', chart: 'chart', values: [], set: {}, ...more }],
});

import { configMap, deployment } from '../../support/releases.js';

const secret = (name, stringData) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name }, stringData });
const service = (name) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name },
  spec: { ports: [{ name: 'a', port: 80 }] },
});
const workload = (name) => deployment(name, { env: [{ name: 'A', value: '1' }] }, { replicas: 0 });
const MAKERS = [(name) => configMap(name, { a: '1' }), (name) => secret(name, { a: 'made-up-1' }), service, workload];

/** Two releases' objects. Each has one that is never edited, since a release may not be empty. */
export const firstReleases = () =>
  ['one', 'two'].map((release) => [configMap(release), ...MAKERS.map((make, index) => make(`${release}-${index}`))]);

const toggle = (map, key, value) => (key in map ? delete map[key] : Object.assign(map, { [key]: value }));
const containerOf = ({ spec }) => spec.template.spec.containers[0];

/** By kind. `id` is new to the sequence. */
const FIELD_EDITS = {
  ConfigMap: [({ data }, id) => toggle(data, 'b', id), ({ data }, id) => Object.assign(data, { a: `0${id}e3` })],
  Secret: [({ stringData }, id) => toggle(stringData, 'b', `made-up-${id}`)],
  Service: [
    ({ spec }) => toggle(spec, 'type', 'NodePort'),
    ({ spec }) => toggle(spec.ports[0], 'targetPort', 'http'),
    ({ spec }, id) => Object.assign(spec.ports[0], { port: 100 + Number(id) }),
    ({ spec }) => toggle(spec, 'sessionAffinity', 'ClientIP'),
  ],
  Deployment: [
    (object) => toggle(containerOf(object), 'livenessProbe', { tcpSocket: { port: 80 } }),
    (object) => toggle(containerOf(object), 'resources', { limits: { cpu: 0.5, memory: '64Mi' } }),
    (object, id) => containerOf(object).env.push({ name: `V${id}`, value: id }),
    (object) => {
      const [variable] = containerOf(object).env;
      toggle(variable, 'value', '1');
      toggle(variable, 'valueFrom', { fieldRef: { fieldPath: 'metadata.name' } });
    },
    ({ spec }) => toggle(spec, 'minReadySeconds', 3),
    ({ spec }) => toggle(spec.template.spec, 'nodeSelector', { disk: 'ssd' }),
  ],
};

const EDITS = {
  add: ({ own, id, pick }) => own.push(pick(MAKERS)(`new-${id}`)),
  remove: ({ own, object }) => own.splice(own.indexOf(object), 1),
  rename: ({ object, id }) => Object.assign(object.metadata, { name: `renamed-${id}` }),
  retype: ({ own, object, pick }) => own.splice(own.indexOf(object), 1, pick(MAKERS.slice(0, 3))(object.metadata.name)),
  label: ({ object }) => toggle(object.metadata, 'labels', { team: 'shop' }),
  field: ({ object, id, pick }) => pick(FIELD_EDITS[object.kind])(object, id),
  move: ({ own, other, object }) => other.push(...own.splice(own.indexOf(object), 1)),
};

/** Makes one edit to the first release, which may move an object to the second. Gives its description. */
export function edit([own, other], id, random, { mayMove }) {
  const pick = (list) => list[Math.floor(random() * list.length)];
  const object = pick(own.slice(1));
  const names = [...Object.keys(EDITS).filter((name) => mayMove || name !== 'move'), 'field', 'field', 'field'];
  const name = object ? pick(names) : 'add';
  const description = `${name} ${object?.kind}/${object?.metadata.name}`;
  EDITS[name]({ own, other, object, id: String(id), pick });
  return description;
}

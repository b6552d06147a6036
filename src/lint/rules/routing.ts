import { Field } from '../../kubernetes/objects/field.js';
import type { ObjectRef } from '../../kubernetes/objects/object.js';
import { LabelIndex } from '../../kubernetes/objects/selector.js';
import { groupBy } from '../../system/data.js';
import { someOf } from '../../system/quantities.js';
import { PODS } from '../capacity/cluster-state.js';
import { workloadsOf } from '../capacity/workload.js';
import { absenceOf, hasOperator } from './pod-references.js';
import type { Release, Rule } from './rule.js';
import { portsOf, targetOf } from './services.js';

const serviceSelector: Rule = {
  /** A note where an operator may make them. */
  name: 'service-selector',
  severity: 'warning',
  summary: 'A Service selects no pod',
  asks: (release) => [...unmatched(release).keys()].map((namespace) => ({ ...PODS, namespace })),
  *check(release) {
    const isOperated = hasOperator(release);
    for (const [namespace, services] of unmatched(release)) {
      const pods = release.answers.list({ ...PODS, namespace });
      const running = new LabelIndex(workloadsOf(pods ?? [], namespace));
      for (const { spec, selector } of services) {
        if (running.select(namespace, selector).length > 0) continue;
        const wanted = selector.map(({ key, values }) => `${key}=${values[0]}`).join(',');
        yield {
          at: spec.at('selector'),
          message: `selects ${wanted}, which no pod of this release${pods ? ' or its namespace' : ''} has, so it leads nowhere`,
          remedy: "Make the selector agree with the labels of the workload's pod template.",
          severity: isOperated ? 'note' : undefined,
        };
      }
    }
  },
};

const unmatched = ({ services }: Release) =>
  groupBy(
    services.filter(({ selected }) => selected.length === 0),
    ({ namespace }) => namespace,
  );

const servicePort: Rule = {
  /** A warning for a number, or beside a port that works. */
  name: 'service-port',
  severity: 'error',
  summary: 'A Service leads to a port that its pods lack',
  *check({ services }) {
    for (const [selected, group] of groupBy(services, (service) => service.selected)) {
      if (selected.length === 0) continue;
      const declared = new Set<unknown>(selected.flatMap(({ running }) => running.flatMap(portsOf)));
      const theirs = declared.size > 0 ? ` They have ${someOf([...declared].map(String), 8)}.` : '';
      for (const { spec } of group) {
        const targets = spec.at('ports').items.map(targetOf);
        // A number works without being declared, so it is in doubt only where the pods declare others.
        const lost = targets.filter(({ value, text, number }) => !declared.has(value) && (text || (number && theirs)));
        for (const at of lost)
          yield {
            at,
            message: `leads to port ${at.value}, which its pods do not declare`,
            remedy: `Correct targetPort, or list the port in the container.${theirs}`,
            // Beside a port that works, it may be meant for a container that a webhook adds.
            severity: !(at.text && lost.length === targets.length) ? 'warning' : undefined,
          };
      }
    }
  },
};

type Backend = { name: Field; port: Field; ref: ObjectRef };

const ROUTES = ['HTTPRoute', 'GRPCRoute'].map((kind) => `${kind}.gateway.networking.k8s.io`);

const routeBackend: Rule = {
  /** A warning for a missing Service, or a rule with no backend. */
  name: 'route-backend',
  severity: 'error',
  summary: 'An Ingress or a route leads to a Service or a port that does not exist',
  asks: (release) => backendsOf(release).flatMap(({ ref }) => (release.own(ref) ? [] : ref)),
  *check(release) {
    const isOperated = hasOperator(release);
    for (const { name, port, ref } of backendsOf(release)) {
      const absence = absenceOf(ref, release);
      if (absence)
        yield {
          at: name,
          message: `leads to Service/${ref.name}, which ${absence.words}`,
          remedy: 'Correct the name, or add the Service to the release.',
          ...(absence.how !== 'pruned' && { severity: isOperated ? ('note' as const) : ('warning' as const) }),
        };
      const service = release.find(ref);
      const spec = service && Field.of(service).at('spec');
      const wanted = port.text ?? port.number;
      if (!spec || !wanted || spec.at('type').text === 'ExternalName') continue;
      const all = (key: string) =>
        spec.at('ports').items.flatMap((one) => one.at(key).text ?? one.at(key).number ?? []);
      const offered = [...all('name'), ...all('port')];
      if (offered.includes(wanted)) continue;
      yield {
        at: port,
        message: `leads to port ${wanted} of Service/${ref.name}, which has ${someOf(offered.map(String), 8) || 'none'}`,
        remedy: "Name one of the Service's own ports.",
        // Some ingress controllers also take a Service's targetPort.
        severity: !release.own(ref) || all('targetPort').includes(wanted) ? 'warning' : undefined,
      };
    }
    for (const rule of release.all(...ROUTES).flatMap((route) => route.at('spec', 'rules').items)) {
      if (rule.at('backendRefs').items.length > 0 || rule.at('filters').items.length > 0) continue;
      yield {
        at: rule,
        message: 'has a rule with no backend and no filter, so what it matches gets an error',
        remedy: 'Give the rule its backendRefs.',
        severity: 'warning',
      };
    }
  },
};

function backendsOf(release: Release): Backend[] {
  const backend = (name: Field, port: Field, namespace = release.refOf(name.object).namespace) =>
    name.text ? { name, port, ref: { apiVersion: 'v1', kind: 'Service', namespace, name: name.text } } : [];
  const ofIngresses = release
    .all('Ingress.networking.k8s.io')
    .flatMap((ingress) => [
      ingress.at('spec', 'defaultBackend', 'service'),
      ...ingress
        .at('spec', 'rules')
        .items.flatMap((rule) => rule.at('http', 'paths').items.map((path) => path.at('backend', 'service'))),
    ])
    // The AWS controller's way to name an action that an annotation defines.
    .filter((service) => service.at('port', 'name').text !== 'use-annotation')
    .flatMap((service) =>
      backend(service.at('name'), service.at('port', service.at('port', 'name').text ? 'name' : 'number')),
    );
  const ofRoutes = release
    .all(...ROUTES)
    .flatMap((route) => route.at('spec', 'rules').items.flatMap((rule) => rule.at('backendRefs').items))
    .filter((one) => !one.at('group').text && (one.at('kind').text ?? 'Service') === 'Service')
    .flatMap((one) => backend(one.at('name'), one.at('port'), one.at('namespace').text));
  return [...ofIngresses, ...ofRoutes];
}

export const ROUTING_RULES = [serviceSelector, servicePort, routeBackend];

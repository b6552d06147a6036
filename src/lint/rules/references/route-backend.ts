import { Field } from '../../../kubernetes/objects/field.js';
import type { ObjectRef } from '../../../kubernetes/objects/object.js';
import { someOf } from '../../../system/quantities.js';
import type { Release } from '../release.js';
import type { Rule } from '../rule.js';
import { absenceOf } from './absence.js';
import { hasOperator } from './suppliers.js';

type Backend = { name: Field; port: Field; ref: ObjectRef };

const ROUTES = ['HTTPRoute', 'GRPCRoute'].map((kind) => `${kind}.gateway.networking.k8s.io`);

export const routeBackend: Rule = {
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

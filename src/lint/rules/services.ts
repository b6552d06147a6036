import type { Field } from '../../kubernetes/objects/field.js';
import { equalities, type LabelIndex, type Requirement } from '../../kubernetes/objects/selector.js';
import { groupBy } from '../../system/data.js';
import { isLongLived, type Workload } from '../capacity/workload.js';

/** One that has a selector. Services with equal selectors share one `selected`. */
export type Service = { spec: Field; namespace: string; selector: Requirement[]; selected: readonly Workload[] };

// Controllers put these on pods, so no template has them.
const SET_ON_PODS =
  /^(statefulset\.kubernetes\.io\/|apps\.kubernetes\.io\/|batch\.kubernetes\.io\/|job-name$|(rollouts-)?pod-template-hash$)/;

export function servicesOf(services: readonly Field[], namespace: string, pods: LabelIndex<Workload>): Service[] {
  return services.flatMap((service) => {
    const spec = service.at('spec');
    const selector = equalities(spec.at('selector'));
    if (selector.length === 0 || spec.at('type').text === 'ExternalName') return [];
    const own = service.object.metadata.namespace || namespace;
    const templated = selector.filter(({ key }) => !SET_ON_PODS.test(key));
    return { spec, namespace: own, selector, selected: templated.length > 0 ? pods.select(own, templated) : [] };
  });
}

/** The field that says where a Service's port leads. */
export const targetOf = (port: Field) => port.at(port.at('targetPort').value ? 'targetPort' : 'port');

/** The names and numbers of a container's ports. */
export function portsOf(container: Field): (string | number)[] {
  return container
    .at('ports')
    .items.flatMap((port) => [port.at('name').text, port.at('containerPort').number])
    .filter((port) => port !== undefined);
}

/** A pod that is reached only through headless Services is not `balanced`: its clients choose it themselves. */
export function servingOf(services: readonly Service[]) {
  const serving = new Map<Workload, { containers: Set<Field>; targets: Set<unknown>; balanced: boolean }>();
  for (const [selected, group] of groupBy(services, (service) => service.selected)) {
    const targets = new Set(group.flatMap(({ spec }) => spec.at('ports').items.map((port) => targetOf(port).value)));
    const balanced = group.some(({ spec }) => spec.at('clusterIP').text !== 'None');
    for (const workload of selected.filter(isLongLived)) {
      const entry = serving.get(workload) ?? { containers: new Set<Field>(), targets, balanced };
      for (const container of workload.running)
        if (portsOf(container).some((port) => targets.has(port))) entry.containers.add(container);
      serving.set(workload, { ...entry, balanced: balanced || entry.balanced });
    }
  }
  for (const [{ running }, { containers }] of serving) {
    // A container need not declare its ports.
    const first = running.find(({ path }) => path.at(-2) === 'containers');
    if (containers.size === 0 && first) containers.add(first);
  }
  return serving;
}

import type { Answers, Question } from '../../kubernetes/lookup.js';
import { Field } from '../../kubernetes/objects/field.js';
import { type KubeObject, typeOf } from '../../kubernetes/objects/object.js';
import { each, type Resources } from './resources.js';
import type { Workload } from './workload.js';

const apiVersion = 'overcommit.inditex.dev/v1alphav1';
const SETTINGS = { apiVersion, kind: 'Overcommit', name: 'cluster' };
const CLASSES = { apiVersion, kind: 'OvercommitClass' };
export const OVERCOMMIT_QUESTIONS: Question[] = [SETTINGS, CLASSES];

/** How InditexTech's k8s-overcommit-operator is set up. */
type Operator = {
  /** The key of the label that names a class. */
  label: string;
  /** Their specs, by name. */
  classes: Map<string, Field>;
  /** The cluster is known to have the operator's settings or classes, and these are all the classes. */
  certain: boolean;
};

/** The class that rewrites a pod's requests. */
export type Overcommit = { class: string; ratios: Resources };

/** As it will be once `objects` are applied. */
export function operatorOf(objects: readonly KubeObject[], answers: Answers): Operator {
  const [liveSettings, liveClasses] = [answers.get(SETTINGS), answers.list(CLASSES)];
  const ours = (type: Question) => objects.filter((object) => typeOf(object) === typeOf(type));
  const settings = ours(SETTINGS).find(({ metadata }) => metadata.name === SETTINGS.name) ?? liveSettings;
  const classes = [...(liveClasses ?? []), ...ours(CLASSES)];
  return {
    label: (settings && Field.of(settings).at('spec', 'overcommitLabel').text) || 'inditex.com/overcommit-class',
    classes: new Map(classes.map((object) => [object.metadata.name, Field.of(object).at('spec')])),
    certain: liveClasses !== undefined && (Boolean(liveSettings) || liveClasses.length > 0),
  };
}

/** Resolves to what tells a workload's class, given the Namespace that it runs in. */
export async function classifier({ label, classes }: Operator) {
  const engine = classes.size > 0 ? (await import('re2js')).RE2JS : undefined;
  const excluders = new Map(
    [...classes].map(([name, spec]) => {
      try {
        return [name, engine?.compile(spec.at('excludedNamespaces').text ?? '')];
      } catch {
        // The operator refuses such a class.
        return [name, undefined];
      }
    }),
  );
  const fallback = [...classes].find(([, spec]) => spec.at('isDefault').value === true)?.[0];

  return ({ labels, namespace }: Workload, home: KubeObject | null | undefined): Overcommit | undefined => {
    const own = labels.at(label).text;
    // A pod without the label reaches only the default class's webhook, so that class's exclusions count.
    const webhook = own ?? fallback;
    if (!webhook || (excluders.get(webhook)?.matcher(namespace).find() ?? true)) return undefined;
    const name = own ?? (home && Field.of(home).at('metadata', 'labels', label).text) ?? webhook;
    const spec = classes.get(name);
    return spec && { class: name, ratios: each((resource) => spec.at(`${resource}Overcommit`).number ?? 1) };
  };
}

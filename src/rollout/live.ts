import { type KubeObject, keyOf, type ObjectRef, typeOf } from '../kubernetes/objects/object.js';
import { podTemplateOf } from '../kubernetes/objects/pods.js';
import {
  type EndpointSlice,
  type Event,
  lastSeen,
  type Pod,
  type Service,
  selectorOf,
  selects,
} from '../kubernetes/objects/status.js';
import { memoizeWeakly } from '../system/once.js';

type Type = { apiVersion: string; kind: string };
type Labels = Record<string, string | undefined>;

/** The watched objects, filed so that no question takes a pass over all of them. */
export class Live {
  private readonly objects = new Map<string, KubeObject>();
  private readonly shelves = new Map<string, Set<KubeObject>>();
  private readonly readers = new Map<string, Set<() => void>>();
  private readonly departed = new Map<string, KubeObject>();
  private readonly hidden = new Set<string>();

  constructor(objects: KubeObject[] = []) {
    for (const object of objects) this.put(object);
  }

  put(object: KubeObject): void {
    const { key, shelves } = placeOf(object);
    this.unfile(key);
    this.objects.set(key, object);
    for (const name of shelves) {
      this.shelves.set(name, (this.shelves.get(name) ?? new Set()).add(object));
      this.notify(name);
    }
  }

  remove(object: KubeObject): void {
    this.unfile(keyOf(object));
    if (object.kind === 'Job') this.departed.set(keyOf(object), object);
  }

  /** Notes that this user may not watch a kind, so that its absence proves nothing. */
  hide(type: Type, namespace = ''): void {
    this.hidden.add(`${typeOf(type)} ${namespace}`);
    this.notify('hidden');
  }

  /** `outdated` is called when anything that was read through the view changes. */
  view(outdated: () => void) {
    const follow = (name: string) => this.readers.set(name, (this.readers.get(name) ?? new Set()).add(outdated));
    const read = (name: string) => {
      follow(name);
      return [...(this.shelves.get(name) ?? [])];
    };
    const size = (name: string) => this.shelves.get(name)?.size ?? 0;
    return {
      sees: (type: Type, namespace = '') => {
        follow('hidden');
        return !this.hidden.has(`${typeOf(type)} ${namespace}`);
      },
      get: (ref: ObjectRef): KubeObject | undefined => {
        follow(keyOf(ref));
        return this.objects.get(keyOf(ref));
      },
      /** The last state of a Job that was deleted while watched. */
      departed: (ref: ObjectRef) => this.departed.get(keyOf(ref)),
      owned: (owner: KubeObject, kind: string) => read(`owned ${kind} ${owner.metadata.uid}`),
      pods: (owner: KubeObject): Pod[] => read(`owned Pod ${owner.metadata.uid}`) as Pod[],
      /** Newest first. Without a uid, also those about earlier objects of that name. */
      events: ({ kind, namespace = '', name }: ObjectRef, uid?: string): Event[] =>
        (read(`events ${kind} ${namespace} ${name}`) as Event[])
          .filter((event) => !uid || event.involvedObject?.uid === uid)
          .reverse()
          .sort((a, b) => lastSeen(b) - lastSeen(a)),
      slices: ({ metadata }: Service) => read(`slices ${metadata.namespace} ${metadata.name}`) as EndpointSlice[],
      services: (namespace = '', labels: Labels = {}): Service[] =>
        (labelShelves('selecting', namespace, labels).flatMap(read) as Service[]).filter((service) =>
          selects(service.spec?.selector ?? {}, labels),
        ),
      /** Pods, and workloads by their template. Each is on all its labels' shelves, so the shortest will do. */
      selected: (namespace = '', selector: Labels) =>
        labelShelves('labelled', namespace, selector)
          .sort((a, b) => size(a) - size(b))
          .slice(0, 1)
          .flatMap(read)
          .filter((object) => selects(selector, podTemplateOf(object)?.metadata?.labels)),
      workloads: (namespace = '') => read(`workloads ${namespace}`),
    };
  }

  private unfile(key: string): void {
    const before = this.objects.get(key);
    this.objects.delete(key);
    this.notify(key);
    if (!before) return;
    for (const name of placeOf(before).shelves) {
      const shelf = this.shelves.get(name);
      if (shelf?.delete(before) && shelf.size === 0) this.shelves.delete(name);
      this.notify(name);
    }
  }

  private notify(name: string): void {
    for (const outdated of this.readers.get(name) ?? []) outdated();
    this.readers.delete(name);
  }
}

export type View = ReturnType<Live['view']>;

// The releases of one namespace each file the same listed objects.
export const placeOf = memoizeWeakly((object: KubeObject) => ({ key: keyOf(object), shelves: shelvesOf(object) }));

function shelvesOf(object: KubeObject): string[] {
  const { namespace = '', ownerReferences = [] } = object.metadata;
  const owners = ownerReferences.map((owner) => `owned ${object.kind} ${owner.uid}`);
  return [...owners, ...topicsOf(object, namespace)];
}

function topicsOf(object: KubeObject, namespace: string): string[] {
  switch (typeOf(object)) {
    case 'Event': {
      const { kind, name } = (object as Event).involvedObject ?? {};
      return [`events ${kind} ${namespace} ${name}`];
    }
    case 'EndpointSlice.discovery.k8s.io':
      return [`slices ${namespace} ${object.metadata.labels?.['kubernetes.io/service-name']}`];
    case 'Service':
      // Any one label finds it. In charts the last tends to be `name`, which fewer Services share than `instance`.
      return labelShelves('selecting', namespace, selectorOf(object as Service)).slice(-1);
    case 'Pod':
      return labelShelves('labelled', namespace, object.metadata.labels);
    default: {
      const template = podTemplateOf(object);
      // A Deployment's ReplicaSets hold templates that are history.
      if (!template || (object.kind === 'ReplicaSet' && object.metadata.ownerReferences?.length)) return [];
      return [`workloads ${namespace}`, ...labelShelves('labelled', namespace, template.metadata?.labels)];
    }
  }
}

function labelShelves(topic: string, namespace: string, labels: Labels | undefined): string[] {
  return Object.entries(labels ?? {}).map(([key, value]) => `${topic} ${namespace} ${key}=${value}`);
}

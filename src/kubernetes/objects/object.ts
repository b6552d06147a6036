export type Metadata = {
  name: string;
  generateName?: string;
  namespace?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  finalizers?: string[];
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }[];
  managedFields?: ManagedFields[];
};

export type ManagedFields = {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  subresource?: string;
  time?: string;
  fieldsType?: string;
  fieldsV1?: FieldSet;
};

export type FieldSet = { [step: string]: FieldSet };

/** A Kubernetes object as plain JSON. It never passes through a generated model, which would drop fields. */
export type KubeObject = { apiVersion: string; kind: string; metadata: Metadata; [field: string]: unknown };

/** The wire form of one of the client library's types: dates are text, and any field may be absent. */
export type Wire<Model> = Model extends Date
  ? string
  : Model extends (infer Item)[]
    ? Wire<Item>[]
    : Model extends object
      ? { [Field in keyof Model]?: Wire<Model[Field]> }
      : Model;

export type ObjectRef = { apiVersion: string; kind: string; namespace?: string; name: string };

export function refOf({ apiVersion, kind, metadata: { namespace, name } }: KubeObject): ObjectRef {
  return namespace ? { apiVersion, kind, namespace, name } : { apiVersion, kind, name };
}

/** The API group, which is empty for the core kinds. */
export function groupOf({ apiVersion }: { apiVersion: string }): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** As `Deployment.apps` or `Service`: tells a Service from Knative's kind of the same name. */
export function typeOf(subject: { apiVersion: string; kind: string }): string {
  const group = groupOf(subject);
  return group ? `${subject.kind}.${group}` : subject.kind;
}

/** The same for an object under every API version. */
export function keyOf(subject: KubeObject | ObjectRef): string {
  const { namespace = '', name } = 'metadata' in subject ? subject.metadata : subject;
  return `${typeOf(subject)}/${namespace}/${name}`;
}

/** As users see it: `Deployment/api`. */
export function nameOf(subject: KubeObject | ObjectRef): string {
  return `${subject.kind}/${'metadata' in subject ? subject.metadata.name : subject.name}`;
}

export type ApiResource = { apiVersion: string; kind: string; plural: string; namespaced: boolean };

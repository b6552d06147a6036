import { isRecord } from '../../system/data.js';
import { ApiError, type ClusterReader } from '../cluster.js';
import { groupOf, type KubeObject, nameOf, refOf } from '../objects/object.js';
import type { DryRunner } from './dry-run.js';

export const NO_PERMISSION = 'no permission to ask the server';

type Schema = {
  $ref?: string;
  allOf?: Schema[];
  type?: string;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  'x-kubernetes-preserve-unknown-fields'?: boolean;
  'x-kubernetes-embedded-resource'?: boolean;
  'x-kubernetes-group-version-kind'?: { group: string; kind: string }[];
};

/** What tries an object: the server, or for an account that may not write, the server's schema. */
export function dryRunnerOf(cluster: ClusterReader, unchecked: string | undefined): DryRunner | undefined {
  if (unchecked !== NO_PERMISSION) return unchecked ? undefined : cluster;
  return {
    tryPatch: async () => undefined,
    async tryApply(object, call) {
      const faults = schemaFaults(object, await cluster.schemas(object.apiVersion, call));
      if (faults.length === 0) return undefined;
      const name = nameOf(refOf(object));
      const message = `Cannot apply ${name}: ${faults.slice(0, 10).join('; ')}`;
      throw new ApiError(
        { reason: 'Invalid', object: name, message, remedy: 'Fix the field that the message names.' },
        500,
      );
    },
  };
}

/** Unknown fields and values of another type, in the server's words. No value is quoted. */
export function schemaFaults(object: KubeObject, known: Record<string, unknown>): string[] {
  const schemas = known as Record<string, Schema>;
  function resolved(schema: Schema): Schema {
    const name = (schema.$ref ?? schema.allOf?.[0]?.$ref)?.split('/').at(-1);
    return name ? (schemas[name] ?? {}) : schema;
  }
  function faults(value: unknown, given: Schema | undefined, path: string): string[] {
    if (!given || value === null || value === undefined) return [];
    const { type, properties, additionalProperties: others, items, ...schema } = resolved(given);
    const found = Array.isArray(value) ? 'array' : type === 'integer' && Number.isInteger(value) ? type : typeof value;
    if (type && found !== type) return [`${path}: expected ${type}, got ${found}`];
    if (Array.isArray(value)) return value.flatMap((item, index) => faults(item, items, `${path}[${index}]`));
    if (!isRecord(value)) return [];
    const isOpen = !properties || others || schema['x-kubernetes-preserve-unknown-fields'];
    return Object.entries(value).flatMap(([key, part]) => {
      if (properties && Object.hasOwn(properties, key)) return faults(part, properties[key], `${path}.${key}`);
      if (schema['x-kubernetes-embedded-resource'] && ['apiVersion', 'kind', 'metadata'].includes(key)) return [];
      return isOpen
        ? faults(part, isRecord(others) ? others : undefined, `${path}.${key}`)
        : `${path}.${key}: field not declared in schema`;
    });
  }
  const own = Object.values(schemas).find((schema) =>
    schema['x-kubernetes-group-version-kind']?.some(
      ({ group, kind }) => kind === object.kind && group === groupOf(object),
    ),
  );
  return faults(object, own, '');
}

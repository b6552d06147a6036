import type { KubeObject } from '../kubernetes/objects/object.js';
import { disarmJson, isRecord } from '../system/data.js';
import { redact } from '../system/redact.js';
import { writeYaml } from '../system/yaml/write.js';
import { maskObject } from './mask.js';

const TURNS_WRITING = /[\u202a-\u202e\u2066-\u2069]/;
const CI_COMMAND = /^([^\S\n]|\p{Cf})*:\p{Cf}*:|##\w*\[/mu;

/** Without a Secret's values, and without any known secret that a chart or a command has copied elsewhere. */
export function withoutSecrets(object: KubeObject): KubeObject {
  const mask = (value: unknown): unknown => {
    if (typeof value === 'string') return redact(value);
    if (Array.isArray(value)) return value.map(mask);
    return isRecord(value) ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mask(item)])) : value;
  };
  const { apiVersion, kind, ...body } = maskObject(object, undefined, '');
  return { apiVersion, kind, ...(mask(body) as typeof body) } as KubeObject;
}

/** Documents that kubectl reads back to the same objects, and that are harmless in a terminal or a CI log. */
export function toYaml(objects: KubeObject[]): string {
  return objects
    .map((object) => {
      const text = writeYaml(object);
      return TURNS_WRITING.test(text) || CI_COMMAND.test(text) ? toJson(object) : text;
    })
    .join('---\n');
}

/** The same as JSON, whose escapes disarm a text without changing it. */
export function toJson(document: unknown): string {
  return `${disarmJson(JSON.stringify(document, null, 2))}\n`;
}

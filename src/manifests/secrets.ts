import type { KubeObject } from '../kubernetes/objects/object.js';
import { isRecord } from '../system/data.js';
import { addSecret } from '../system/redact.js';

export function isSecret(value: unknown): boolean {
  return isRecord(value) && value.kind === 'Secret' && (value.apiVersion ?? 'v1') === 'v1';
}

export function redactSecretValues({ data, stringData }: Record<string, unknown>): void {
  for (const value of valuesOf(stringData)) addSecret(value);
  for (const value of valuesOf(data)) {
    addSecret(value);
    addSecret(Buffer.from(value, 'base64'));
  }
}

/** The Secret as the API server will hold it: `stringData` is write-only, and wins over `data`. */
export function withoutStringData(secret: KubeObject, refuse: (message: string, remedy: string) => Error): KubeObject {
  const entries = (field: string) => {
    const map = secret[field] ?? {};
    if (!isRecord(map)) throw refuse(`${field} is not a map`, 'Write it as key: value lines.');
    return Object.entries(map).map(([key, value]): [string, string] => {
      if (value === null || typeof value === 'string') return [key, value ?? ''];
      throw refuse(`${field}.${key} is not text`, 'Put the value in quotes.');
    });
  };
  const data = [
    ...entries('data').map(([key, value]) => [key, value.replace(/[\r\n]/g, '')]),
    ...entries('stringData').map(([key, value]) => [key, Buffer.from(value).toString('base64')]),
  ];
  const { stringData: _, ...rest } = secret;
  return data.length > 0 ? { ...rest, data: Object.fromEntries(data) } : rest;
}

function valuesOf(map: unknown): string[] {
  return isRecord(map) ? Object.values(map).map(String) : [];
}

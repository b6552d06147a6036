import { join } from 'node:path';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import { UsageError } from '../../system/errors.js';
import type { Manifest } from '../manifest.js';
import { readObjects } from '../objects.js';
import { lineFinder } from '../sources/rendering.js';
import type { Chart } from './chart.js';

/** The events at which Helm runs an object. None for an ordinary one. */
export function hooksOf({ metadata }: KubeObject): string[] {
  return String(metadata.annotations?.['helm.sh/hook'] ?? '').match(/[\w-]+/g) ?? [];
}

/** The objects in what Helm rendered, each with its template. */
export function readOutput(text: string, { shown, home }: Omit<Chart, 'path'>): Manifest[] {
  const lineIn = lineFinder();
  return text.split(/^(?=# Source: )/m).flatMap((part) => {
    const template = /^# Source: [^/\n]+\/(.*)/.exec(part)?.[1] ?? '';
    const file = [shown === '.' ? '' : shown, template].filter(Boolean).join('/');
    try {
      return readObjects(part, file).map(({ manifest: { object } }) => ({
        object,
        file,
        line: home ? lineIn(join(home, template), object) : undefined,
      }));
    } catch (error) {
      // The line is one of the output, not of the template.
      throw error instanceof UsageError ? new UsageError({ ...error.failure, line: undefined }) : error;
    }
  });
}

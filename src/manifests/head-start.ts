import { resolve } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Project } from '../config/project.js';
import type { Call } from '../system/logger.js';
import { readAhead } from '../system/yaml/read-ahead.js';
import { findFiles, packageAt } from './sources/find-files.js';
import { readText } from './sources/text-file.js';

// Short, since each answer from the cluster or the registry waits for the slice to end.
const SLICE_MS = 2;

/**
 * Has kustomize run, and plain files parsed, while the run waits for its connections and images. Whatever goes wrong
 * here, `bump` meets again and reports.
 */
export async function renderAhead({ dir, environment }: Project, { signal }: Call): Promise<void> {
  if (environment.git?.repository) return;
  let until = 0;
  async function pause(): Promise<void> {
    if (performance.now() < until) return;
    await nextTurn();
    until = performance.now() + SLICE_MS;
  }
  for (const source of environment.manifests) {
    if (source.source !== 'path') continue;
    const { kustomization, chart } = packageAt(resolve(dir, source.path));
    if (kustomization) {
      const { buildAhead } = await import('./kustomize/source.js');
      buildAhead(kustomization, { dir, signal, delivery: environment.delivery });
    } else if (!chart) {
      for (const found of findFiles(source.path, dir))
        if (!(await readAhead(readText(found).text, found.file, pause))) return;
    }
  }
}

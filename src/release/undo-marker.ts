import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Project } from '../config/project.js';
import { contentHash } from '../system/data.js';
import { cachePath } from '../system/paths.js';
import { releaseNameOf } from './order.js';

/** Where there is no lock to note it on, a file on this machine says which release an unfinished `ship undo` goes back to. */
export function undoMarker({ name, environment }: Project) {
  const file = cachePath('undo', contentHash([name, releaseNameOf(environment).environment, environment.release]));
  // Without the file, an undo still works.
  const ignore = () => undefined;
  return {
    read: () => readFile(file, 'utf8').then(Number, ignore),
    write: (to: number) =>
      mkdir(dirname(file), { recursive: true })
        .then(() => writeFile(file, String(to)))
        .catch(ignore),
    remove: () => rm(file, { force: true }).catch(ignore),
  };
}

import { hash, randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode } from '../system/errors.js';
import { once } from '../system/once.js';
import { cachePath, version } from '../system/paths.js';

/** A layer below this size is packed or scanned sooner than it is looked up. */
export const WORTH_REMEMBERING = 256 * 1024;

const KEPT_MS = 30 * 24 * 3_600_000;
const SEAL_LENGTH = 64;

/** Facts about layers, kept between runs. An entry that is missing, damaged or out of reach only costs time. */
export class Cache<Value> {
  constructor(private readonly kind: string) {}

  read(key: string): Value | undefined {
    return unlessRefused(() => {
      const name = this.nameOf(key);
      const text = readFileSync(join(folder(), name), 'utf8');
      const json = text.slice(SEAL_LENGTH);
      return text.startsWith(hash('sha256', name + json)) ? JSON.parse(json) : undefined;
    });
  }

  write(key: string, value: Value): void {
    unlessRefused(() => {
      const name = this.nameOf(key);
      const json = JSON.stringify(value);
      const draft = join(folder(), randomUUID());
      mkdirSync(folder(), { recursive: true, mode: 0o700 });
      writeFileSync(draft, hash('sha256', name + json) + json);
      renameSync(draft, join(folder(), name));
      removeOld();
    });
  }

  // What another version of ship found out may be less, or in another form.
  private nameOf(key: string): string {
    return `${this.kind}-${hash('sha256', `${version()} ${key}`)}`;
  }
}

const removeOld = once(() => {
  for (const name of readdirSync(folder())) {
    const file = join(folder(), name);
    const written = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - written > KEPT_MS) rmSync(file, { force: true });
  }
});

const folder = () => cachePath('layers');

function unlessRefused<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (errorCode(error)) return undefined;
    throw error;
  }
}

import { cpSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { appFile } from '../sandbox/app/project.js';
import { newRepository, type Setting } from './setting.js';

const MODULES = fileURLToPath(new URL('../node_modules/', import.meta.url));
const WANTED_BYTES = 20e6;
// Without the few giants, the tree has the many small files of a real application.
const LARGEST_PACKAGE_BYTES = 3e6;

/** A service that really runs on busybox, under `app/`. */
export const SOURCE = Object.fromEntries(
  ['serve.sh', 'answer.sh', 'version'].map((name) => [`app/${name}`, appFile(`service/${name}`)]),
);

/** Gives the service 20 MB of real npm packages, taken from this project's own. */
export function installDependencies(dir: string): { packages: number; files: number; bytes: number } {
  const total = { packages: 0, files: 0, bytes: 0 };
  for (const name of readdirSync(MODULES)
    .sort()
    .filter((entry) => /^\w/.test(entry))) {
    const files = readdirSync(join(MODULES, name), { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    const bytes = files.reduce((sum, file) => sum + statSync(join(file.parentPath, file.name)).size, 0);
    if (bytes > LARGEST_PACKAGE_BYTES || total.bytes >= WANTED_BYTES) continue;
    cpSync(join(MODULES, name), join(dir, 'app/node_modules', name), { recursive: true, verbatimSymlinks: true });
    Object.assign(total, {
      packages: total.packages + 1,
      files: total.files + files.length,
      bytes: total.bytes + bytes,
    });
  }
  return total;
}

/** Pushes the service alone under the tags `v0` to `v<count>`. Gives their repository. */
export async function prebuild(setting: Setting, name: string, count: number): Promise<string> {
  const { registry, base, id } = setting.facts;
  const repository = `${registry}/${name}-${id}`;
  const source = await newRepository(setting, SOURCE);
  for (let version = 0; version <= count; version++) {
    await source.write({ 'app/version': `${version}\n` });
    await execa('tar', ['-cf', 'layer.tar', 'app'], { cwd: source.dir });
    await execa('crane', ['append', '-b', base, '-f', 'layer.tar', '-t', `${repository}:v${version}`], {
      cwd: source.dir,
    });
  }
  return repository;
}

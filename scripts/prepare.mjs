// Builds after `npm install`, before `npm pack`, and for an install from a Git URL. Needs nothing but Node.
import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';

// In `npm install --global git+…`, npm passes "global" on, so the build's own dependencies were never installed here.
const inherited = /^npm_config_(global|prefix|global_prefix|location|omit|dry_run)$/i;
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !inherited.test(name)));
// Standard output belongs to npm: `npm pack` prints the tarball's name there.
const run = (command) => execSync(command, { env, stdio: ['ignore', 2, 2] });

if (!existsSync('node_modules/esbuild')) run('npm install --include=dev --ignore-scripts --no-audit --no-fund');
run('npm run --silent build');

// For the same reason npm has linked the global package to this temporary clone, which it deletes next.
const prefix = process.env.npm_config_global_prefix ?? process.env.npm_config_prefix;
if (prefix && basename(process.cwd()).startsWith('git-clone')) {
  const installed = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', 'ship-deploy');
  if (existsSync(installed) && realpathSync(installed) === realpathSync('.')) {
    unlinkSync(installed);
    mkdirSync(installed);
  }
}

// What the release did for pin.ts, and today's build does again for the tests.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { pathOf, restore, type Setting } from './fixtures.js';
import { IMAGE } from './registry.js';

/** The document and exit code of each command. */
export async function runCommands(setting: Setting) {
  const { git, run } = await restore(setting, 'staging', 'production');
  const results = {};
  async function note(name: string, ...command: Parameters<typeof run>) {
    results[name] = await run(...command);
  }
  async function configure(data: string) {
    await git.replace('config.yaml', /GREETING: [^}]*/, `${data} `);
    await git.publish('Configure', { 'service/version': data });
  }

  const outdated = await git.clone();
  await note('deploy, deployed', 'deploy staging');
  await note('deploy, unchanged', 'staging');
  await note('promote', 'promote staging production');
  await note('restart', 'restart staging');
  await configure('GREETING: again');
  await note('deploy, dry run', 'deploy staging --dry-run');
  await note('preview', 'preview staging --base HEAD~1');
  await note('status, with drift', 'status staging --check');
  await note('run', 'run build sbom --env staging');
  await note('render', 'render production');
  await note('lint', 'lint --env production');
  await note('deploy, committed', 'deploy none');
  await run('deploy staging');
  await note('deploy, superseded', 'deploy staging', {}, outdated);
  await note('undo', 'undo staging');
  await note('deploy, failed', 'deploy staging');
  await note('deploy, wrong usage', 'deploy nowhere');
  await configure('GREETING: broken, FAULT: crash');
  await note('deploy, undone', 'deploy staging');
  await note('deploy, stuck', 'deploy staging --retry --no-undo');
  await note('status, failing', 'status staging');
  await note('diagnose', 'diagnose staging');
  await note('history', 'history staging');
  await note('destroy, dry run', 'destroy production --dry-run');
  await note('destroy', 'destroy staging --yes');
  await note('init', `init --repository ${IMAGE} --ci github`, {}, setting.scratch());
  return results;
}

/** What user/task.mjs saw in a dry run, a release and a release that is undone, and what ship made of its answers. */
export async function runTask(setting: Setting) {
  const { git, run } = await restore(setting, 'task');
  const dir = setting.scratch();
  const step = { name: 'witness', after: 'rollout', uses: pathOf(setting.pin, 'user/task.mjs') };
  const steps = [step, { ...step, name: 'last', after: 'verify' }];
  writeFileSync(join(dir, 'pipeline.yaml'), JSON.stringify({ extends: 'default', steps }));

  async function witness(name: string, flags = '') {
    const env = { SEEN: join(dir, name), FAIL: name === 'undone' ? 'yes' : '' };
    const result = await run(`deploy task --pipeline ${join(dir, 'pipeline.yaml')} --verbose${flags}`, env);
    const { outcome, exitCode, failure, steps, warnings, undo, stderr } = result;
    const own = (lines: string[] = []) => [...new Set(lines.join('\n').match(/witness says \w+/g))];
    return {
      outcome,
      exitCode,
      failure: failure && { ...failure, file: undefined },
      step: { ...steps.find(({ name }) => name === 'witness'), ms: undefined },
      said: { warnings: own(warnings), undo: own(undo?.done), progress: own([stderr]) },
      seen: Object.assign(
        {},
        ...readFileSync(env.SEEN, 'utf8')
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line)),
      ),
    };
  }

  await run('deploy task');
  await git.replace('config.yaml', /GREETING: \w+/, 'GREETING: again');
  await git.publish('Configure');
  const planned = await witness('planned', ' --dry-run');
  const deployed = await witness('deployed');
  await git.publish('Change the service', { 'service/version': 'next' });
  return { planned, deployed, undone: await witness('undone') };
}

/** The files user/ship*.yaml, which have every key between them. */
export function configsOf(pin: string) {
  return readdirSync(pathOf(pin, 'user'))
    .filter((name) => /^ship.*\.yaml$/.test(name))
    .map((name) => pathOf(pin, `user/${name}`))
    .map((file) => ({ file, value: parse(readFileSync(file, 'utf8')) }));
}

/** Why each of their environments stops. A step that does not exist is refused once all is loaded, before any request. */
export async function loadConfigs({ pin, ship, scratch }: Setting) {
  const failures = [];
  for (const { file, value } of configsOf(pin))
    for (const name of Object.keys(value.environments)) {
      const { json } = await ship(scratch(), ['run', 'absent', '--env', name, '--config', file, '--output', 'json']);
      failures.push(json.failure);
    }
  return failures;
}

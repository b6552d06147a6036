// Makes a release's fixtures, from the files in FOLDER/user and the release's own program:
//   npx tsx test/compatibility/pin.ts RELEASE/dist/ship.cjs format-2
import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir, hostname } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { execa } from 'execa';
import { parse } from 'yaml';
import { enterEnvironment } from '../../sandbox/isolation.js';
import { openSandbox } from '../../sandbox/sandbox.js';
import { fieldsOf } from './fields.js';
import { kubectl, namespaceOf, openWorkspace, pathOf } from './fixtures.js';
import { greeting, project, version } from './project.js';
import { IMAGE } from './registry.js';
import { configsOf, loadConfigs, runCommands, runTask } from './scenarios.js';
import { typeCheck } from './types.js';

const [given, pin] = process.argv.slice(2);
assert(given && pin?.startsWith('format-'), 'Usage: pin.ts RELEASE/dist/ship.cjs format-N');
const program = resolve(given);
const machine = [homedir(), hostname(), dirname(program), pathOf(pin, ''), 'localhost:', '127.0.0.1'];
const { facts, close } = await openSandbox(['helm'], console.error);
enterEnvironment(facts.env);

const endings = [];
const scratch = () => mkdtempSync(join(facts.dir, 'scratch-'));
const setting = { pin, ship, scratch, onEnd: (work) => endings.push(work) };
try {
  await checkUserFiles();
  await pinReleases();
  await pinFlags();
  const results = Object.entries(await runCommands(setting));
  save('commands.json', Object.fromEntries(results.map(([name, { stderr: _stderr, ...result }]) => [name, result])));
  save('task.json', await runTask(setting));
} finally {
  await Promise.all(endings.map((work) => work()));
  await close();
}

async function ship(place, args: string[], { env = {} } = {}) {
  const options = { cwd: place.dir ?? place, env, input: '', reject: false };
  const { exitCode, stdout, stderr } = await execa(process.execPath, [program, ...args], options);
  return { exitCode, stdout, stderr, json: stdout.startsWith('{') ? JSON.parse(stdout) : undefined };
}

async function pinReleases() {
  const [recorded, killed] = [
    ['apply', 'helm'],
    ['killed-apply', 'killed-helm'],
  ];
  const all = [...recorded, 'none'];
  const { git, registry, run } = await openWorkspace(setting, [...recorded, ...killed], project(pin));
  async function each(command: string, environments: string[], exitCode: number | undefined, env = {}) {
    for (const name of environments) {
      const result = await run(`${command} ${name}`, env);
      assert.equal(result.exitCode, exitCode, result.stderr);
    }
  }

  await each('deploy', [...all, ...killed], 0);
  await git.publish('Release version 2', { ...version(2), ...greeting('two') });
  await each('deploy', all, 3, { ANNOUNCE: 'fail' });
  await each('deploy --retry', all, 0);
  await each('undo', all, 0);
  // No input of the image, so the tag is not that of the commit being released.
  await git.publish('Change the greeting', greeting('three'));
  await each('deploy', all, 0);
  await each('deploy', killed, undefined, { ANNOUNCE: 'kill' });
  await each('run build sbom sign open-ticket commit --state ../state.json --env', ['split'], 0);

  const histories = {};
  for (const name of [...all, ...killed]) histories[name] = (await run(`history ${name}`)).releases;
  save('history.json', histories);
  save('state.json', await git.read('../state.json'));
  save('commits.fast-export', `${await git.remoteGit('fast-export', 'main')}\n`);
  save('registry.json', await registry.dump());
  for (const name of [...recorded, ...killed]) save(`cluster/${name}.json`, await objectsIn(namespaceOf(pin, name)));
}

/** Without what the server and its controllers set, and without the Job, as if it had been cleaned up. */
async function objectsIn(namespace: string) {
  const get = ['get', 'configmaps,secrets,leases,deployments', '--show-managed-fields', '--output=json'];
  const { items } = JSON.parse(await kubectl([...get, '--namespace', namespace]));
  return items
    .filter(({ metadata }) => metadata.name !== 'kube-root-ca.crt')
    .map(({ status: _status, metadata: { name, labels, annotations, managedFields }, ...body }) => {
      delete annotations?.['deployment.kubernetes.io/revision'];
      // Records are read and written whole, whoever owns their fields.
      const owners = name === 'shop' ? managedFields.filter(({ subresource }) => !subresource) : undefined;
      return { ...body, metadata: { name, namespace, labels, annotations, managedFields: owners } };
    });
}

/** Command lines that have every flag of `--help` between them, in each spelling and with each of its choices. */
async function pinFlags() {
  const help = async (...command: string[]) => (await ship(scratch(), [...command, '--help'])).stdout;
  const VALUES = { '--deadline': '90s', '--image': `shop=${IMAGE}:1`, '--repository': IMAGE };
  const OPERANDS = { run: ['build'], promote: ['staging', 'production'], completion: ['bash'] };
  const lines = [];
  for (const [, command] of (await help()).split('Commands:')[1].matchAll(/^ {2}(?!help|ship)(\w+)/gm)) {
    const entries = (await help(command)).split(/\n {2}(?=-)/).slice(1);
    const flags = entries.flatMap((entry) => {
      const [, short, long, takesValue] = /^(?:(-\w), )?(--[\w-]+)( <)?/.exec(entry) ?? [];
      if (['--help', '--version'].includes(long) || (command === 'promote' && long === '--image')) return [];
      const choices = /choices:([^)]*)/.exec(entry)?.[1].match(/\w+/g) ?? [VALUES[long] ?? '1'];
      const values = choices.filter((choice) => choice !== 'sarif' || command === 'lint');
      // A flag that is given twice is checked both times.
      const spelled = (name: string) => (takesValue ? values.flatMap((value) => [name, value]) : name);
      return [short ?? [], long].flat().flatMap(spelled);
    });
    const args = [command, ...(OPERANDS[command] ?? []), ...flags, '--output', 'json'];
    const { json } = await ship(scratch(), args);
    assert.notEqual(json?.failure?.reason, 'Usage', json?.failure?.message);
    lines.push(args.join(' '));
  }
  save('flags.json', lines);
}

/** They are written by hand, so the release must be seen to take them, and its schemas to have no further key. */
async function checkUserFiles() {
  assert.deepEqual(await typeCheck(setting, join(dirname(program), 'types/index.d.ts')), { exitCode: 0, errors: '' });
  for (const { reason, message } of await loadConfigs(setting)) assert.equal(reason, 'UnknownStep', message);
  const pipeline = parse(readFileSync(pathOf(pin, 'user/pipeline.yaml'), 'utf8'));
  for (const [name, values] of Object.entries({ ship: configsOf(pin).map(({ value }) => value), pipeline })) {
    const used = fieldsOf(values, String).map((field) => field.replaceAll('[]', ''));
    const schema = JSON.parse(readFileSync(join(dirname(program), `schema/${name}.json`), 'utf8'));
    const unused = keysOf(schema).filter((key) => !used.some((field) => new RegExp(`^${key}:`).test(field)));
    assert.deepEqual(unused, [], `user/${name}*.yaml lacks keys`);
  }
}

/** As patterns. */
function keysOf({ properties = {}, additionalProperties: other, items = [], anyOf = [] }, path = ''): string[] {
  return [
    ...Object.keys(properties).flatMap((key) => [`${path}.${key}`, ...keysOf(properties[key], `${path}.${key}`)]),
    ...(other ? keysOf(other, `${path}.[^.]+`) : []),
    ...anyOf.concat(items).flatMap((schema) => keysOf(schema, path)),
  ];
}

/** One line for each entry keeps it small. */
function save(file: string, value) {
  const entry = ([key, item]) => (Array.isArray(value) ? '' : `"${key}":`) + JSON.stringify(item);
  const [open, end] = Array.isArray(value) ? '[]' : '{}';
  const text = typeof value === 'string' ? value : `${open}\n${Object.entries(value).map(entry).join(',\n')}\n${end}\n`;
  const plain = decoded(text);
  for (const name of [...machine, facts.dir]) assert(!plain.includes(name), `${file} would hold ${name}`);
  mkdirSync(dirname(pathOf(pin, file)), { recursive: true });
  writeFileSync(pathOf(pin, file), text);
}

/** With what is in base64 or gzip spelled out. Helm encodes twice. */
function decoded(text: string): string {
  return text.replace(/(?<="|^)[\w+/]{40,}=*(?="|$)/g, (base64) => {
    const bytes = Buffer.from(base64, 'base64');
    return decoded(`${base64.startsWith('H4sI') ? gunzipSync(bytes) : bytes}`);
  });
}

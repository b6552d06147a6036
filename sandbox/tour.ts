import { randomBytes } from 'node:crypto';
import { mkdtemp, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import colors from 'picocolors';
import { parseDocument } from 'yaml';
import { ShipError } from '../src/system/errors.js';
import { type AppOptions, changeSource, configure, createApp, DEPLOYMENT } from './app/project.js';
import { configOf, createSystem, SERVICES } from './app/system.js';
import { missingPrograms } from './programs.js';
import type { Repository } from './repository.js';
import { CLUSTER_REMEDY, INSTALL_REMEDY, type SandboxFacts } from './sandbox.js';
import { generateKeyPair } from './signing-key.js';

const PROGRAM = fileURLToPath(new URL('../dist/ship.cjs', import.meta.url));

const SETTINGS = {
  simulated: 'A real control plane and registry. The node is simulated: pods are reported, but nothing runs.',
  real: 'Your cluster and registry, in a namespace that is deleted afterwards.',
  none: 'An embedded registry, and no cluster.',
};

const heading = (text: string) => console.log(`\n${colors.bold(text)}`);
const prompt = (...words: string[]) => console.log(colors.dim(`$ ${words.join(' ')}`));

/** Deploys, previews, changes and breaks the test application. Rejects when anything ends otherwise than it should. */
export async function tour(facts: SandboxFacts, builder: AppOptions['builder']): Promise<void> {
  console.log(SETTINGS[facts.cluster]);
  const namespace = `demo-${facts.id}`;
  const offline = facts.cluster === 'none';
  const canVerify = missingPrograms(['cosign']).length === 0;
  const [publicKey, app] = await Promise.all([
    makeKey(facts.dir),
    createApp(await mkdtemp(join(facts.dir, 'demo-')), {
      repository: `${facts.registry}/${namespace}/greeter`,
      base: facts.base,
      namespace,
      builder,
      project: { sign: { key: 'env://COSIGN_KEY' } },
      environment: offline ? { delivery: 'none', verify: undefined } : { soak: '2s' },
    }),
  ]);

  heading(offline ? 'Build, sign and commit a service' : 'Deploy a service');
  await ship(app, 0);
  if (canVerify) await verifySignature(app, publicKey);
  if (!offline) await changeAndBreak(app, namespace);

  heading('What was pushed to Git');
  console.log(await app.remoteGit('log', '--reverse', '--format=%h %s', 'main'));
  if (!offline) await breakSystem(facts);
  console.log();
  if (offline)
    console.log(`Left out, for want of a cluster: apply, rollout, verify, preview and undo.\n${CLUSTER_REMEDY}`);
  if (!canVerify) console.log(`Left out: checking the signature with cosign. ${INSTALL_REMEDY}`);
  console.log('The demo is done.');
}

async function changeAndBreak(app: Repository, namespace: string): Promise<void> {
  const greeting = ['get', '--raw', `/api/v1/namespaces/${namespace}/services/greeter:80/proxy/`];
  await kubectl(greeting, 'hello');

  heading('Change its code and its configuration, and preview that');
  await app.pull();
  await changeSource(app);
  await configure(app, 'GREETING', 'bonjour');
  await configure(app, 'FAULT', 'busy');
  await ship(app, 0, 'preview', 'staging');

  heading('Deploy the change');
  await ship(app, 0);
  await kubectl(greeting, 'bonjour');

  heading('Break it, in its ConfigMap alone');
  await app.pull();
  await configure(app, 'FAULT', 'crash');
  await ship(app, 3);

  heading('The last good release still serves, with its own ConfigMap');
  await kubectl(['get', 'configmap/greeter', `--namespace=${namespace}`, '--output=jsonpath={.data.FAULT}'], 'busy');
  await kubectl(greeting, 'bonjour');

  heading('Add a canary and a comparison of logs. This release passes its probes, and fails its orders');
  await app.pull();
  const settings = parseDocument(await app.read('ship.yaml'));
  settings.setIn(['environments', 'staging', 'canary'], { pods: 1, for: '30s' });
  settings.addIn(['environments', 'staging', 'verify'], { logs: {} });
  await app.write({ 'ship.yaml': String(settings) });
  await configure(app, 'FAULT', 'errors');
  await ship(app, 3);

  heading('It got no further than one pod');
  await kubectl(['get', 'deployments', `--namespace=${namespace}`, '--output=name'], 'deployment.apps/greeter');
  await kubectl(['get', 'configmap/greeter', `--namespace=${namespace}`, '--output=jsonpath={.data.FAULT}'], 'busy');
}

async function breakSystem({ dir, id, registry, base }: SandboxFacts): Promise<void> {
  const namespace = `shop-${id}`;
  const repository = `${registry}/${namespace}/service`;
  const system = await createSystem(await mkdtemp(join(dir, 'demo-')), { repository, base, namespace });
  heading(`Deploy a system of three releases: ${SERVICES.join(', then ')}`);
  await ship(system, 0);

  heading('Change all three, and break the last');
  await system.pull();
  await changeSource(system);
  for (const service of SERVICES) await system.replace(configOf(service), /GREETING: .*/, 'GREETING: bonjour');
  await system.replace(configOf('web'), /FAULT: .*/, 'FAULT: crash');
  await system.publish('Greet in French');
  await ship(system, 3);

  heading('All three are as they were');
  const greetings = ['get', 'configmaps', ...SERVICES, '--output=jsonpath={.items[*].data.GREETING}'];
  await kubectl([...greetings, `--namespace=${namespace}`], 'hello hello hello');
}

/** Puts a new private key in the environment. Resolves to the public key's file. */
async function makeKey(dir: string): Promise<string> {
  const password = randomBytes(16).toString('hex');
  const { privateKey, publicKey } = await generateKeyPair(password);
  Object.assign(process.env, { COSIGN_KEY: privateKey, COSIGN_PASSWORD: password });
  const file = join(dir, 'cosign.pub');
  await writeFile(file, publicKey);
  return file;
}

async function ship(app: Repository, expected: number, ...args: string[]): Promise<void> {
  prompt('ship', ...args);
  // Ctrl-C reaches ship too, which needs the cluster until it has undone its work.
  const outlast = () => {};
  process.on('SIGINT', outlast);
  const result = await execa(process.execPath, [PROGRAM, ...args], { cwd: app.dir, stdio: 'inherit', reject: false });
  process.off('SIGINT', outlast);
  if (result.exitCode !== expected)
    throw unexpected(`ship ended with ${result.exitCode ?? result.signal}, not ${expected}`);
  console.log(colors.dim(`exit ${expected}`));
}

async function kubectl(args: string[], expected: string): Promise<void> {
  prompt('kubectl', ...args);
  const { stdout, all } = await execa('kubectl', args, { reject: false, all: true });
  console.log(all);
  if (stdout !== expected) throw unexpected(`kubectl did not print ${expected}`);
}

async function verifySignature(app: Repository, publicKey: string): Promise<void> {
  const image = /[^\s"']+@sha256:\w+/.exec(await app.remoteGit('show', `main:${DEPLOYMENT}`))?.[0];
  if (!image) throw unexpected(`ship pushed no image digest to ${DEPLOYMENT}`);
  const args = ['verify', '--key', publicKey, '--insecure-ignore-tlog', image];
  prompt('cosign', ...args);
  const { failed, stderr } = await execa('cosign', args, { reject: false });
  if (failed) throw unexpected('cosign does not accept the signature', stderr.split('\n'));
  console.log('cosign accepts the signature.');
}

const unexpected = (message: string, logs?: string[]) => new ShipError({ reason: 'DemoFailed', message, logs });

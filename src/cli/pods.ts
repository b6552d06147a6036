import { fstatSync } from 'node:fs';
import { inspecting } from '../operations/inspect/inspection.js';
import { parseTargets } from '../operations/inspect/targets.js';
import { findContainer } from '../operations/pods/exec.js';
import { findRoute, listen, type Ports } from '../operations/pods/open.js';
import { jsonText } from '../report/json.js';
import { colorsFor, wrapped } from '../report/layout.js';
import { usage } from '../system/errors.js';
import type { Flags } from './flags.js';
import { printDocument, printWarnings } from './output.js';
import { loadReleases, theOne } from './selection.js';

const warn = (text: string) => printWarnings([text]);

async function chooseOne(command: string, words: string[], flags: Flags) {
  const { environment, targets } = parseTargets(words);
  if (targets.length > 1) throw usage(`${command} takes one object`, 'Leave out the others.');
  return { targets, setting: theOne(await loadReleases(environment, flags), command) };
}

function portsIn(text: string | undefined): Ports {
  if (text === undefined) return {};
  const [, local, remote] = /^(\d{1,5})?(?::([a-z\d-]+))?$/.exec(text) ?? [];
  if ((local ?? remote) === undefined || Number(local) > 65_535)
    throw usage(`--port takes LOCAL, LOCAL:REMOTE or :REMOTE, not "${text}"`, 'Write it as in --port 8080:80');
  return { local: local === undefined ? undefined : Number(local), remote };
}

export async function openCommand(words: string[], flags: Flags & { port?: string }): Promise<number> {
  const { local, remote } = portsIn(flags.port);
  const { targets, setting } = await chooseOne('open', words, flags);
  const { name: environment } = setting.project.environment;
  return inspecting(setting, async ({ context, clients, warnings }) => {
    const route = await findRoute(targets, remote, context);
    const what = `port ${route.port.port} of ${route.object} in ${environment}`;
    printWarnings(warnings);
    if (flags.dryRun)
      return planned({ environment, object: route.object, port: route.port.port }, `Would forward ${what}.`, flags);
    const opened = await listen(route, local, { cluster: await clients.cluster(), warn });
    const stopped = new Promise((resolve) => process.on('SIGINT', resolve).on('SIGTERM', resolve));
    process.stderr.write(`${wrapped(`Forwarding to ${what}. Ctrl-C stops it.`, process.stderr.columns)}\n`);
    process.stdout.write(
      flags.output === 'json' ? jsonText({ outcome: 'done', environment, ...opened }) : `${opened.url}\n`,
    );
    await stopped;
    return 0;
  });
}

export async function execCommand(args: string[], flags: Flags & { container?: string }): Promise<number> {
  // The parser drops the two dashes, and a path in the command would pass for Kind/name.
  const command = process.argv.includes('--') ? process.argv.slice(process.argv.indexOf('--') + 1) : [];
  if (command.length === 0)
    throw usage('exec needs a command, after two dashes', 'Write it as in: ship exec staging -- sh');
  const { targets, setting } = await chooseOne('exec', args.slice(0, -command.length), flags);
  const { name: environment } = setting.project.environment;
  return inspecting(setting, async ({ context, clients, warnings }) => {
    const place = await findContainer(targets, flags.container, context);
    const where = `container ${place.container} of Pod/${place.name} in ${environment}`;
    printWarnings(warnings);
    if (flags.dryRun) return planned({ environment, ...place }, `Would run it in ${where}.`, flags);
    const { stdin, stdout, stderr } = process;
    if (stderr.isTTY) stderr.write(`${colorsFor(stderr).dim(wrapped(`In ${where}`, stderr.columns))}\n`);
    const terminal = stdin.isTTY && stdout.isTTY ? stdout : undefined;
    const hasInput = stdin.isTTY || !fstatSync(0).isCharacterDevice();
    const cluster = await clients.cluster();
    if (terminal) stdin.setRawMode(true);
    return cluster
      .exec({ ...place, command, stdin: hasInput ? stdin : undefined, stdout, stderr, terminal, warn })
      .finally(() => terminal && stdin.setRawMode(false));
  });
}

function planned(document: object, text: string, flags: Flags): number {
  printDocument({ outcome: 'planned', ...document }, () => `${wrapped(text, process.stdout.columns)}\n`, flags);
  return 0;
}

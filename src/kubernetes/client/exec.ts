import { Writable } from 'node:stream';
import { jsonObject, recordsIn, valueAt } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';
import type { Execution } from '../cluster.js';
import { openChannels } from './channels.js';
import type { Server } from './server.js';

const [STDIN, STDOUT, STDERR, STATUS, RESIZE, CLOSE] = [0, 1, 2, 3, 4, 255];
// Only this one, from Kubernetes 1.30, can say that the input has ended.
const WITH_CLOSE = 'v5.channel.k8s.io';

/** Resolves to the command's exit code. */
export async function exec(server: Server, execution: Execution, signal: AbortSignal): Promise<number> {
  const { namespace, name, container, command, stdin, stdout, stderr, terminal, warn } = execution;
  const object = `Pod/${name}`;
  const streams = { stdin: Boolean(stdin), stdout: true, stderr: !terminal, tty: Boolean(terminal) };
  const query = new URLSearchParams([
    ['container', container],
    ...command.map((word): [string, string] => ['command', word]),
    ...Object.entries(streams).map(([stream, wanted]): [string, string] => [stream, String(wanted)]),
  ]);
  let status = '';
  const { socket, send } = await openChannels(server, {
    ...{ pod: { namespace, name }, to: `exec?${query}`, protocols: [WITH_CLOSE, 'v4.channel.k8s.io'], signal },
    subject: { action: `run a command in ${object}`, object },
    onMessage(channel, bytes, from) {
      if (channel === STATUS) status += bytes;
      const output = channel === STDOUT ? stdout : channel === STDERR ? stderr : undefined;
      if (!output || output.write(bytes) || from.isPaused) return;
      from.pause();
      output.once('drain', () => from.resume());
    },
  });
  const closed = new Promise((resolve) => socket.on('close', resolve));
  // Its reader has gone, as after `| head`.
  let isUnread = false;
  stdout.on('error', () => {
    isUnread = true;
    socket.terminate();
  });

  const resize = () => send(RESIZE, Buffer.from(JSON.stringify({ Width: terminal?.columns, Height: terminal?.rows })));
  if (terminal) resize();
  terminal?.on('resize', resize);
  const input = new Writable({
    write: (chunk, _encoding, done) => send(STDIN, chunk, done),
    final(done) {
      if (socket.protocol === WITH_CLOSE) return send(CLOSE, Buffer.of(STDIN), done);
      warn('this cluster cannot tell the command that its input has ended, so one that reads it all will wait');
      done();
    },
  });
  // The command may end before its input does.
  stdin?.pipe(input.on('error', () => {}));
  await closed;
  stdin?.unpipe(input);
  terminal?.off('resize', resize);
  return isUnread ? 0 : exitCodeIn(jsonObject(status), object);
}

function exitCodeIn(status: Record<string, unknown> | undefined, object: string): number {
  if (status?.status === 'Success') return 0;
  const exited = recordsIn(valueAt(status, ['details', 'causes'])).find(({ reason }) => reason === 'ExitCode');
  if (Number(exited?.message) > 0) return Number(exited?.message);
  throw new ShipError({
    reason: 'ExecFailed',
    object,
    message: status ? String(status.message) : 'the connection ended before the command did',
    remedy: status
      ? 'Check that the image has this program. No shell is used.'
      : 'See whether the pod still runs: ship status',
  });
}

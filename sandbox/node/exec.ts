import type { WebSocket } from 'ws';
import type { SimulatedContainer } from './container.js';

const [STDIN, STDOUT, STDERR, STATUS, CLOSE] = [0, 1, 2, 3, 255];

/** Acts out `echo`, `cat`, `printenv NAME`, `true` and `false`, on the channels of a kubelet's exec. Nothing is run. */
export function serveExec(channels: WebSocket, query: URLSearchParams, container: SimulatedContainer | undefined) {
  const [program, ...args] = query.getAll('command');
  const send = (channel: number, text: string | Buffer) =>
    channels.send(Buffer.concat([Buffer.of(channel), Buffer.from(text)]));
  const end = (status: object) => {
    send(STATUS, JSON.stringify(status));
    channels.close();
  };
  const exit = (code: number) => {
    const causes = [{ reason: 'ExitCode', message: String(code) }];
    end(code === 0 ? { status: 'Success' } : { status: 'Failure', reason: 'NonZeroExitCode', details: { causes } });
  };
  const isTerminal = query.get('tty') === '1';
  const print = (text: string, channel = STDOUT) =>
    send(isTerminal ? STDOUT : channel, `${text}${isTerminal ? '\r' : ''}\n`);
  channels.on('error', () => {});
  if (!container?.process) return end({ status: 'Failure', message: 'container is not running' });

  switch (program) {
    case 'true':
    case 'false':
      return exit(program === 'true' ? 0 : 1);
    case 'echo':
      print(args.join(' '));
      return exit(0);
    case 'printenv': {
      const value = container.process.env[args[0] ?? ''];
      if (value !== undefined) print(value);
      return exit(value === undefined ? 1 : 0);
    }
    case 'cat':
      if (args[0]) print(`cat: can't open '${args[0]}': No such file or directory`, STDERR);
      if (args[0] || query.get('input') !== '1') return exit(args[0] ? 1 : 0);
      return void channels.on('message', (message: Buffer) => {
        // Ctrl-D.
        if (message[0] === CLOSE || (isTerminal && message[0] === STDIN && message[1] === 4)) exit(0);
        else if (message[0] === STDIN) send(STDOUT, message.subarray(1));
      });
    default:
      return end({ status: 'Failure', message: `exec: "${program}": executable file not found in $PATH` });
  }
}

import { createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { start } from '../support/servers.js';

const COMMANDS = ['migrate', 'smoke', 'check'];

/** A write to one of the release's own objects, as opposed to the lock, ship's record and Helm's. */
export const isToObject = ({ path, body }) =>
  /\/(shop|extra-\d+)$/.test(path) ||
  (/\/(deployments|configmaps|secrets)$/.test(path) && !/"name":"ship\.|sh\.helm\.release/.test(body));

/** Calls `meet` at each write. Renewals of the lease come by the clock, so they are no moments. */
export function onWrites(proxy, meet) {
  const holders = new Set();
  proxy.intercept((request) => {
    if (!request.write) return undefined;
    const holder = /"holderIdentity":"([^"]+)"/.exec(request.body)?.[1];
    if (holders.has(holder)) return undefined;
    if (holder) holders.add(holder);
    const kinds = isToObject(request) ? ['write', 'object'] : ['write'];
    return meet({ kind: 'write', kinds, name: `${request.method} ${request.path}`, request });
  });
}

/** Calls `meet` when a hook of the remote or a command of the user's starts, which exits with the code that it gives. */
export function onPrograms(meet) {
  const server = createServer((socket) =>
    createInterface({ input: socket })
      .on('error', () => {})
      .once('line', async (name) => {
        const kind = COMMANDS.includes(name) ? 'command' : name;
        const isRunning = () => !socket.readableEnded && !socket.destroyed;
        socket.end(`${await meet({ kind, kinds: [kind], name, isRunning })}\n`);
      }),
  );
  return start(server);
}

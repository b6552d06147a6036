import { readFile, writeFile } from 'node:fs/promises';
import { connect, createServer, type Socket } from 'node:net';
import { listen } from '../sandbox/listen.js';

const EACH_WAY_MS = 25;

/** A kubeconfig for the same cluster through a loopback proxy that adds 25 ms each way, with no limit on bandwidth. */
export async function farKubeconfig(kubeconfig: string): Promise<string> {
  const config = JSON.parse(await readFile(kubeconfig, 'utf8'));
  const url = new URL(config.clusters[0].cluster.server);
  const [host, port] = [url.hostname, Number(url.port)];
  const relay = (from: Socket, to: Socket) =>
    from
      .on('data', (chunk) => setTimeout(() => to.write(chunk), EACH_WAY_MS))
      .on('close', () => setTimeout(() => to.destroy(), EACH_WAY_MS))
      .on('error', () => {});
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ host, port, noDelay: true });
    relay(client, upstream);
    relay(upstream, client);
  }).unref();
  config.clusters[0].cluster.server = `https://127.0.0.1:${await listen(server)}`;
  await writeFile(`${kubeconfig}-far`, JSON.stringify(config), { mode: 0o600 });
  return `${kubeconfig}-far`;
}

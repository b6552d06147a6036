import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const RETRY_MS = 200;

type List<Item> = { metadata: { resourceVersion: string }; items: Item[] };

/** The node's own client. It shares nothing with ship's, so that one fault cannot hide in both. */
export class Api {
  private readonly agent: Agent;

  constructor(
    private readonly server: string,
    ca: string,
    private readonly token: string,
  ) {
    this.agent = new Agent({ keepAlive: true, ca, maxSockets: 16 });
  }

  /** One attempt. */
  async answers(path: string): Promise<boolean> {
    return (await this.open('GET', path)).resume().statusCode === 200;
  }

  /** Tries for as long as the server is away. Resolves to nothing when it refuses: the object is gone or going. */
  async send<Result>(method: string, path: string, body?: unknown): Promise<Result | undefined> {
    for (; ; await sleep(RETRY_MS)) {
      try {
        const response = await this.open(method, path, body);
        const [status, answer] = [response.statusCode ?? 500, await text(response)];
        if (status < 300) return JSON.parse(answer);
        if (status < 500 && status !== 429) return undefined;
      } catch {
        // The API server is restarting.
      }
    }
  }

  /** Lists and watches for ever. Whenever the watch ends, for whatever reason, it lists again. */
  async follow<Item>(path: string, onList: (items: Item[]) => void, onChange: (item: Item, gone: boolean) => void) {
    for (; ; await sleep(RETRY_MS)) {
      const list = await this.send<List<Item>>('GET', path);
      if (!list) continue;
      onList(list.items);
      try {
        const input = await this.open('GET', `${path}&watch=1&resourceVersion=${list.metadata.resourceVersion}`);
        for await (const line of createInterface({ input })) {
          const { type, object } = JSON.parse(line);
          if (object && type !== 'ERROR') onChange(object, type === 'DELETED');
        }
      } catch {
        // The connection broke.
      }
    }
  }

  private open(method: string, path: string, body?: unknown): Promise<IncomingMessage> {
    const payload = body ? JSON.stringify(body) : '';
    const headers = {
      authorization: `Bearer ${this.token}`,
      'user-agent': 'kubelet',
      'content-type': method === 'PATCH' ? 'application/strategic-merge-patch+json' : 'application/json',
      'content-length': Buffer.byteLength(payload),
    };
    return new Promise((resolve, reject) =>
      request(this.server + path, { agent: this.agent, method, headers }, resolve)
        .on('error', reject)
        .end(payload),
    );
  }
}

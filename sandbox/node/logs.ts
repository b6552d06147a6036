import { EventEmitter } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { ContainerStatus } from './objects.js';

type Line = { at: number; text: string };

// A kubelet rotates its files, and serves only the newest.
const MOST_LINES = 10_000;

const PULL_EXCUSES: Record<string, string> = {
  ErrImagePull: "image can't be pulled",
  ImagePullBackOff: 'trying and failing to pull image',
};

/** What one run of a container has printed. */
export class Log extends EventEmitter<{ line: [Line]; end: [] }> {
  readonly lines: Line[] = [];
  ended = false;

  write(text: string): void {
    const line = { at: performance.timeOrigin + performance.now(), text };
    if (this.lines.push(line) > MOST_LINES) this.lines.shift();
    this.emit('line', line);
  }

  end(): void {
    this.ended = true;
    this.emit('end');
  }
}

type Container = { status: ContainerStatus; logs: Map<string | undefined, Log> };

/** A kubelet's answer to a request for a container's log. */
export function serveLog(pod: string, { status, logs }: Container, query: URLSearchParams, response: ServerResponse) {
  const answer = (code: number) => response.writeHead(code, { 'content-type': 'text/plain', connection: 'close' });
  const subject = `container "${status.name}" in pod "${pod}"`;
  const previous = query.get('previous') === 'true';
  const id = previous ? status.lastState?.terminated?.containerID : status.containerID;
  if (!id && previous) return answer(400).end(`previous terminated ${subject} not found`);
  const reason = status.state?.waiting?.reason ?? '';
  if (!id) return answer(400).end(`${subject} is waiting to start: ${PULL_EXCUSES[reason] ?? reason}`);
  const log = logs.get(id);
  // The status is 200 here: a kubelet has sent its headers by the time it finds out.
  if (!log) return answer(200).end(`unable to retrieve container logs for ${id}`);
  answer(200).flushHeaders();

  const since = query.has('sinceSeconds')
    ? Date.now() - Number(query.get('sinceSeconds')) * 1000
    : Date.parse(query.get('sinceTime') ?? '') || 0;
  let room = Number(query.get('limitBytes') ?? Infinity);
  const end = () => response.end();
  const send = ({ at, text }: Line) => {
    if (at < since || response.writableEnded) return;
    const bytes = Buffer.from(`${query.get('timestamps') === 'true' ? `${inNanoseconds(at)} ` : ''}${text}\n`);
    response.write(bytes.subarray(0, Math.min(room, bytes.length)));
    room -= bytes.length;
    if (room <= 0) end();
  };
  log.lines.slice(Math.max(0, log.lines.length - Number(query.get('tailLines') ?? Infinity))).forEach(send);
  if (query.get('follow') !== 'true' || log.ended) return end();
  log.on('line', send).on('end', end);
  return response.on('close', () => log.off('line', send).off('end', end));
}

const inNanoseconds = (at: number) =>
  new Date(Math.floor(at)).toISOString().replace('Z', `${String(Math.floor((at % 1) * 1e6)).padStart(6, '0')}Z`);

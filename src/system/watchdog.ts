import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { once } from './once.js';

// Its input ends when ship does, however that happens. The last line names what was still running.
const SCRIPT = `trap '' INT TERM HUP; while read -r line; do last=$line; done; for one in $last; do kill -s "\${one%:*}" -- "\${one#*:}"; done`;

const watched = new Set<string>();

const watchdog = once(() => {
  const child = spawn('/bin/sh', ['-c', SCRIPT], { cwd: '/', detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
  child.on('error', () => {}).unref();
  return (child.stdin as Socket).on('error', () => {}).unref();
});

/**
 * Has `signal` sent to a process, or with a negative id to its group, should ship end first, even by kill -9.
 * Call the result once it has ended.
 */
export function endWithShip(pid: number, signal: 'KILL' | 'TERM'): () => void {
  if (process.platform === 'win32') return () => {};
  const tell = () => void watchdog().write(`${[...watched].join(' ')}\n`);
  watched.add(`${signal}:${pid}`);
  tell();
  return () => void (watched.delete(`${signal}:${pid}`) && tell());
}

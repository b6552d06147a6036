import { fstatSync, writeFileSync } from 'node:fs';

/** Watches standard output from now on. The result ends the process, with a failure where output was lost. */
export function watchOutput(): (code: number) => Promise<never> {
  const { stdout, stderr } = process;
  let lost: Error | undefined;
  // A reader that has gone away, as after `| head` or a closed terminal, must not stop a release half way.
  stderr.on('error', () => {});
  stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (!stdout.isTTY && error.code !== 'EPIPE' && error.code !== 'ECONNRESET') lost ??= error;
  });
  // Node's own stream takes a write that a full disk cut short for a whole one.
  if (fstatSync(stdout.fd).isFile())
    stdout._write = (chunk: Buffer, _encoding, done) => {
      try {
        writeFileSync(stdout.fd, chunk);
      } catch (error) {
        lost ??= error as Error;
      }
      done();
    };
  const flushed = (stream: NodeJS.WriteStream, text = '') => new Promise((resolve) => stream.write(text, resolve));

  return async (code) => {
    await flushed(stdout);
    const remedy = 'What it holds is incomplete. Free space where it goes, or send it elsewhere.';
    await flushed(stderr, lost && `error: standard output could not be written (${lost.message})\n  ${remedy}\n`);
    // A user's task may have left a timer or a socket open.
    process.exit(code || (lost ? 1 : 0));
  };
}

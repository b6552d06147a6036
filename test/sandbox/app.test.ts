import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import which from 'which';
import { freePorts } from '../../sandbox/listen.js';
import { scratch, withProgram } from '../support/sandbox.js';

const script = fileURLToPath(new URL('../../sandbox/app/service/serve.sh', import.meta.url));

/** Runs the application with nothing but busybox on its PATH. */
async function launch(env, ...args) {
  const bin = scratch();
  for (const applet of ['sh', 'httpd', 'sleep', 'dirname', 'mkdir', 'cp', 'chmod', 'cat', 'touch'])
    symlinkSync(which.sync('busybox'), join(bin, applet));
  const address = `127.0.0.1:${(await freePorts('port')).port}`;
  const child = execa(join(bin, 'sh'), [script, ...args], {
    env: { PATH: bin, PORT: address, TMPDIR: scratch(), ...env },
    reject: false,
    all: true,
    timeout: 30_000,
  });
  const get = async (agent) => {
    const response = await fetch(`http://${address}/`, { headers: { 'user-agent': agent } });
    return `${response.status} ${await response.text()}`;
  };
  return { child, get };
}

withProgram('busybox')('the test application', () => {
  test.concurrent.for([
    ['none', 200, 200],
    ['never-ready', 503, 503],
    ['http-500', 200, 500],
  ])(
    'with FAULT=%s answers probes %i and others %i, and ends on SIGTERM',
    async ([FAULT, probe, other], { expect }) => {
      const { child, get } = await launch({ FAULT, GREETING: 'hi' });
      await expect.poll(() => get('kube-probe/1.34')).toBe(`${probe} hi\n`);
      expect(await get('curl')).toBe(`${other} hi\n`);
      child.kill('SIGTERM');
      expect(await child).toMatchObject({ exitCode: 0, stdout: 'starting\nstopping' });
    },
  );

  test.concurrent.for(['crash', 'late-crash'])('with FAULT=%s says why it exits', async (FAULT) => {
    const { child } = await launch({ FAULT });
    expect(await child).toMatchObject({ exitCode: 1, stdout: 'starting', stderr: 'fatal: cannot open the database' });
  });

  test('as a flaky task fails once, then succeeds', async () => {
    const env = { FAULT: 'flaky', TMPDIR: scratch() };
    const run = async () => (await (await launch(env, 'task')).child).exitCode;
    expect([await run(), await run()]).toEqual([1, 0]);
  });
});

import { chmodSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { startFaultProxy } from '../support/fault-proxy.js';
import { JSON_OUTPUT } from '../support/releases.js';
import { exhaustive, withCluster } from '../support/sandbox.js';
import { ship, startShip } from '../support/ship.js';
import { nextRelease, roughen, seeded, service, wholeRelease } from './releases.js';

/** Each makes the next release ready, and says what to run and what must then be live. */
const SCENARIOS = {
  'a good release': async (app, version) => ({
    args: [],
    exits: [0],
    source: await nextRelease(app, version),
    pushes: 1,
  }),
  async 'a bad release'(app, version, last) {
    await nextRelease(app, version, 'crash');
    // 1 where the killed run had already pushed its revert.
    return { args: [], exits: [1, 3], source: last.source, pushes: 2 };
  },
  async 'an undo'(app, version, last) {
    await nextRelease(app, version);
    expect((await ship(app)).exitCode).toBe(0);
    return { args: ['undo', '--to', String(last.number)], exits: [0], source: last.source, pushes: 1 };
  },
};

/** Tells a write from the rest. Renewals of the lease come by the clock, so they do not count. */
function writeFilter() {
  const holders = new Set();
  return ({ write, body }) => {
    const holder = /"holderIdentity":"(.+?)"/.exec(body)?.[1];
    return write && !(holder && holders.size === holders.add(holder).size);
  };
}

/** Once the API server has taken the write, and before ship hears of it. */
function atWrite(number) {
  return (_app, proxy, child) => {
    const counts = writeFilter();
    let seen = 0;
    const kill = () => child.kill('SIGKILL');
    return proxy.intercept((request) => (counts(request) && ++seen === number ? { after: kill } : undefined));
  };
}

/** With `pre-receive` the push is then lost; with `post-receive` it has landed. */
function atPush(number, hook) {
  return (app, _proxy, child) => {
    const file = join(app.remote, 'hooks', hook);
    mkdirSync(join(app.remote, 'hooks'), { recursive: true });
    writeFileSync(`${file}.count`, '');
    writeFileSync(
      file,
      `#!/bin/sh\necho >> "$0.count"\n[ $(wc -l < "$0.count") -eq ${number} ] || exit 0\nkill -9 ${child.pid}\nexit 1\n`,
    );
    chmodSync(file, 0o755);
    return () => rmSync(file);
  };
}

const CASES = Object.keys(SCENARIOS).flatMap((name, index) =>
  ['a sound', 'a rough']
    .filter((_network, rough) => exhaustive || rough === index % 2)
    .map((network) => [name, network]),
);

withCluster('after kill -9 the next run, on another clone, ends with one whole release', () => {
  it.concurrent.for(CASES)(
    'in %s on %s network',
    { timeout: exhaustive ? 1_800_000 : 300_000 },
    async ([name, network], test) => {
      const [app, proxy] = await Promise.all([service(), startFaultProxy()]);
      test.onTestFinished(() => proxy.close());
      const env = { KUBECONFIG: proxy.kubeconfig };
      await nextRelease(app, 1);
      expect((await ship(app)).exitCode).toBe(0);
      let last = await wholeRelease(app);
      let version = 1;

      async function round(arm?) {
        const { args, exits, source, pushes } = await SCENARIOS[name](app, ++version, last);
        const writesBefore = proxy.writes().length;
        const { child, result } = await startShip(app, args, { env });
        const disarm = arm?.(app, proxy, child);
        let ending = await result;
        const killed = ending.signal === 'SIGKILL';
        const writes = proxy.writes().slice(writesBefore).filter(writeFilter()).length;
        disarm?.();
        if (killed) ending = await ship(await app.clone({ depth: 1 }), [...args, ...JSON_OUTPUT], { env });
        expect(exits, ending.stderr).toContain(ending.exitCode);
        last = await wholeRelease(app);
        expect(last.source).toBe(source);
        return { killed, writes, pushes };
      }

      const { writes, pushes } = await round();
      const upTo = (count) => Array.from({ length: count }, (_, index) => index + 1);
      const atWrites = upTo(writes).map(atWrite);
      const atPushes = upTo(pushes).flatMap((number) => [
        atPush(number, 'pre-receive'),
        atPush(number, 'post-receive'),
      ]);
      const random = seeded(name.length);
      const pick = (list, from, to) => list[Math.floor((from + random() * (to - from)) * list.length)];
      const moments = exhaustive
        ? [...atWrites, ...atPushes]
        : [name === 'a good release' ? pick(atPushes, 0, 1) : pick(atWrites, 0.3, 0.8)];
      if (network === 'a rough') roughen(proxy, name.length);

      for (const [index, moment] of moments.entries()) {
        // A write whose answer the network loses is not counted, so a run can end short of its last moments.
        let tries = network === 'a rough' ? 5 : 1;
        while (tries > 0 && !(await round(moment)).killed) tries--;
        expect(tries, `no kill at moment ${index + 1} of ${moments.length}`).toBeGreaterThan(0);
      }
      if (exhaustive) await test.annotate(`${moments.length} kills: ${writes} writes to the cluster, ${pushes} to Git`);
    },
  );
});

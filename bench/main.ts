import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { execa } from 'execa';
import { explain } from '../sandbox/explain.js';
import { enterEnvironment } from '../sandbox/isolation.js';
import { CLUSTER_REMEDY, openSandbox } from '../sandbox/sandbox.js';
import { connect } from '../src/kubernetes/client/connect.js';
import { ShipError, UsageError } from '../src/system/errors.js';
import { brokenRelease } from './broken-release.js';
import { deployHalf } from './deploy-half.js';
import { largeLayer } from './large-layer.js';
import { hundreds, twenty } from './releases.js';
import { far, large, loopback } from './scale.js';
import { startUp } from './start-up.js';
import { formatRow, HEADER } from './table.js';
import { wholeJob } from './whole-job.js';

const WORK = {
  ...{ whole: wholeJob, half: deployHalf, broken: brokenRelease, layer: largeLayer },
  ...{ far, loopback, large, twenty, hundreds, version: startUp },
};

// The peer's version matters: older kubectl throttles itself to a few requests a second.
async function describeMachine(node: string): Promise<string> {
  const kubectl = JSON.parse((await execa('kubectl', ['version', '--client', '--output=json'])).stdout).clientVersion
    .gitVersion;
  return `${cpus().length} cores of ${cpus()[0]?.model.trim()}, a ${node} node, Node ${process.versions.node}, kubectl ${kubectl}`;
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    options: { rounds: { type: 'string', default: '5' } },
    allowPositionals: true,
  });
  const rounds = Number(values.rounds);
  const chosen = Object.entries(WORK).filter(([name]) => positionals.length === 0 || positionals.includes(name));
  if (!(rounds >= 1) || chosen.length < positionals.length) {
    throw new UsageError({
      reason: 'Usage',
      message: `Usage: npm run bench [-- [--rounds N] ${Object.keys(WORK).join('|')}...]`,
    });
  }

  for (const [index, [, work]] of chosen.entries()) {
    // A cluster for each, so that none meets the objects of the one before.
    const { facts, close } = await openSandbox(
      ['crane', 'cosign', 'syft', 'kustomize', 'helm', 'helmfile'],
      console.error,
    );
    const before = { ...process.env };
    try {
      if (facts.cluster === 'none')
        throw new ShipError({
          reason: 'ClusterMissing',
          message: 'the benchmark needs a cluster',
          remedy: CLUSTER_REMEDY,
        });
      enterEnvironment(facts.env);
      const cluster = await connect({ warn: () => {} });
      if (index === 0) console.log(`${await describeMachine(facts.cluster)}, ${rounds} rounds\n\n${HEADER}`);
      for await (const row of work({ facts, cluster, rounds })) console.log(formatRow(row));
      cluster.close();
    } finally {
      await close();
      enterEnvironment(before as Record<string, string>);
    }
  }
}

await main().catch((error: unknown) => {
  console.error(explain(error));
  process.exit(error instanceof UsageError ? 2 : 1);
});

import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

// With these, CI would not end within 12 minutes on two slow cores.
const EXHAUSTIVE_ONLY = [
  'delivery/apply/order',
  'delivery/gitops/applications',
  'delivery/helm/safeguards',
  'delivery/stale-config-pods',
  'git/hosting/gitea',
  'operations/deploy/roles',
  'operations/destroy-stale',
  'operations/init/jobs',
  'operations/joint/gitops',
  'operations/joint/reshape',
  'release/network',
  'rollout/control-plane',
  'rollout/scenarios',
  'sandbox/lifetime',
  'sandbox/node',
].map((name) => `test/${name}.test.ts`);

export default defineConfig(({ mode }) => ({
  test: {
    // Installing the package needs the npm registry, and builds into dist.
    include: [mode === 'package' ? 'test/package/*.check.ts' : 'test/**/*.test.ts'],
    exclude: mode === 'exhaustive' ? [] : EXHAUSTIVE_ONLY,
    globalSetup: 'test/support/global-setup.ts',
    setupFiles: 'test/support/each-file.ts',
    // Tests against the cluster mostly wait, so there are more workers than cores on a small machine.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    maxConcurrency: 4,
    testTimeout: 240_000,
    hookTimeout: 240_000,
    teardownTimeout: 30_000,
    expect: { poll: { timeout: 45_000, interval: 150 } },
  },
}));

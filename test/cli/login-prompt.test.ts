import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { withKubeconfig } from '../operations/preview/readers.js';
import { configMap, release } from '../support/releases.js';
import { scratch, withCluster, withProgram } from '../support/sandbox.js';
import { program } from '../support/ship.js';

withCluster('a credential plugin', () => {
  withProgram('script')('at a terminal', () => {
    it('has its question shown, and gets the answer', async () => {
      const [shop, plugin] = [await release([configMap('settings')]), join(scratch(), 'plugin')];
      const apiVersion = 'client.authentication.k8s.io/v1';
      const flags = withKubeconfig(({ users: [entry] }) => {
        const answer = JSON.stringify({ apiVersion, status: { token: entry.user.token } });
        const script = `#!/bin/sh\nprintf 'Code: ' >&2; read code; [ "$code" = 1234 ] && echo '${answer}'`;
        writeFileSync(plugin, script, { mode: 0o755 });
        entry.user = { exec: { apiVersion, command: plugin, interactiveMode: 'Always' } };
      });
      const command = [process.execPath, await program(), 'deploy', '--dry-run', ...flags].join(' ');
      const run = execa('script', ['-qec', command, '/dev/null'], {
        cwd: shop.dir,
        env: { CI: '', TERM: 'xterm' },
        reject: false,
      });
      run.stdout.on('data', (chunk) => String(chunk).includes('Code: ') && run.stdin.write('1234\n'));
      const { exitCode, stdout } = await run;
      expect(exitCode, stdout).toBe(0);
    });
  });
});

import { createHash, randomBytes } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { errorCode } from '../system/errors.js';
import { once } from '../system/once.js';

/** Who runs this, for the history and for whoever waits on the lock. */
export function whoAmI(env = process.env): string {
  const github =
    env.GITHUB_RUN_ID && `${env.GITHUB_SERVER_URL}/${env.GITHUB_REPOSITORY}/actions/runs/${env.GITHUB_RUN_ID}`;
  return github || env.CI_JOB_URL || env.BUILD_URL || `${env.USER ?? env.USERNAME ?? 'someone'}@${hostname()}`;
}

// Equal only where process ids mean the same: containers can share a host name and nothing else.
const processSpace = once(() => {
  try {
    const facts =
      readFileSync('/proc/sys/kernel/random/boot_id', 'utf8') + readlinkSync('/proc/self/ns/pid') + hostname();
    return createHash('sha256').update(facts).digest('hex').slice(0, 16);
  } catch {
    return randomBytes(8).toString('hex');
  }
});

export function holderIdentity(): string {
  return `${processSpace()}:${process.pid}:${randomBytes(4).toString('hex')}`;
}

/** Saves the wait for the lease to run out, where the holder was a process of this machine. */
export function isKnownDead(identity: string): boolean {
  const [space, pid] = identity.split(':');
  if (space !== processSpace() || !(Number(pid) > 0)) return false;
  try {
    process.kill(Number(pid), 0);
    return false;
  } catch (error) {
    return errorCode(error) === 'ESRCH';
  }
}

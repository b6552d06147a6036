import type { Field } from '../../kubernetes/objects/field.js';
import { rollingLimitsOf } from '../capacity/workload.js';
import { containerName, type Rule } from './rule.js';

const preStop: Rule = {
  /** A headless Service does not count. */
  name: 'pre-stop',
  severity: 'warning',
  summary: 'A container behind a Service has no preStop hook',
  *check(release) {
    for (const [workload, { containers, balanced }] of release.serving) {
      const replicas = release.replicasOf(workload);
      // Where no other pod takes over, a sleep would only lengthen the outage.
      if (
        !balanced ||
        (workload.type !== 'DaemonSet.apps' && rollingLimitsOf(workload, replicas).unavailable === replicas)
      )
        continue;
      for (const container of containers) {
        if (container.at('lifecycle', 'preStop').present) continue;
        yield {
          at: container,
          message: `${containerName(container)} has no preStop sleep, so it gets SIGTERM while requests still arrive`,
          remedy:
            'Add lifecycle: { preStop: { sleep: { seconds: 10 } } }; 5 to 15 seconds lets the endpoints catch up.',
        };
      }
    }
  },
};

const gracePeriod: Rule = {
  name: 'grace-period',
  severity: 'warning',
  summary: 'The grace period does not exceed the preStop sleep, which is counted inside it',
  *check({ workloads }) {
    for (const { pod, running } of workloads) {
      const written = pod.at('terminationGracePeriodSeconds');
      const grace = written.number ?? 30;
      for (const container of running) {
        const hook = container.at('lifecycle', 'preStop');
        const sleep = sleepOf(hook);
        if (!sleep || grace > sleep) continue;
        yield {
          at: written.present ? written : hook,
          message: `${containerName(container)} sleeps ${sleep} s of a ${grace} s grace period, so it is killed before it can shut down`,
          remedy: 'Raise terminationGracePeriodSeconds to the sleep plus the time that shutting down takes.',
        };
      }
    }
  },
};

function sleepOf(hook: Field): number | undefined {
  const command = hook.at('exec', 'command').items.map(({ text, number }) => text ?? number);
  const [, amount, unit] = /\bsleep +(\d+(?:\.\d+)?)(m?)/.exec(command.join(' ')) ?? [];
  return amount ? Number(amount) * (unit ? 60 : 1) : hook.at('sleep', 'seconds').number;
}

export const SHUTDOWN_RULES = [preStop, gracePeriod];

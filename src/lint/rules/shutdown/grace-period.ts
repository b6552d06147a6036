import type { Field } from '../../../kubernetes/objects/field.js';
import { containerName, type Rule } from '../rule.js';

export const gracePeriod: Rule = {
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

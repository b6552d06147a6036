import type { Result } from '../../src/operations/result.js';

/** A failed deploy and a preview in which every text from elsewhere is one of `texts`. */
export function resultsWith(texts: string[]): Result[] {
  let at = 0;
  const text = () => texts[at++ % texts.length] ?? '';
  const failure = {
    step: text(),
    stage: text(),
    reason: text(),
    object: text(),
    message: text(),
    remedy: text(),
    file: text(),
    line: 3,
    logs: texts,
  };
  const diff = () => ({
    action: 'update' as const,
    kind: text(),
    name: text(),
    namespace: text(),
    diff: texts.join('\n'),
    taken: [text()],
  });
  const requests = { cpu: 100, memory: 1024 };
  const peak = { pods: 2, requests, quota: { fits: 'no' as const, reason: text() }, nodes: { fits: 'yes' as const } };
  const workload = {
    object: text(),
    namespace: text(),
    qos: 'Burstable' as const,
    requests,
    replicas: 1,
    least: 1,
    peak,
  };
  const deployed: Result = {
    outcome: 'deployed',
    environment: text(),
    images: [{ name: text(), repository: text(), tag: text() }],
    steps: [{ name: text(), status: 'done', ms: 1, summary: text(), details: text() }],
    urls: [text()],
    changes: [diff()],
    findings: [{ rule: text(), severity: 'warning', object: text(), message: text(), remedy: text(), file: text() }],
    warnings: [text()],
  };
  const preview: Result['preview'] = {
    ...{ release: text(), namespace: text(), comparedWith: 'cluster', base: { ref: text(), commit: 'abc' } },
    images: [{ from: text(), to: text() }],
    diffs: [diff(), { ...diff(), action: 'delete' }],
    drift: [diff()],
    restarts: [{ object: text(), causes: [text()] }],
    capacity: { workloads: [{ ...workload, triggers: [], remarks: [text()] }] },
    userSteps: [text()],
    unchecked: [text()],
  };
  const undo = { done: [text()], left: [failure], stillInGit: [{ sha: 'abc', subject: text() }] };
  return [deployed, { ...deployed, outcome: 'stuck', failure, undo }, { ...deployed, outcome: 'planned', preview }];
}

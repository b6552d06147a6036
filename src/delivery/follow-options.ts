import type { ReadContext } from '../tasks/run-context.js';

export function followOptions({ project, signal, progress, warn }: ReadContext) {
  const { deadlineMs, restarts, health } = project.environment;
  return { deadlineMs, restarts, health, signal, progress, warn };
}

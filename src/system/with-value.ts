import type { Path } from './data.js';
import { isRecord, valueAt } from './data.js';

/** A copy of `root` with `value` at `path`, making the maps that are missing. What is off the path is shared. */
export function withValue<Root>(root: Root, [step, ...rest]: Path, value: unknown): Root {
  if (step === undefined) return value as Root;
  const child = withValue(valueAt(root, [step]), rest, value);
  if (Array.isArray(root)) return root.map((item, index) => (index === step ? child : item)) as Root;
  return { ...(isRecord(root) ? root : {}), [step]: child } as Root;
}

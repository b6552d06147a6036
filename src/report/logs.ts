import type { LogLine } from '../operations/pods/logs.js';
import { disarmJson } from '../system/data.js';
import { redactLog } from '../system/redact.js';
import type { Colors } from './layout.js';
import { safeLog } from './safe-text.js';

export type PlacedLine = LogLine & { cluster?: string };

/** Gives each line its pod's name, in a colour that stays the pod's. */
export function logFormatter(
  colors: Colors,
  { containers, timestamps }: { containers: boolean; timestamps?: boolean },
) {
  const palette = [colors.cyan, colors.green, colors.magenta, colors.yellow, colors.blue];
  const seen = new Map<string, number>();
  return ({ cluster, pod, container, time, text }: PlacedLine): string => {
    const source = [cluster, pod, containers && container].filter(Boolean).join('/');
    if (!seen.has(source)) seen.set(source, seen.size);
    const paint = palette[(seen.get(source) ?? 0) % palette.length] ?? String;
    const prefix = `${paint(source)} ${timestamps ? `${colors.dim(`${time.slice(0, 23)}Z`)} ` : ''}`;
    return safeLog(text)
      .split('\n')
      .map((row) => `${prefix}${row}\n`)
      .join('');
  };
}

export const logLineJson = (line: PlacedLine) => disarmJson(JSON.stringify({ ...line, text: redactLog(line.text) }));

import { isRecord, valueAt } from './data.js';

type Step = (value: unknown) => unknown[];

const KEY = String.raw`(?:\\.|[^.[\]{}\\*])+`;
const QUOTED = `"[^"]*"|'[^']*'`;
const FILTER = String.raw`\?\(\s*@(?<field>(?:\.[\w-]+)+)\s*(?<sign>[=!]=)\s*(?<wanted>${QUOTED}|[\w.-]+)\s*\)`;
const STEP = new RegExp(
  String.raw`\.(?<key>${KEY})|\.\*|\.?\[(?:\*|(?<index>-?\d+)|(?<quoted>${QUOTED})|${FILTER})\]`,
  'gy',
);

const unquoted = (text: string) => text.replace(/^["'](.*)["']$/s, '$1');
const unescaped = (text: string) => text.replace(/\\(.)/g, '$1');
const children: Step = (value) => (Array.isArray(value) || isRecord(value) ? Object.values(value) : []);

/** Whether it is in the part of kubectl's JSONPath that `valuesAt` reads: keys, indexes, `*`, and `==` or `!=` filters. */
export function isJsonPath(path: string): boolean {
  return stepsOf(path) !== undefined;
}

/** All that the path finds. The braces and the first dot may be left out. */
export function valuesAt(root: unknown, path: string): unknown[] {
  const found = stepsOf(path)?.reduce<unknown[]>((values, step) => values.flatMap(step), [root]);
  return found?.filter((value) => value !== undefined) ?? [];
}

function stepsOf(path: string): Step[] | undefined {
  const text = path
    .replace(/^\{(.*)\}$/s, '$1')
    .replace(/^\$(?=[.[])/, '')
    .replace(/^(?![.[])/, '.');
  const matches = [...text.matchAll(STEP)];
  return matches.map(([whole]) => whole).join('') === text ? matches.map(({ groups }) => stepOf(groups)) : undefined;
}

function stepOf({ key, quoted, index, field, sign, wanted = '' }: Record<string, string | undefined> = {}): Step {
  const name = key ?? (quoted && unquoted(quoted));
  if (name !== undefined) return (value) => [valueAt(value, [unescaped(name)])];
  if (index) return (value) => (Array.isArray(value) ? [value.at(Number(index))] : []);
  if (!field) return children;
  return (value) =>
    children(value).filter((item) => {
      const found = valueAt(item, field.split('.').slice(1));
      return found !== undefined && (String(found) === unquoted(wanted)) === (sign === '==');
    });
}

import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { ManifestSource } from '../../config/project.js';
import type { FileEdit } from '../../git/repositories.js';
import type { Path } from '../../system/data.js';
import { valueAt } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';
import { hasAnchors } from '../../system/yaml/split.js';
import { CHECKSUM } from '../checksum.js';
import { decrypt, isEncrypted } from '../sops.js';
import { outputOf } from '../sources/command.js';
import { cannotEdit, isCannotEdit, type Surroundings } from '../sources/source.js';
import { editOf, openText } from '../sources/text-file.js';
import { fill, keepingVariables } from '../variables.js';
import type { Chart } from './chart.js';
import { assign, mergeValues, parsePath, readValues, redactValues, type Values } from './values.js';

export type ChartSource = ManifestSource & { source: 'chart' };
type Assignments = { path: Path; value: string }[];

/** An environment's values for one chart: its files and commands in order, then `set`. */
export async function openValues(source: ChartSource, chart: Chart, defaults: Values, surroundings: Surroundings) {
  const { dir, variables, controllerValues: { owner, inline = {}, referenced = {} } = {} } = surroundings;
  redactValues(inline);
  const read = await Promise.all(source.values.map((entry) => readLayer(entry, surroundings)));
  const files = read.flatMap(({ opened }) => opened ?? []);
  const [stored, layers] = [read.map((layer) => layer.stored), read.map((layer) => layer.values)];
  redactValues(fill(layers, variables));
  const set = Object.entries(source.set).map(([path, value]) => ({ path: parsePath(path), value }));
  redactValues(source.set);
  const own = chart.home && join(chart.home, 'values.yaml');
  const edited =
    files.findLast(({ text }) => !isEncrypted(text)) ?? (own && existsSync(own) ? openText(own, dir) : undefined);

  async function edit(assignments: Assignments): Promise<FileEdit[]> {
    if (assignments.length === 0) return [];
    const beaten = assignments.find(({ path }) => valueAt(inline, path) !== undefined);
    if (beaten)
      throw new ShipError({
        reason: 'Overridden',
        object: owner,
        message: `${owner} sets the value ${beaten.path.join('.')} itself, so ship's commit would have no effect`,
        remedy: `Remove that value from ${owner}.`,
      });
    if (!edited)
      throw cannotEdit(
        chart.shown,
        'The chart has no values file to write to',
        'Name one under values. It may be empty.',
      );
    const { editValues } = await import('../yaml/edit.js');
    const written = read.find(({ opened }) => opened === edited)?.stored;
    const edits = assignments.flatMap(({ path, value: wanted }) => {
      const value = keepingVariables(valueAt(written, path), wanted, variables);
      return value === valueAt(written, path) ? [] : { path, value, followAliases: path.at(-1) !== CHECKSUM };
    });
    return editOf(edited, editValues(edited.text, edits, edited.file));
  }

  /** Only through an anchor can an edit change more than it sets. */
  async function withEdits(all: Values[], assignments: Assignments): Promise<Values> {
    if (!edited || !hasAnchors(edited.text)) return mergeValues(...all);
    const [made] = await edit(assignments).catch((error: unknown) =>
      isCannotEdit(error) ? [] : Promise.reject(error),
    );
    if (!made) return mergeValues(...all);
    const at = read.findIndex(({ opened }) => opened === edited);
    return mergeValues(...all.toSpliced(Math.max(at, 0), at < 0 ? 0 : 1, readValues(made.after, edited.file)));
  }

  return {
    paths: files.map(({ path }) => path),
    integers: set.flatMap(({ path, value }) => (typeof value === 'number' ? [path] : [])),
    edit,
    /** What Helm is given. */
    with: async (assignments: Assignments) =>
      assign(
        assign(mergeValues(referenced, fill(await withEdits(layers, assignments), variables), inline), set),
        assignments,
        defaults,
      ),
    /** The same without `set`, commands and variables, which may come from the environment, and with encrypted values as Git holds them. */
    inGit: async (assignments: Assignments) =>
      assign(
        mergeValues(
          await withEdits(
            stored.map(({ sops: _keys, ...values }) => values),
            assignments,
          ),
          inline,
        ),
        assignments,
        defaults,
      ),
  };
}

/** `stored` is what Git holds of it. */
async function readLayer(entry: ChartSource['values'][number], surroundings: Surroundings) {
  if (typeof entry !== 'string') {
    const values = readValues(await outputOf(entry.command, surroundings), `output of ${entry.command[0]}`);
    return { values, stored: {} as Values };
  }
  const opened = openText(resolve(surroundings.dir, entry), surroundings.dir);
  const stored = readValues(opened.text, opened.file);
  const values = isEncrypted(opened.text) ? readValues(await decrypt(opened, surroundings), opened.file) : stored;
  return { opened, stored, values };
}

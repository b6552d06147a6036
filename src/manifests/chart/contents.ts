import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isRecord } from '../../system/data.js';
import { UsageError } from '../../system/errors.js';
import { decode } from '../../system/text.js';
import { MIB } from '../../system/yaml/expand.js';
import type { Chart } from './chart.js';
import { mergeValues, readValues, type Values } from './values.js';

/** What ship must know of a chart and its subcharts without rendering it. */
export type Contents = {
  version: string;
  defaults: Values;
  /** Whether a template, tests aside, has this in it. */
  mentions(pattern: RegExp): boolean;
  hash(): string;
};

type Files = Map<string, () => Buffer>;

// Helm's own limit.
const LARGEST_CHART = 100 * MIB;

export async function readContents({ path, shown }: Chart): Promise<Contents> {
  const files: Files = new Map();
  const add = async (name: string, read: () => Buffer) => {
    if (!/(^|\/)charts\/[^/]+\.tgz$/.test(name)) files.set(name, read);
    else
      for (const [inner, bytes] of await unpack(read(), shown)) await add(`${name.slice(0, -4)}/${inner}`, () => bytes);
  };
  if (statSync(path).isFile())
    for (const [name, bytes] of await unpack(readFileSync(path), shown)) await add(name, () => bytes);
  else for (const name of namesIn(path, '', new Set())) await add(name, () => readFileSync(join(path, name)));

  const valuesIn = (name: string) => {
    const bytes = files.get(name)?.();
    return bytes ? readValues(decode(bytes, `${shown}/${name}`), `${shown}/${name}`) : {};
  };
  const templates = [...files]
    .filter(([name]) => /(^|\/)templates\/(?!tests\/|NOTES\.txt$)/.test(name))
    .map(([, read]) => read().toString());
  return {
    version: String(valuesIn('Chart.yaml').version),
    defaults: defaultsOf('', [...files.keys()], valuesIn),
    mentions: (pattern) => templates.some((text) => pattern.test(text)),
    hash() {
      const hash = createHash('sha256');
      // Packaging rewrites these two, with the time among other things.
      const names = [...files.keys()].filter((name) => !/(^|\/)(Chart|requirements)\.lock$/.test(name)).sort();
      for (const name of names) hash.update(`${name}\0`).update(files.get(name)?.() ?? '');
      return hash.digest('hex');
    },
  };
}

/** A chart's values, with those of each subchart under its name or aliases. */
function defaultsOf(root: string, names: string[], valuesIn: (name: string) => Values): Values {
  const listed = valuesIn(`${root}Chart.yaml`).dependencies ?? valuesIn(`${root}requirements.yaml`).dependencies;
  const dependencies = Array.isArray(listed) ? listed.filter(isRecord) : [];
  const below = names
    .filter((name) => name.startsWith(root) && /^charts\/[^/]+\/Chart\.yaml$/.test(name.slice(root.length)))
    .flatMap((file) => {
      const { name } = valuesIn(file);
      const defaults = defaultsOf(file.slice(0, -'Chart.yaml'.length), names, valuesIn);
      const keys = dependencies.filter((one) => one.name === name).map(({ alias }) => alias ?? name);
      return (keys.length > 0 ? keys : [name]).map((key) => ({ [String(key)]: defaults }));
    });
  return mergeValues(...below, valuesIn(`${root}values.yaml`));
}

function namesIn(root: string, folder: string, above: Set<string>): string[] {
  const real = realpathSync(join(root, folder));
  if (above.has(real)) return [];
  return readdirSync(real).flatMap((entry) => {
    const stats =
      entry.startsWith('.') || entry === 'node_modules'
        ? undefined
        : statSync(join(real, entry), { throwIfNoEntry: false });
    if (stats?.isDirectory()) return namesIn(root, `${folder}${entry}/`, new Set([...above, real]));
    return stats?.isFile() ? [folder + entry] : [];
  });
}

/** The files of a chart's archive, without the folder that holds them all. */
async function unpack(archive: Buffer, file: string): Promise<Map<string, Buffer>> {
  const [{ Parser }, { gunzipSync }] = await Promise.all([import('tar'), import('node:zlib')]);
  const files = new Map<string, Buffer>();
  try {
    await new Promise((resolve, reject) => {
      const parser = new Parser({ strict: true });
      parser.on('entry', (entry) => {
        const chunks: Buffer[] = [];
        entry.on('data', (chunk: Buffer) => chunks.push(chunk));
        entry.on(
          'end',
          () => entry.type === 'File' && files.set(entry.path.replace(/^[^/]*\//, ''), Buffer.concat(chunks)),
        );
      });
      parser.on('end', resolve).on('error', reject);
      parser.end(gunzipSync(archive, { maxOutputLength: LARGEST_CHART }));
    });
  } catch {
    throw new UsageError({
      reason: 'NotAChart',
      message: `The chart or a subchart is not an archive, or unpacks to more than ${LARGEST_CHART / MIB} MiB`,
      remedy: 'Name a folder with a Chart.yaml, or what "helm package" wrote.',
      file,
    });
  }
  return files;
}

import deprecatedIds from 'spdx-license-ids/deprecated.json' with { type: 'json' };
import currentIds from 'spdx-license-ids/index.json' with { type: 'json' };

const SPDX = new Set<string>([...currentIds, ...deprecatedIds]);

/** CycloneDX takes one expression, or any number of single licences. */
export function licensesOf(declared: string[]): object[] | undefined {
  const [first] = declared;
  if (!first) return undefined;
  const terms = first.replace(/[()]/g, '').split(/ (?:AND|OR) /);
  if (declared.length === 1 && !SPDX.has(first) && terms.every((term) => SPDX.has(term)))
    return [{ expression: first }];
  return declared.map((name) => ({ license: SPDX.has(name) ? { id: name } : { name } }));
}

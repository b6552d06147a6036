import { type Document, isPair, isScalar, parseAllDocuments, visit } from 'yaml';
import { isRecord } from '../../system/data.js';
import { usage } from '../../system/errors.js';

export type Fields = Record<string, unknown>;
export type Lose = (what: string) => void;

/** These stand for Go templates, so that the rest can be read as YAML. */
export const TEMPLATE = 'GO_TEMPLATE';
const [ENVIRONMENT, RELEASE] = ['HELMFILE_ENVIRONMENT', 'HELMFILE_RELEASE'];

export const BUILD_IT =
  'Correct it, or put the output of helmfile build in its place for a moment, and run ship init again.';

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {});
export const isTemplated = (value: unknown) => JSON.stringify(value ?? '').includes(TEMPLATE);

export const filled = <Value>(value: Value, environment: string, release: string): Value =>
  value && JSON.parse(JSON.stringify(value).replaceAll(ENVIRONMENT, environment).replaceAll(RELEASE, release));

/** Without the blocks of Go templates, and with a mark for each other template. */
export function parsePlain(text: string, file: string, lose: Lose): Fields {
  let depth = 0;
  const lines = text
    .replace(/\{\{-? *\/\*[\s\S]*?\*\/ *-?\}\}/g, (comment) => comment.replace(/[^\n]/g, ''))
    .replace(/\{\{ *`([^`]*)` *\}\}/g, '$1')
    .replace(/\{\{-? *\.Environment\.Name *-?\}\}/g, ENVIRONMENT)
    .replace(/\{\{-? *\.Release\.Name *-?\}\}/g, RELEASE)
    .split(/\r\n?|\n/)
    .map((line, index) => {
      const before = depth;
      depth += line.split(/\{\{-? *(?:if|range|with|define|block)\b/).length - line.split(/\{\{-? *end\b/).length;
      const isAction = /^\s*\{\{.*\}\}\s*$/.test(line);
      if (before === 0 && (depth > 0 || isAction)) lose(`the template at ${file}:${index + 1}, and all inside it`);
      return before > 0 || depth > 0 || isAction ? '' : line.replace(/\{\{.*\}\}/, TEMPLATE);
    });
  const merged: Fields = {};
  for (const document of parseAllDocuments(lines.join('\n'), { merge: true, uniqueKeys: false })) {
    try {
      if (document.errors[0]) throw document.errors[0];
      readAsGo(document);
      for (const [key, value] of Object.entries(fieldsOf(document.toJS())))
        merged[key] = Array.isArray(value)
          ? [...listOf(merged[key]), ...value]
          : { ...fieldsOf(merged[key]), ...fieldsOf(value) };
    } catch (error) {
      // Without this part, its environments and their clusters would be missing.
      throw usage(
        `${file} is not YAML once its templates are left out: ${(error as Error).message.split('\n')[0]?.replace(/:$/, '')}`,
        BUILD_IT,
      );
    }
  }
  return merged;
}

/** Helmfile reads these keys as text, so that version 1.10 is not 1.1, and in values it reads 0644 as octal. */
function readAsGo(document: Document): void {
  const keyOf = (node: unknown) => (isPair(node) && isScalar(node.key) ? node.key.value : undefined);
  visit(document, {
    Scalar(_key, scalar, path) {
      const { source = '', value } = scalar;
      if (typeof value !== 'number' && typeof value !== 'boolean') return;
      const isText = /^(name|namespace|version|value|kubeContext)$/.test(String(keyOf(path.at(-1))));
      if (isText && !path.some((node) => keyOf(node) === 'values')) scalar.value = source;
      else if (/^0[0-7]+$/.test(source)) scalar.value = Number.parseInt(source, 8);
    },
  });
}

import { type Colors, colorsFor } from '../report/colors.js';
import { jsonText } from '../report/json.js';
import { indent, safe } from '../report/safe-text.js';
import type { Flags } from './flags.js';

/** Prints the result of a command that is no deploy. As Markdown it is its text in a code block. */
export function printDocument(document: object, text: (colors: Colors) => string, { output }: Flags): void {
  if (output === 'json') process.stdout.write(jsonText(document));
  else if (output === 'markdown')
    process.stdout.write(indent(text(colorsFor(process.stdout, { NO_COLOR: '1' })), '    '));
  else process.stdout.write(text(colorsFor(process.stdout)));
}

export function printWarnings(warnings: string[]): void {
  for (const warning of warnings) process.stderr.write(safe(`warning: ${warning}\n`));
}

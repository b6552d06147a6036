import pLimit from 'p-limit';
import { labelOf, namesOf } from '../config/project.js';
import { type Inspection, inspecting } from '../operations/inspect/inspection.js';
import { findUnlisted } from '../operations/unlisted.js';
import { type Colors, less } from '../report/layout.js';
import { safe } from '../report/safe-text.js';
import { errorText } from '../report/text.js';
import type { Failure } from '../system/errors.js';
import { failureOf } from '../system/errors.js';
import type { Flags } from './flags.js';
import { printDocument, printWarnings } from './output.js';
import { AT_ONCE } from './selection.js';
import type { Settings } from './setting.js';

type Reading<Document> = {
  read(inspection: Inspection): Promise<Document>;
  text(document: Document, colors: Colors, width?: number): string;
  /** Further fields for the document of them all. */
  whole?(documents: Document[]): object;
};

/** Reads and prints one document for each release. Resolves to them, and to undefined for one that could not be read. */
export async function printEach<Document extends { warnings: string[] }>(
  settings: Settings,
  flags: Flags,
  { read, text, whole }: Reading<Document>,
): Promise<(Document | undefined)[]> {
  const [{ project: first }] = settings;
  const parts = await pLimit(AT_ONCE).map(settings, async (setting) => {
    try {
      return { project: setting.project, document: await inspecting(setting, read) };
    } catch (error) {
      // One cluster that is down must not hide the others.
      if (settings.length === 1) throw error;
      return { project: setting.project, failure: failureOf(error) };
    }
  });
  const documents = parts.flatMap(({ document }) => document ?? []);
  const warnings = [
    ...new Set([...documents.flatMap((document) => document.warnings), ...(await findUnlisted(settings))]),
  ];
  printWarnings(warnings);
  const { failure } = parts.find((part) => part.failure) ?? {};
  const releases = parts.map((part) => ({
    ...namesOf(part.project),
    ...(part.document ?? { outcome: 'failed', failure: part.failure }),
  }));
  const all = {
    outcome: failure ? 'failed' : 'done',
    environment: first.environment.name,
    ...whole?.(documents),
    releases,
    failure,
    warnings,
  };
  const textOf = (colors: Colors) =>
    parts.map((part) => {
      const width = less(process.stdout.columns, first.entry ? 2 : 0);
      const body = part.document
        ? text(part.document, colors, width)
        : errorText(part.failure as Failure, colors, width);
      return first.entry ? `${colors.bold(safe(labelOf(part.project)))}\n${body.replace(/^(?=.)/gm, '  ')}` : body;
    });
  printDocument(first.entry ? all : (documents[0] ?? all), (colors) => textOf(colors).join('\n'), flags);
  return parts.map(({ document }) => document);
}

import { type Document, eachDocument, readDocuments } from './read.js';

const begun = new Map<string, { text: string; done: Document[]; rest: Generator<Document> }>();

/** Parses for a later `takeDocuments`, awaiting `pause` after each document. False where they were taken meanwhile. */
export async function readAhead(text: string, file: string, pause: () => Promise<void>): Promise<boolean> {
  const reading = { text, done: [] as Document[], rest: eachDocument(text, file) };
  begun.set(file, reading);
  try {
    for (const document of reading.rest) {
      reading.done.push(document);
      await pause();
    }
    return begun.get(file) === reading;
  } catch (error) {
    // Whoever takes them must meet the fault too, and not get only what came before it.
    if (begun.get(file) === reading) begun.delete(file);
    throw error;
  }
}

/** As `readDocuments`, going on from where `readAhead` has come if the text is still the same. */
export function takeDocuments(text: string, file: string): Document[] {
  const reading = begun.get(file);
  begun.delete(file);
  return reading?.text === text ? [...reading.done, ...reading.rest] : readDocuments(text, file);
}

/** A report before it has a format. All of its text is taken as foreign: the format makes it safe. */
export type Outline = { verdict: string; bad: boolean; lead: string[]; links: string[]; sections: Section[] };

export type Section = {
  /** Ship's own words. */
  title: string;
  /** Shown on request, where the format can. */
  folded?: boolean;
  items: Item[];
  /** Where present, the items are its rows, and their `cells` are shown in place of their text. */
  columns?: string[];
};

export type Item = { text: string; cells?: string[]; block?: { language: 'diff' | 'text'; text: string } };

export const itemsOf = (texts: readonly string[] = []): Item[] => texts.map((text) => ({ text }));

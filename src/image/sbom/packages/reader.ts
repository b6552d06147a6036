/** `type` is the package URL's. Each of `licenses` applies, and is as the package declares it. */
export type Package = {
  type: 'deb' | 'apk' | 'npm' | 'pypi' | 'golang';
  namespace?: string;
  name: string;
  /** Absent for a Go program that was built outside version control. */
  version?: string;
  architecture?: string;
  /** The source package: Debian's security advisories go by it. */
  upstream?: string;
  licenses?: string[];
};

export type Distribution = { id: string; version?: string };

/** What one file says. `unread` names what it holds that ship cannot list. `link` is a link's target. */
export type Evidence = {
  packages?: Package[];
  distribution?: Distribution;
  licenses?: string[];
  link?: string;
  unread?: string;
};

/** One package format. Paths have no leading slash. */
export interface PackageReader {
  matches(path: string, size: number): boolean;
  read(content: AsyncIterable<Buffer>): Promise<Evidence>;
}

const LONGEST_TEXT = 32 * 1024 * 1024;

/** A reader for a format of text files. `parse` gets the text without a BOM, and with LF line ends. */
export function textReader(pattern: RegExp, parse: (text: string) => Evidence): PackageReader {
  return {
    matches: (path) => pattern.test(path),
    async read(content) {
      const parts: Buffer[] = [];
      let size = 0;
      for await (const part of content) {
        size += part.length;
        if (size <= LONGEST_TEXT) parts.push(part);
      }
      if (size > LONGEST_TEXT) return { unread: 'a file of more than 32 MiB' };
      return parse(new TextDecoder().decode(Buffer.concat(parts)).replaceAll('\r\n', '\n'));
    },
  };
}

/** The `key:value` records, set apart by empty lines, that dpkg and apk both keep. */
export function records(text: string): Map<string, string>[] {
  return text.split(/\n[ \t]*\n/).map((record) => {
    const fields = record.split('\n').map((line) => /^([^\s:]+):(.*)/.exec(line) ?? []);
    return new Map(fields.flatMap(([, key, value = '']) => (key ? [[key, value.trim()]] : [])));
  });
}

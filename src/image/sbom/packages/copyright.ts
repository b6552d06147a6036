import { textReader } from './reader.js';

/** Where a link may stand for a package's copyright file. */
export const COPYRIGHT_PLACE = /^usr\/share\/doc\/[^/]+(\/copyright)?$/;

/** A Debian package's licences: those that the machine-readable form names, or else the common texts it refers to. */
export const copyright = textReader(/^usr\/share\/doc\/[^/]+\/copyright$/, (text) => {
  const fields = /^Format(-Specification)?:/im.test(text) ? [...text.matchAll(/^License:[ \t]*(\S.*)/gim)] : [];
  const named = fields.flatMap(([, line = '']) => line.trim().split(/,? (?:and|or|and\/or) |, /i));
  const referred = [...text.matchAll(/\/usr\/share\/common-licenses\/([\w.-]*\w)/g)].map(([, name = '']) => name);
  return { licenses: [...new Set((named.length > 0 ? named : referred).filter(Boolean).map(spdxName))].sort() };
});

/** Debian's short names are mostly SPDX's, but for these. */
function spdxName(name: string): string {
  const [, family, major, minor = '0', later] = /^([AL]?GPL|GFDL)-(\d)(?:\.(\d))?(\+)?$/.exec(name) ?? [];
  if (family) return `${family}-${major}.${minor}-${later ? 'or-later' : 'only'}`;
  return name === 'Expat' ? 'MIT' : name.replace(/^BSD-(\d)-clause$/i, 'BSD-$1-Clause').replace(/^Apache-2$/, '$&.0');
}

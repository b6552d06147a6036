/** Those with an official image, the usual one first. */
export const NODE_VERSIONS = ['22', '24', '20', '18', '16', '14', '23', '21', '19'];
export const PYTHON_VERSIONS = ['3.13', '3.14', '3.12', '3.11', '3.10', '3.9', '3.8'];

/** The first of `versions` that a range of npm, pip or Poetry allows. */
export function versionFor(range: string, versions: string[]): string | undefined {
  const alternatives = range
    .replace(/(\S+) +- +(\S+)/g, '>=$1 <=$2')
    .split('||')
    .map((one) => [...one.matchAll(/([<>=!~^]*) *v?(\d+(?:\.\d+)*)/g)]);
  return versions.find((version) =>
    alternatives.some((all) => all.every(([, operator = '', bound = '']) => allows(operator, bound, version))),
  );
}

function allows(operator: string, written: string, version: string): boolean {
  const [bound, own] = [written.split('.').map(Number), version.split('.').map(Number)];
  // An image's tag stands for the newest release of its line.
  const order = bound.map((part, at) => (own[at] ?? Infinity) - part).find(Boolean) ?? 0;
  const shares = (length: number) => bound.slice(0, length).every((part, at) => part === (own[at] ?? part));
  const verdicts: Record<string, boolean> = {
    '>': order > 0,
    '>=': order >= 0,
    '<': order < 0,
    '<=': order <= 0,
    '!=': order !== 0,
    '^': order >= 0 && shares(1),
    '~=': order >= 0 && shares(bound.length - 1),
  };
  return verdicts[operator] ?? shares(own.length);
}

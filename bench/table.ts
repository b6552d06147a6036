export type Row = { work: string; ship: string; against: string; result: string; target?: string; met?: boolean };

export const seconds = (value: number) => `${value.toFixed(value < 0.1 ? 3 : value < 10 ? 2 : 1)} s`;

export function faster(work: string, ship: number, peer: string, theirs: number, target?: number): Row {
  const ratio = theirs / ship;
  const aim = target === undefined ? {} : { target: `${target}×`, met: ratio >= target };
  return {
    work,
    ship: seconds(ship),
    against: `${peer}: ${seconds(theirs)}`,
    result: `${ratio.toFixed(1)}× as fast`,
    ...aim,
  };
}

/** For a time that may be at most `most` times the other. */
export function slower(work: string, ship: number, other: string, theirs: number, most?: number): Row {
  const aim = most === undefined ? {} : { target: `at most ${most}×`, met: ship <= most * theirs };
  const result = `${(ship / theirs).toFixed(1)}× the time`;
  return { work, ship: seconds(ship), against: `${other}: ${seconds(theirs)}`, result, ...aim };
}

export function memory(work: string, mebibytes: number, most: number): Row {
  const ship = `${Math.round(mebibytes)} MiB`;
  return { work, ship, against: '', result: '', target: `${most} MiB`, met: mebibytes < most };
}

export const HEADER = '| work | ship | against | result | target |\n| --- | --: | --- | --- | --- |';

export function formatRow({ work, ship, against, result, target, met }: Row): string {
  return `| ${[work, ship, against, result, target ? `${target}: ${met ? 'met' : '**missed**'}` : ''].join(' | ')} |`;
}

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

export const HEADER = '| work | ship | against | result | target |\n| --- | --: | --- | --- | --- |';

export function formatRow({ work, ship, against, result, target, met }: Row): string {
  return `| ${[work, ship, against, result, target ? `${target}: ${met ? 'met' : '**missed**'}` : ''].join(' | ')} |`;
}

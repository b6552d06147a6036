import pLimit from 'p-limit';

/** Whatever draws on the terminal sets `clear`, which stops it until the result is called. */
export const drawing: { clear?(): () => void } = {};

const oneAtATime = pLimit(1);

/** Leaves the terminal to `work`, such as a program that asks the user something. */
export function withTerminal<Value>(work: () => Promise<Value>): Promise<Value> {
  return oneAtATime(() => {
    const resume = drawing.clear?.();
    return work().finally(resume);
  });
}

// A command is a generator of every way in which it may stop: `{ state, word }`, where `word` is ship's last.
// A part of a command also yields `{ state }` alone, from which the rest goes on.

export const KILLED = 'killed';
export const DEPLOYED = '0 deployed';
export const UNCHANGED = '0 unchanged';
export const RESTARTED = '0 restarted';
export const PLANNED = '0 planned';
export const DONE = '0 done';
export const FAILED = '1 failed';
export const UNDONE = '3 undone';
export const STUCK = '4 stuck';

export const ends = (state, ...words) => words.map((word) => ({ state, word }));

export const refuses = (state, reason, word = FAILED) => [{ state, word, reason }];

/** The run passes through this state, so a kill may leave it. */
export const passes = (state, { trouble }) => (trouble === 'kill' ? ends(state, KILLED) : []);

export function* andThen(part, rest) {
  for (const stop of part) {
    if (stop.word) yield stop;
    else yield* rest(stop.state);
  }
}

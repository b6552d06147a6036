import { it } from 'vitest';
import { exhaustive, withSimulatedNode } from '../support/sandbox.js';
import { describeAllowed, differences, distinct, show } from './compare.js';
import { commandLine, startDriver } from './driver.js';
import { generate } from './generate.js';
import { INVARIANTS } from './invariants.js';
import { allowed } from './model.js';
import { observe } from './observe.js';
import { initialState } from './state.js';

/** As in `MODEL_SEEDS=17`, `1-200` or `3,8-10`. */
const SEEDS = (process.env.MODEL_SEEDS || (exhaustive ? '1-200' : '1-2')).split(',').flatMap((range) => {
  if (!/^\d+(-\d+)?$/.test(range)) throw new Error(`MODEL_SEEDS: "${range}" is neither a seed nor a range, as 1-200`);
  const [first, last = first] = range.split('-').map(Number);
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
});

withSimulatedNode('the cluster, Git and the history are as the model says', () => {
  it.concurrent.for(SEEDS)('after each action of seed %i', async (seed, test) => {
    const { settings, actions } = generate(seed);
    // Not all of a state can be seen, so every one that fits is carried on.
    let states = [initialState(settings)];
    const driver = await startDriver(settings, states[0].tree);
    test.onTestFinished(driver.close);
    const [marks, checksums] = [new Map(), new Map()];
    const story = [`MODEL_SEEDS=${seed} ${show(settings)}`];
    const fail = (lines, cause?) => new Error([...story, ...lines].join('\n'), { cause });

    for (const action of actions) {
      story.push(describeAction(action));
      const run = await driver.perform(action, states[0].tree).catch((error) => Promise.reject(fail([], error)));
      story.push(
        `     ${[run.met.at && `disturbed at ${run.met.at};`, run.word, run.json?.failure?.reason].filter(Boolean).join(' ')}`,
      );
      const observed = await observe(driver.project, action, marks);
      const { word, json, ran, touched } = run;
      const seen = { word, reason: json?.failure?.reason, ...observed.view, ran, touched };

      const endings = states.flatMap((state) => allowed(state, action, run.met));
      states = distinct(endings.filter((ending) => differences(ending, seen).length === 0).map(({ state }) => state));
      const problems = Object.entries(INVARIANTS).flatMap(([name, check]) => {
        const wrong = check({ ...observed, action, run, driver, checksums });
        return wrong ? [`Not so that ${name}: ${wrong}`] : [];
      });
      if (states.length === 0) problems.push(...describeAllowed(endings, seen));
      if (problems.length > 0)
        throw fail([`Seen: ${show(seen)}`, ...problems, 'Ship said:', run.stderr, show(json?.failure)]);
    }
    if (process.env.MODEL_VERBOSE) console.log(story.join('\n'));
  });
});

function describeAction(action) {
  const { id, change, fails, from, disturbance } = action;
  const parts = [
    commandLine(action).join(' '),
    change && `commit: ${change}`,
    fails && `fails: ${action.crashes ? 'pods crash during the check' : fails}`,
    from && `${from} clone`,
    disturbance && `${disturbance.name} at ${disturbance.at} ${disturbance.number}`,
  ];
  return `  ${id}. ${parts.filter(Boolean).join('; ')}`;
}

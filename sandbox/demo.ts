import { parseArgs } from 'node:util';
import { UsageError } from '../src/system/errors.js';
import { explain } from './explain.js';
import { enterEnvironment } from './isolation.js';
import { openSandbox } from './sandbox.js';
import { tour } from './tour.js';

function chooseBuilder(): 'layers' | 'dockerfile' {
  const { values, positionals } = parseArgs({ options: { builder: { type: 'string' } }, strict: false });
  const { builder = 'layers', ...unknown } = values;
  const known = positionals.length + Object.keys(unknown).length === 0;
  if (known && (builder === 'layers' || builder === 'dockerfile')) return builder;
  const remedy = 'Usage: npm run demo [-- --builder layers|dockerfile]';
  throw new UsageError({
    reason: 'Usage',
    message: `the demo does not take ${process.argv.slice(2).join(' ')}`,
    remedy,
  });
}

try {
  const builder = chooseBuilder();
  console.log('Starting the sandbox');
  const { facts, close } = await openSandbox(['crane', 'cosign'], console.log);
  enterEnvironment(facts.env);
  await tour(facts, builder).finally(close);
} catch (error) {
  console.error(`\n${explain(error)}`);
  process.exitCode = error instanceof UsageError ? 2 : 1;
}

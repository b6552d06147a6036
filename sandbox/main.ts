import { explain } from './explain.js';
import { CLIENTS, installedPrograms } from './programs.js';
import { CLUSTER_REMEDY, openSandbox } from './sandbox.js';

const quote = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

try {
  const { facts, close } = await openSandbox(CLIENTS, console.error);
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, close);
  if (facts.cluster === 'none') {
    console.error(`There is no cluster, only a registry at ${facts.registry}.\n${CLUSTER_REMEDY}`);
  } else {
    const exports = {
      KUBECONFIG: facts.kubeconfig,
      SHIP_SANDBOX_KUBECONFIG: facts.kubeconfig,
      SHIP_SANDBOX_REGISTRY: facts.registry,
    };
    for (const [name, value] of Object.entries(exports)) console.log(`export ${name}=${quote(value)}`);
    console.log(`export PATH=${quote(installedPrograms)}:"$PATH"`);
  }
  console.error('The sandbox is up. Ctrl-C removes it.');
} catch (error) {
  console.error(explain(error));
  process.exitCode = 1;
}

import { valueAt } from '../system/data.js';
import { ProjectFile } from './project-file.js';
import { variablesIn } from './variables.js';

/** The variables that the environment's namespaces and release names read. */
export async function nameVariables(config: string, environment: string): Promise<string[]> {
  const file = await ProjectFile.read(config, []);
  const layers = [undefined, ...file.releases].flatMap((release) => file.layersOf(environment, release?.name));
  const names = layers.flatMap(({ value }) => ['namespace', 'release'].map((key) => valueAt(value, [key])));
  return variablesIn(names.join(' '));
}

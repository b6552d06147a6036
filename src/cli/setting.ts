import { resolve } from 'node:path';
import { loadProject } from '../config/load.js';
import type { Project } from '../config/project.js';
import type { Setting } from '../operations/clients.js';
import { usage } from '../system/errors.js';
import { chooseFrom } from '../system/nearest.js';
import { keepVisible, redactVariables } from '../system/redact.js';
import type { Flags } from './flags.js';

/** For a command that works from what is deployed: whoever is on call does not have CI's variables. */
export const NO_VARIABLES: readonly string[] = [];

/** `ship.yaml` for one environment, with the flags worked in. `needed` are the keys whose variables must be set. */
export async function loadSetting(
  environment: string | undefined,
  flags: Flags,
  needed?: readonly string[],
): Promise<Setting> {
  redactVariables(process.env);
  const { config, context, namespace, kubeconfig, deadline: deadlineMs } = flags;
  const { retry = false, allowDirty = false, adopt = false } = flags;
  // A path on the command line starts where the user stands.
  const pipeline = flags.pipeline && /[./\\]/.test(flags.pipeline) ? resolve(flags.pipeline) : flags.pipeline;
  const project = await loadProject({
    config,
    environment,
    needed,
    overrides: { context, namespace, pipeline, deadlineMs },
  });
  const chosen = project.environment;
  keepVisible(project.name, chosen.name, chosen.release, chosen.namespace, chosen.context);
  keepVisible(...project.images.flatMap(({ name, repository }) => [name, repository]));
  // The user's own commands must reach the same cluster.
  if (kubeconfig) process.env.KUBECONFIG = resolve(kubeconfig);
  const images = Object.fromEntries((flags.image ?? []).map((given) => namedImage(given, project)));
  return { project, options: { retry, allowDirty, adopt, images, namespace }, kubeconfig };
}

function namedImage(given: string, { images }: Project): [string, string] {
  const [, name = '', reference = ''] = /^([^=]+)=(\S+)$/.exec(given) ?? [];
  const names = images.map((image) => image.name);
  if (names.includes(name)) return [name, reference];
  if (!name)
    throw usage(
      `--image takes NAME=REFERENCE, not "${given}"`,
      `Write it as in --image ${names[0] ?? 'api'}=registry.example.com/api:1.4.2`,
    );
  throw usage(
    `--image names "${name}", which is no image of ship.yaml`,
    names.length > 0 ? chooseFrom(name, names) : 'Add it under images.',
  );
}

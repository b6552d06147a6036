import { resolve } from 'node:path';
import { loadProjects } from '../config/load.js';
import type { Project } from '../config/project.js';
import { labelOf } from '../config/project.js';
import type { Setting } from '../operations/clients.js';
import { Connections } from '../operations/connections.js';
import { usage } from '../system/errors.js';
import { chooseFrom } from '../system/nearest.js';
import { someOf } from '../system/quantities.js';
import { keepVisible, redactVariables } from '../system/redact.js';
import type { Flags } from './flags.js';

/** For a command that works from what is deployed: whoever is on call does not have CI's variables. */
export const NO_VARIABLES: readonly string[] = [];

export type Settings = [Setting, ...Setting[]];

/** Each release in each cluster of an environment, with the flags worked in. `needed` are the keys whose variables must be set. */
export async function loadAll(
  environment: string | undefined,
  flags: Flags,
  needed?: readonly string[],
): Promise<Settings> {
  redactVariables(process.env);
  const { config, only, cluster: clusters, context, namespace, kubeconfig, deadline: deadlineMs } = flags;
  const { retry = false, allowDirty = false, adopt = false } = flags;
  // A path on the command line starts where the user stands.
  const pipeline = flags.pipeline && /[./\\]/.test(flags.pipeline) ? resolve(flags.pipeline) : flags.pipeline;
  const overrides = { context, namespace, pipeline, deadlineMs };
  const projects = await loadProjects({ config, environment, only, clusters, needed, overrides });
  for (const { name, environment: chosen, images, entry } of projects) {
    keepVisible(name, entry?.name, chosen.name, chosen.release, chosen.namespace, chosen.context);
    keepVisible(...images.flatMap((image) => [image.name, image.repository]));
  }
  // The user's own commands must reach the same cluster.
  if (kubeconfig) process.env.KUBECONFIG = resolve(kubeconfig);
  const given = (flags.image ?? []).map((one) => namedImage(one, projects));
  const connections = new Connections();
  return projects.map((project) => {
    const images = Object.fromEntries(given.filter(([name]) => project.images.some((image) => image.name === name)));
    return { project, options: { retry, allowDirty, adopt, images, namespace }, kubeconfig, overrides, connections };
  }) as Settings;
}

function namedImage(given: string, projects: Project[]): [string, string] {
  const [, name = '', reference = ''] = /^([^=]+)=(\S+)$/.exec(given) ?? [];
  const images = projects.flatMap((project) => project.images);
  const names = [...new Set(images.map((image) => image.name))];
  const repositories = new Set(images.flatMap((image) => (image.name === name ? image.repository : [])));
  if (repositories.size > 1)
    throw usage(
      `--image names "${name}", which is another image in each of several releases`,
      'Choose one with --only.',
    );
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

/** Stands for all in the one question and the one notification: it has what any of them asks for. */
export function leadOf([{ project }, ...others]: Settings): Project {
  const all = [project, ...others.map((other) => other.project)];
  const notify = new Map(
    all.flatMap(({ environment }) => environment.notify ?? []).map((one) => [JSON.stringify(one), one]),
  );
  const confirm = all.some(({ environment }) => environment.confirm);
  const unset = { ...project.unset, notify: all.find((one) => one.unset?.notify)?.unset?.notify };
  return { ...project, unset, environment: { ...project.environment, confirm, notify: [...notify.values()] } };
}

/** As `api`, or `api, web and 3 more`. */
export const describeAll = (settings: Settings) => someOf(settings.map(({ project }) => labelOf(project)));

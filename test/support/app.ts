import { type AppOptions, createApp } from '../../sandbox/app/project.js';
import { sandbox, scratch, uniqueName } from './sandbox.js';

export { CONFIG_MAP, changeSource, configure, DEPLOYMENT } from '../../sandbox/app/project.js';

/** The test application in a pushed repository, with an image repository and a namespace (not yet made) of its own. */
export async function app(options: Partial<AppOptions> = {}) {
  const { namespace = uniqueName('app'), repository = `${sandbox.registry}/${uniqueName('greeter')}` } = options;
  const git = await createApp(scratch(), { base: sandbox.base, ...options, namespace, repository });
  return Object.assign(git, { namespace, repository });
}

import { Api } from './api.js';
import { gitea } from './gitea.js';
import { github } from './github.js';
import { gitlab } from './gitlab.js';
import type { GitHost, HostAddress } from './host.js';

/** Sends nothing until it is asked something. */
export function openGitHost(address: HostAddress, env: NodeJS.ProcessEnv): GitHost {
  return { github, gitlab, gitea }[address.kind](new Api(address, env));
}

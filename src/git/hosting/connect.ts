import { Api } from './api.js';
import { gitea } from './gitea.js';
import { github } from './github.js';
import { gitlab } from './gitlab.js';
import type { GitHost, HostAddress, Variables } from './host.js';

/** Sends nothing until it is asked something. */
export function openGitHost(address: HostAddress, env: Variables): GitHost {
  return { github, gitlab, gitea }[address.kind](new Api(address, env));
}

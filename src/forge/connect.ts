import { Api } from './api.js';
import type { Forge, ForgeAddress, Variables } from './forge.js';
import { gitea } from './gitea.js';
import { github } from './github.js';
import { gitlab } from './gitlab.js';

/** Sends nothing until it is asked something. */
export function openForge(address: ForgeAddress, env: Variables): Forge {
  return { github, gitlab, gitea }[address.kind](new Api(address, env));
}

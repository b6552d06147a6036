import { parse } from 'yaml';
import { planInit } from '../../../src/operations/init/plan.js';
import { repository } from '../../support/repository.js';

export const IMAGE = 'registry.example.com/shop/api';

/** What init would write for a folder with these files. `config` is its ship.yaml, and `said` its notes. */
export async function planned(files, options = {}) {
  const repo = await repository();
  await repo.write(files);
  const plan = await planInit({ dir: repo.dir, ci: 'none', ...options });
  return { ...plan, repo, config: parse(plan.files['ship.yaml']), said: plan.notes.join('\n') };
}

import { type Kind, up } from '../assessment.js';

export const cronJob: Kind = {
  sources: [],
  assess: () => up('stored', { reached: ['admitted'] }),
};

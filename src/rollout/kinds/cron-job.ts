import { type Kind, stored } from '../assessment.js';

export const cronJob: Kind = {
  sources: [],
  assess: () => stored(),
};

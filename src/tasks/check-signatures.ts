import { UsageError } from '../failure/error.js';

export const checkSignatures = (() => {
  throw new UsageError({ reason: 'Unsupported', message: 'this version cannot require signatures' });
})();

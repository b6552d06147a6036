import { basename, delimiter, join } from 'node:path';
import { resolveLinks } from '../git/pathspecs.js';

// Google's GitHub actions write these into the workspace.
const NAMES = /^gha-(creds-\w+\.json|kubeconfig-\w+)$/;
const VARIABLES = [
  'KUBECONFIG',
  'GOOGLE_APPLICATION_CREDENTIALS',
  'AWS_SHARED_CREDENTIALS_FILE',
  'AWS_WEB_IDENTITY_TOKEN_FILE',
  'AZURE_FEDERATED_TOKEN_FILE',
  'REGISTRY_AUTH_FILE',
];

/** Tells the files that a CI job's logins leave in the checkout. They differ in each job, and belong in no image. */
export function loginFiles(env = process.env): (file: string) => boolean {
  const named = VARIABLES.flatMap((name) => env[name]?.split(delimiter) ?? []).filter(Boolean);
  if (env.DOCKER_CONFIG) named.push(join(env.DOCKER_CONFIG, 'config.json'));
  const files = named.map(resolveLinks);
  const names = new Set(files.map((file) => basename(file)));
  return (file) => NAMES.test(basename(file)) || (names.has(basename(file)) && files.includes(resolveLinks(file)));
}

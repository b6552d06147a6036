import { resolve } from 'node:path';
import type { ManifestSource, Project } from '../config/project.js';
import { UsageError } from '../failure/error.js';
import { render } from '../manifests/render.js';
import { packageAt } from '../manifests/sources/find-files.js';
import type { Finding } from '../objects/finding.js';
import { concealCredentials } from './credentials.js';
import { type Inspection, inspect, SEVERITIES } from './inspect.js';

/** Each kustomization or chart is a release of its own. Plain files and folders make one together. */
export function releasesIn(paths: readonly string[], dir: string): ManifestSource[][] {
  const isPackage = (path: string) => Object.keys(packageAt(resolve(dir, path))).length > 0;
  return [paths.filter((path) => !isPackage(path)), ...paths.filter(isPackage).map((path) => [path])]
    .filter(({ length }) => length > 0)
    .map((group) => group.map((path) => ({ source: 'path', path })));
}

export function releaseOf({ environment: { name, manifests, git } }: Project): ManifestSource[] {
  if (!git?.repository) return manifests;
  throw new UsageError({
    reason: 'ManifestsElsewhere',
    message: `the manifests of ${name} are in another repository, and lint fetches none`,
    remedy: `Name their path in a checkout, as in ship lint PATH, or run ship ${name} --dry-run.`,
  });
}

/** Renders and checks, with no cluster. `release` is the name that a chart is rendered under. */
export async function lintFiles(releases: readonly ManifestSource[][], inspection: Inspection & { release: string }) {
  let objects = 0;
  // Overlays share the findings of their base.
  const findings = new Map<string, Finding>();
  for (const sources of releases) {
    const manifests = await render({ ...inspection, sources });
    concealCredentials(manifests.map(({ object }) => object));
    objects += manifests.length;
    for (const finding of await inspect(manifests, inspection)) findings.set(JSON.stringify(finding), finding);
  }
  const rank = ({ severity }: Finding) => SEVERITIES.indexOf(severity);
  return { objects, findings: [...findings.values()].sort((a, b) => rank(a) - rank(b)) };
}

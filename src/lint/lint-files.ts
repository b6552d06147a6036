import { resolve } from 'node:path';
import type { ManifestSource, Project } from '../config/project.js';
import type { Manifest } from '../manifests/manifest.js';
import { render } from '../manifests/render.js';
import { packageAt } from '../manifests/sources/find-files.js';
import type { Surroundings } from '../manifests/sources/source.js';
import { failureOf, UsageError } from '../system/errors.js';
import type { Finding } from './finding.js';
import { type Inspection, inspect, SEVERITIES } from './inspect.js';
import { redactCredentials } from './rules/credentials.js';

/** `release` is the name that a chart is rendered under. `secrets` are those that ship.yaml adds. */
type Offline = Omit<Inspection, 'cluster'> & { release: string; secrets?: Manifest[] } & Pick<
    Surroundings,
    'variables' | 'warn'
  > &
  Partial<Pick<Project, 'images' | 'insecureRegistries'>>;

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

/** Renders and checks, with no cluster. */
export async function lintFiles(releases: readonly ManifestSource[][], inspection: Offline) {
  let objects = 0;
  // Overlays share the findings of their base.
  const findings = new Map<string, Finding>();
  for (const sources of releases) {
    const manifests = [...(await renderOffline(sources, inspection)), ...(inspection.secrets ?? [])];
    redactCredentials(manifests.map(({ object }) => object));
    objects += manifests.length;
    for (const finding of await inspect(manifests, inspection)) findings.set(JSON.stringify(finding), finding);
  }
  const rank = ({ severity }: Finding) => SEVERITIES.indexOf(severity);
  return { objects, findings: [...findings.values()].sort((a, b) => rank(a) - rank(b)) };
}

function renderOffline(sources: ManifestSource[], { images = [], ...offline }: Offline) {
  // As for a delivery that only commits, so that SOPS needs no key.
  const input = { ...offline, sources, delivery: 'none' as const };
  return render(input).catch((error: unknown) => {
    if (images.length === 0 || failureOf(error).reason !== 'RenderFailed') throw error;
    // A chart may require the tag that a deploy would give it.
    return render({ ...input, images: images.map((image) => ({ ...image, tag: 'unbuilt' })) });
  });
}

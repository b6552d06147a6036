import type { ImageConfig } from '../../config/project.js';

export const PROVENANCE = 'https://slsa.dev/provenance/v1';

/** `uncommitted`: the build read files that the commit does not have. `by` is a CI job's address, or a user. */
type Build = { commit: string; uncommitted: boolean; sourceUrl?: string; by: string };

/** A SLSA predicate. Build arguments and commands are left out: they may hold secrets. */
export function provenanceOf({ name, build }: ImageConfig, { commit, uncommitted, sourceUrl, by }: Build): object {
  return {
    buildDefinition: {
      buildType: `urn:ship:build:${build.builder}`,
      externalParameters: { image: name, source: sourceUrl, commit, uncommitted },
      resolvedDependencies: [{ uri: sourceUrl && `git+${sourceUrl}`, digest: { gitCommit: commit } }],
    },
    runDetails: { builder: { id: 'urn:ship' }, metadata: { invocationId: by } },
  };
}

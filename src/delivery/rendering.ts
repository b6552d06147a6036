import type { Manifest } from '../manifests/manifest.js';
import type { ControllerValues } from '../manifests/sources/source.js';
import type { Call } from '../system/logger.js';
/** What a controller does to the manifests in Git. */
export type Rendering = {
  /** The name that a chart is rendered with. */
  release?: string;
  values?: ControllerValues;
  /** Its own kustomize options and substitutions. */
  transform?(manifests: Manifest[], call: Call): Promise<Manifest[]>;
};

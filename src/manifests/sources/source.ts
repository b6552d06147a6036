import type { Capabilities, Environment, ManifestVariables } from '../../config/project.js';
import type { FileEdit } from '../../git/repositories.js';
import type { ClusterReader } from '../../kubernetes/cluster.js';
import type { KubeObject } from '../../kubernetes/objects/object.js';
import { type Path, valueAt, withValue } from '../../system/data.js';
import { ShipError } from '../../system/errors.js';
import type { Call } from '../../system/logger.js';
import type { HelmInput } from '../helm-input.js';
import type { BumpImage } from '../images.js';
import type { Manifest } from '../manifest.js';

/** What Argo CD or Flux gives a chart besides its files. `inline` beats those; `referenced` may have been made from them. */
export type ControllerValues = Capabilities & {
  owner: string;
  inline: Record<string, unknown>;
  referenced?: Record<string, unknown>;
};

export type ChartRevision = { number: number; isUpgrade: boolean };

/** What any source is rendered for. */
export type Surroundings = Call & {
  dir: string;
  namespace: string;
  release: string;
  /** Default: `apply`. A delivery that only commits leaves encrypted manifests encrypted. */
  delivery?: Environment['delivery'];
  /** Where given, a chart that asks about its cluster is rendered for this one. */
  cluster?(): Promise<ClusterReader>;
  /** Where ship applies a chart's objects itself: what Helm's history would have told the chart. */
  revision?(): Promise<ChartRevision | undefined>;
  controllerValues?: ControllerValues;
  /** Absent where a controller renders, which may fill in `${NAME}` by itself. */
  variables?: ManifestVariables;
  insecureRegistries?: string[];
  /** A chart is rendered with these, since it may not render without them. */
  images?: BumpImage[];
  /** The edits will be committed, so each value needs a place in a file, and checksums cover only what Git holds. */
  toGit?: boolean;
  warn?(message: string): void;
};

/** A value that one of a source's manifests is to have. */
export type Setting = {
  manifest: Manifest;
  path: Path;
  value: string;
  /** `value`: a variable, or one of a HelmRelease's values. */
  of: 'image' | 'value' | 'checksum';
  /** A first checksum that is not due yet. It counts only where it shares its place with one that is. */
  waits?: boolean;
};

export type Objects = Map<Manifest, KubeObject>;

/** `objects` holds those that now render differently. */
export type Written = { edits: FileEdit[]; objects: Objects };

/** One thing that was rendered: a file, a kustomization, a chart or a command's output. */
export interface Rendered {
  manifests: Manifest[];
  /** The files that they are made from, as in `FileEdit`. Absent where they can hold what is in no file. */
  files?: string[];
  /** The edits, made in memory, after which the source renders with `settings`. Absent where there is no file to edit. */
  write?(settings: Setting[]): Promise<Written>;
  /** An edit may show in further places, as through an alias, so setting it in the objects is not enough. */
  echoes?: boolean;
  /** The objects without what no file holds: decrypted, random, or from the cluster or the environment. */
  asInGit?(): Promise<Objects>;
  /** A chart has set its images by itself. These are the names of those that it uses. */
  placed?: Set<string>;
  /** Whether a workload's template brings a checksum that ship must leave alone. */
  hasOwnChecksum?(manifest: Manifest): boolean;
  /** Present where the objects reach the cluster as another program renders them: nothing can be set in memory. */
  sealed?: {
    /** The objects without what differs from one rendering to the next. */
    steady(): Promise<Objects>;
    render(checksums: Setting[]): Promise<{ objects: Objects; installation: HelmInput }>;
  };
}

export const onlyCommits = ({ delivery = 'apply' }: Pick<Surroundings, 'delivery'>) =>
  delivery !== 'apply' && delivery !== 'helm';

export function isChange({ manifest, path, value, waits }: Setting): boolean {
  return !waits && valueAt(manifest.object, path) !== value;
}

/** What `settings` do to the objects themselves, on top of `objects`. */
export function setInMemory(settings: Setting[], objects: Objects = new Map()): Objects {
  const result = new Map(objects);
  for (const { manifest, path, value, waits } of settings)
    if (!waits) result.set(manifest, withValue(result.get(manifest) ?? manifest.object, path, value));
  return result;
}

export function cannotEdit(file: string | undefined, message: string, remedy: string): ShipError {
  return new ShipError({ reason: 'CannotEdit', message, remedy, file });
}

export const isCannotEdit = (error: unknown) => error instanceof ShipError && error.failure.reason === 'CannotEdit';

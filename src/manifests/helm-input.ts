import type { KubeObject } from '../kubernetes/objects/object.js';

/** What `helm upgrade` is given, so that it renders what ship did. */
export type HelmInput = {
  /** The path of the chart, with its dependencies. */
  chart: string;
  version: string;
  values: Record<string, unknown>;
  /** For the values that a file cannot give. */
  flags: string[];
  /** A hash of chart and values, for a chart that renders differently each time. */
  inputs?: string;
  /** What ship adds to the chart's objects, as Helm's post-renderer. */
  additions?: Additions;
};

/** The Secrets of ship.yaml, and what gives each workload that uses some of them its checksum. Any other object it leaves alone. */
export type Additions = { secrets: KubeObject[]; annotate(object: KubeObject): KubeObject };

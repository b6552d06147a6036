/** What `helm upgrade` is given, so that it renders what ship did. */
export type HelmInput = {
  /** The path of the chart, with its dependencies. */
  chart: string;
  version: string;
  values: Record<string, unknown>;
  /** A hash of chart and values, for a chart that renders differently each time. */
  inputs?: string;
};

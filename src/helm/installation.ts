import type { Values } from './values.js';

/** What `helm upgrade` is given, so that it renders what ship did. */
export type Installation = {
  /** The path of the chart, with its dependencies. */
  chart: string;
  version: string;
  values: Values;
  /** A hash of chart and values, for a chart that renders differently each time. */
  inputs?: string;
};

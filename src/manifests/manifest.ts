import type { KubeObject } from '../kubernetes/objects/object.js';

/** A rendered object, and where it came from. `file` is as the user would type it, from the folder of `ship.yaml`. */
export type Manifest = { object: KubeObject; file?: string; line?: number };

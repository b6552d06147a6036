import type { LayersBuild } from '../../config/project.js';
import type { ImageSettings } from '../platforms.js';
import { SOURCE_LABEL } from './labels.js';
import { OWN_LAYER, type StoredLayer } from './reuse.js';

const CREATED = '1970-01-01T00:00:00Z';

/** The base image's configuration with the build laid over it, by a Dockerfile's rules. */
export function layeredSettings(
  base: ImageSettings,
  build: LayersBuild,
  layers: StoredLayer[],
  labels: Record<string, string>,
): ImageSettings {
  const inherited = base.config ?? {};
  const kept = (inherited.Env ?? []).filter((entry) => !Object.hasOwn(build.env, entry.split('=')[0] ?? ''));
  // A history must account for every layer, or for none.
  const history = base.history ?? base.rootfs.diff_ids.map(() => ({}));
  const added = layers.map(({ descriptor }) => ({
    created: CREATED,
    created_by: `ship: copy to ${descriptor.annotations?.[OWN_LAYER]}`,
  }));
  const { [SOURCE_LABEL]: _ofBase, ...inheritedLabels } = inherited.Labels ?? {};
  return {
    ...base,
    created: CREATED,
    config: {
      ...inherited,
      Env: [...kept, ...Object.entries(build.env).map(([name, value]) => `${name}=${value}`)],
      Entrypoint: build.entrypoint ?? inherited.Entrypoint,
      // The base's command was meant for the base's entry point.
      Cmd: build.cmd ?? (build.entrypoint ? undefined : inherited.Cmd),
      WorkingDir: build.workdir ?? inherited.WorkingDir,
      User: build.user ?? inherited.User,
      Labels: { ...inheritedLabels, ...labels },
    },
    rootfs: { type: 'layers', diff_ids: [...base.rootfs.diff_ids, ...layers.map(({ diffId }) => diffId)] },
    history: [...history, ...added],
  };
}

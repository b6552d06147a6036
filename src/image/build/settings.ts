import type { LayersBuild } from '../../config/project.js';
import type { ImageSettings } from '../platforms.js';
import type { Platform } from '../registry/formats.js';
import { REVISION_LABEL } from './job.js';

/** Never the building machine's own: the digest would depend on it. */
export const PLATFORM: Platform = { os: 'linux', architecture: 'amd64' };

export const SCRATCH: ImageSettings = { rootfs: { type: 'layers', diff_ids: [] } };

const CREATED = '1970-01-01T00:00:00Z';

/** The base image's configuration with the build laid over it, by a Dockerfile's rules. */
export function layeredSettings(
  base: ImageSettings,
  build: LayersBuild,
  diffIds: string[],
  commit: string,
): ImageSettings {
  const inherited = base.config ?? {};
  const kept = (inherited.Env ?? []).filter((entry) => !Object.hasOwn(build.env, entry.split('=')[0] ?? ''));
  // A history must account for every layer, or for none.
  const history = base.history ?? base.rootfs.diff_ids.map(() => ({}));
  const added = Object.values(build.copy).map((to) => ({ created: CREATED, created_by: `ship: copy to ${to}` }));
  return {
    ...base,
    os: base.os || PLATFORM.os,
    architecture: base.architecture || PLATFORM.architecture,
    created: CREATED,
    config: {
      ...inherited,
      Env: [...kept, ...Object.entries(build.env).map(([name, value]) => `${name}=${value}`)],
      Entrypoint: build.entrypoint ?? inherited.Entrypoint,
      // The base's command was meant for the base's entry point.
      Cmd: build.cmd ?? (build.entrypoint ? undefined : inherited.Cmd),
      WorkingDir: build.workdir ?? inherited.WorkingDir,
      User: build.user ?? inherited.User,
      Labels: { ...inherited.Labels, [REVISION_LABEL]: commit },
    },
    rootfs: { type: 'layers', diff_ids: [...base.rootfs.diff_ids, ...diffIds] },
    history: [...history, ...added],
  };
}

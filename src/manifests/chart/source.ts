import { nameOf } from '../../kubernetes/objects/object.js';
import { contentHash } from '../../system/data.js';
import { UsageError } from '../../system/errors.js';
import { once } from '../../system/once.js';
import { someOf } from '../../system/quantities.js';
import { shownFrom } from '../sources/find-files.js';
import { cannotEdit, onlyCommits, type Rendered, type Setting, type Surroundings } from '../sources/source.js';
import { openChart } from './chart.js';
import { readContents } from './contents.js';
import { agreedOn, keepLive, RANDOM_FUNCTION } from './random-values.js';
import { FIRST, nextRevision, withRevision } from './revision.js';
import { checksumPlaces, hasOwnChecksum, setChecksums } from './set-checksums.js';
import { type ImagesSet, type Render, setImages } from './set-images.js';
import { template } from './template.js';
import { assign, mergeValues, setFlags, type Values } from './values.js';
import { type ChartSource, openValues } from './values-files.js';

const ASKS_CLUSTER = /\{\{[^}]*(\blookup\b|\.Capabilities\b)/;
const DERIVES = /\{\{[^}]*\b(htpasswd|bcrypt|encryptAES|derivePassword)\b/;
const ASKS_HISTORY = /\.Release\.(IsUpgrade|IsInstall|Revision)\b/;

/** A Helm chart, rendered with the images in its values. */
export async function renderChart(source: ChartSource, surroundings: Surroundings): Promise<Rendered> {
  const { dir, release, namespace, signal, delivery = 'apply', images = [], warn } = surroundings;
  const chart = await openChart(source.chart, surroundings);
  const { defaults, mentions, hash, version } = await readContents(chart);
  const values = await openValues(source, chart, defaults, surroundings);
  const given = mergeValues(defaults, await values.with([]));
  // Values may be templates too.
  const uses = (pattern: RegExp) => mentions(pattern) || pattern.test(JSON.stringify(given));
  const [byChance, asksHistory] = [uses(RANDOM_FUNCTION), !onlyCommits(surroundings) && uses(ASKS_HISTORY)];
  const cluster = uses(ASKS_CLUSTER) ? surroundings.cluster : undefined;
  const { number, isUpgrade } = asksHistory ? await nextRevision(surroundings) : FIRST;
  const numbered = number > 1 && uses(/\.Release\.Revision\b/) ? await withRevision(chart, number) : chart;
  const { kubeVersion = source.kubeVersion, apiVersions = source.apiVersions } = surroundings.controllerValues ?? {};
  const templating = { release, namespace, signal, isUpgrade, kubeVersion, apiVersions, integers: values.integers };

  const renderings = new Map<string, ReturnType<typeof template>>();
  const renderWith = (these: Values, { offline = false, again = false } = {}) => {
    const key = contentHash([these, offline || !cluster, again && byChance]);
    const rendering =
      renderings.get(key) ?? template(numbered, these, { ...templating, cluster: offline ? undefined : cluster });
    renderings.set(key, rendering);
    return rendering;
  };
  const set = await setImages(images, given, async (assignments) => renderWith(await values.with(assignments)));
  checkImages(set, chart.shown, surroundings);
  const withImages = await values.with(set.assignments);
  const renderMore: Render = async (more) => renderWith(await values.with([...set.assignments, ...more]));
  const twice = once(() => Promise.all([false, true].map((again) => renderWith(withImages, { offline: true, again }))));
  const places = checksumPlaces(given, mentions(/\.Values\.podAnnotations\b/));

  let { manifests } = set;
  if (delivery === 'apply' && byChance && surroundings.cluster) {
    // Ship's own checksum is left out: once committed, it would make the same inputs look new.
    const own = assign(
      mergeValues(defaults, withImages),
      places.map((path) => ({ path, value: '' })),
    );
    const inputs = contentHash([hash(), own]);
    manifests = await keepLive(manifests, await twice(), {
      inputs,
      keepsPasswords: !uses(DERIVES),
      cluster: await surroundings.cluster(),
      namespace,
      signal,
    });
  }
  const checksumsFor = (settings: Setting[]) =>
    setChecksums(
      settings.filter(({ of }) => of === 'checksum'),
      places,
      manifests,
      renderMore,
    );

  const sealed: Rendered['sealed'] = {
    steady: async () => agreedOn(manifests, await twice()),
    async render(checksums) {
      const { assignments, unreached } = await checksumsFor(checksums);
      const names = someOf(unreached.map(({ manifest }) => nameOf(manifest.object)));
      if (names)
        warn?.(
          `${chart.shown} has no podAnnotations for ${names}, so a change of configuration alone does not restart it`,
        );
      const [final, rendered] = [
        await values.with([...set.assignments, ...assignments]),
        await renderMore(assignments),
      ];
      if (rendered.length !== manifests.length)
        throw new UsageError({
          reason: 'RenderFailed',
          message: 'The chart renders other objects once it has podAnnotations',
          remedy: 'Give its workloads a checksum/config annotation of their own.',
          file: chart.shown,
        });
      const inputs = byChance || asksHistory ? contentHash([hash(), final]) : undefined;
      return {
        objects: new Map(manifests.map((manifest, index) => [manifest, (rendered[index] ?? manifest).object])),
        installation: { chart: chart.path, version, values: final, flags: setFlags(final, values.integers), inputs },
      };
    },
  };

  return {
    manifests,
    files: [
      ...(chart.home
        ? ['templates', 'files', 'values.yaml'].map((name) => shownFrom(dir, `${chart.home}/${name}`))
        : []),
      ...values.paths,
    ],
    placed: new Set(set.placed.map(({ name }) => name)),
    hasOwnChecksum: (manifest) => hasOwnChecksum(manifest, places, given),
    sealed: delivery === 'apply' ? undefined : sealed,
    async asInGit() {
      // A chart may not render without what `set` gives it.
      const stored = renderWith(await values.inGit(set.assignments), { offline: true, again: true }).catch(() => []);
      return agreedOn(manifests, await Promise.all([renderWith(withImages, { offline: true }), stored]));
    },
    write: async (settings) => ({
      edits: await values.edit([...set.assignments, ...(await checksumsFor(settings)).assignments]),
      objects: new Map(),
    }),
  };
}

/** Where ship applies the objects itself and commits nothing, it can set in them what the values cannot. */
function checkImages(
  { refused, unpinned }: ImagesSet,
  file: string,
  { delivery = 'apply', toGit, warn }: Surroundings,
): void {
  if (delivery === 'apply' && !toGit) return;
  for (const [{ name }, why] of refused) {
    const remedy = `Give the image a value of its own in the chart, or name its value in ship.yaml, as in bump: { values: image.tag }.`;
    throw cannotEdit(file, `No value of the chart sets the image ${name} alone: ${why}`, remedy);
  }
  const names = someOf(unpinned.map(({ name }) => name));
  if (names && delivery !== 'apply')
    warn?.(`${file} has no place for the digest of ${names}, which goes by its tag alone`);
}

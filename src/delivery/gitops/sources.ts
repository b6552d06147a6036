import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { dirname, posix, resolve } from 'node:path';
import picomatch from 'picomatch';
import type { ManifestSource } from '../../config/project.js';
import { withoutLogins } from '../../git/logins.js';
import type { BranchLocation } from '../../git/repositories.js';
import { nameOf } from '../../kubernetes/objects/object.js';
import { layersOf } from '../../manifests/kustomize/kustomization.js';
import { kustomizationIn, packageAt, shownFrom } from '../../manifests/sources/find-files.js';
import type { Failure } from '../../system/errors.js';
import { holds } from '../../system/paths.js';
import { someOf } from '../../system/quantities.js';
import type { Bumped } from '../delivery.js';
import type { Application, GitSource } from './application.js';

/** The last parts of an address. Its host may be a mirror or an SSH alias. */
const tailOf = (url: string, parts: number) =>
  url
    .toLowerCase()
    .replace(/(\.git)?\/*$/, '')
    .split(/[/:]/)
    .filter((part) => part !== '_git')
    .slice(-parts)
    .join('/');

const isLocal = (url: string) => /^(file:|[./])/.test(url);

/** Those of the application's sources that follow ship's branch, or why there is none. Empty where that cannot be told. */
export async function findSources(
  app: Application,
  { url, branch, defaultBranch }: BranchLocation,
): Promise<GitSource[] | Failure> {
  const [name, { sources }] = [nameOf(app.ref), app];
  if (!sources) return [];
  const named = [2, 1].map((parts) => sources.filter((one) => tailOf(one.url, parts) === tailOf(url, parts)));
  // A folder of this machine may be served under any name.
  const served = isLocal(url) ? sources.filter((one) => !isLocal(one.url)) : [];
  const own = [...named, served].find(({ length }) => length > 0) ?? [];
  if (own.length === 0)
    return {
      reason: 'OtherRepository',
      message: `${name} reads ${someOf(sources.map((one) => withoutLogins(one.url))) || 'no Git repository'}, but ship would commit to ${url}`,
      remedy: 'Name the repository that it reads in git.repository, or another `application`.',
    };
  const head = own.some(({ revision }) => revision === 'HEAD') ? ((await defaultBranch()) ?? branch) : undefined;
  const followed = ({ revision }: GitSource) => (revision === 'HEAD' ? head : revision.replace(/^refs\/heads\//, ''));
  const following = own.filter((source) => followed(source) === branch);
  if (following.length > 0) return following;
  return {
    reason: 'OtherBranch',
    message: `${name} follows ${own.map(followed).join(', ')}, but ship would commit to ${branch}`,
    remedy: 'Deploy from the branch that it follows, or name that one in git.branch.',
  };
}

/** Why the application would not see the release's manifests, or an edit to them. `folder` leads from the root to `edits.dir`. */
export function findUnread(
  app: Application,
  sources: GitSource[],
  folder: string,
  { edits, manifests }: Bumped,
  named: ManifestSource[],
): Failure | undefined {
  if (sources.length === 0 || sources.some(({ path, files }) => path === undefined && !files)) return undefined;
  const dir = realpathSync(edits.dir);
  const root = resolve(dir, posix.relative(`/${folder}`, '/'));
  const entries = named.flatMap((source) => {
    if (source.source !== 'path') return [];
    const { kustomization, chart } = packageAt(resolve(dir, source.path));
    const files = manifests.flatMap(({ file }) => (file ? resolve(dir, file) : []));
    return (
      kustomization ??
      (chart ? resolve(chart, 'Chart.yaml') : files.filter((file) => holds(resolve(dir, source.path), file)))
    );
  });
  // A new file comes with the edit that lists it.
  const edited = edits.files.flatMap(({ path, before }) => (before === null ? [] : resolve(dir, path)));
  const readers = sources.map((source) => readerOf(source, root));
  for (const file of new Set([...edited, ...entries])) {
    const answers = readers.map((reads) => reads(file));
    if (answers.includes(true)) continue;
    const paths = sources.flatMap(({ path, files = [] }) => [...(path === undefined ? [] : [path]), ...files]);
    return {
      reason: 'OtherPath',
      object: nameOf(app.ref),
      message: `${nameOf(app.ref)} reads ${someOf(paths)}, and would not see ${shownFrom(root, file)}`,
      remedy:
        answers.find((answer) => typeof answer === 'string') ??
        'Name under `manifests` what it reads, or another `application`.',
    };
  }
  return undefined;
}

/** Whether the source reads a file, or how to make it. */
function readerOf({ path, files = [], skips }: GitSource, root: string): (file: string) => boolean | string {
  const top = resolve(root, `./${path}`);
  const isValues = (file: string) =>
    files.some((pattern) => picomatch.isMatch(shownFrom(root, file), posix.normalize(pattern)));
  if (path === undefined) return isValues;
  if (existsSync(resolve(top, 'Chart.yaml')) && !kustomizationIn(top))
    return (file) => holds(top, file) || isValues(file);
  // Flux also builds the kustomizations that it finds below a plain folder.
  const below =
    skips || !existsSync(top)
      ? []
      : readdirSync(top, { recursive: true, encoding: 'utf8' }).map((name) => resolve(top, name));
  const own = kustomizationIn(top);
  const kustomizations = own ? [own] : below.filter((file) => kustomizationIn(dirname(file)) === file);
  const layers = kustomizations.flatMap((file) => [...layersOf(file, root).files]);
  return (file) =>
    layers.some((layer) => holds(layer, file)) || (!own && holds(top, file) && (skips?.(shownFrom(top, file)) ?? true));
}

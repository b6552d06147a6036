import { posix } from 'node:path';
import picomatch from 'picomatch';
import { splitReference } from '../../image/image.js';
import { nameOf } from '../../kubernetes/objects/object.js';
import { assign, mergeValues, parsePath, readValues } from '../../manifests/chart/values.js';
import type { Rendering } from '../rendering.js';
import type { GitSource } from './application.js';
import type { ArgoApplication, ArgoSource } from './argocd-status.js';
import { kustomized } from './transform.js';

export const sourcesIn = ({ spec }: ArgoApplication): ArgoSource[] =>
  spec?.sources?.length ? spec.sources : [spec?.source ?? {}];

/** A values file is given from the chart's folder, from the root with `/`, or from another source with `$ref/`. */
export function gitSourcesOf(app: ArgoApplication): GitSource[] {
  const all = sourcesIn(app);
  const filesOf = (source: ArgoSource) =>
    all.flatMap((user) =>
      (user.helm?.valueFiles ?? []).flatMap((file) => {
        if (file.startsWith(`$${source.ref}/`)) return posix.normalize(file.slice(file.indexOf('/') + 1));
        return user === source && !/^\$|:\/\//.test(file) ? posix.resolve('/', source.path ?? '', file).slice(1) : [];
      }),
    );
  return all
    .filter(({ chart }) => !chart)
    .map((source) => {
      const { repoURL: url = '', targetRevision, path, plugin, directory: { recurse, include, exclude } = {} } = source;
      // Argo CD's patterns let * match a slash.
      const matches = (pattern: string, file: string) => picomatch.isMatch(file, pattern, { bash: true });
      const skips = (file: string) => {
        if (!recurse && file.includes('/')) return 'Set directory.recurse: true in its source.';
        const isLeftOut = (exclude && matches(exclude, file)) || (include && !matches(include, file));
        return isLeftOut ? 'Change directory.include or directory.exclude in its source.' : undefined;
      };
      const revision = targetRevision || 'HEAD';
      return plugin ? { url, revision } : { url, revision, path, files: filesOf(source), skips };
    });
}

/** With several sources, the options of the one that has any. */
export function renderingOf(app: ArgoApplication): Rendering {
  const only = <Options>(pick: (source: ArgoSource) => Options | undefined) => {
    const found = sourcesIn(app).flatMap((source) => pick(source) ?? []);
    return found.length === 1 ? found[0] : undefined;
  };
  const [helm = {}, kustomize] = [only((source) => source.helm), only((source) => source.kustomize)];
  const owner = nameOf(app);
  const parameters = (helm.parameters ?? []).map(({ name = '', value = '', forceString }) => ({
    path: parsePath(name),
    value: !forceString && /^(true|false|0|-?[1-9]\d{0,14})$/.test(value) ? JSON.parse(value) : value,
  }));
  const inline = assign(mergeValues(helm.valuesObject ?? readValues(helm.values ?? '', owner)), parameters);
  return {
    release: sourcesIn(app).find((source) => source.helm?.releaseName)?.helm?.releaseName ?? app.metadata.name,
    values: { owner, inline, kubeVersion: helm.kubeVersion, apiVersions: helm.apiVersions },
    transform: kustomize && ((manifests, call) => kustomized(manifests, fieldsOf(kustomize), call)),
  };
}

function fieldsOf(options: NonNullable<ArgoSource['kustomize']>) {
  const {
    namePrefix,
    nameSuffix,
    commonAnnotations,
    commonLabels,
    labelWithoutSelector,
    labelIncludeTemplates,
    patches,
  } = options;
  const labels = commonLabels && [
    { pairs: commonLabels, includeSelectors: !labelWithoutSelector, includeTemplates: labelIncludeTemplates },
  ];
  // As `kustomize edit set image` takes them: OLD=NEW:TAG, or NAME:TAG.
  const images = options.images?.map((text) => {
    const [old = '', next = old] = text.split('=');
    const { repository: newName, tag: newTag, digest } = splitReference(next);
    return { name: splitReference(old).repository, newName, newTag, digest };
  });
  const replicas = options.replicas?.map(({ name, count }) => ({ name, count: Number(count) }));
  return { namePrefix, nameSuffix, commonAnnotations, labels, images, replicas, patches };
}

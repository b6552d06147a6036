import pLimit from 'p-limit';
import type { ImageConfig } from '../config/project.js';
import { type Image, referenceOf } from '../image/image.js';
import { locateOwn } from '../image/lookup.js';
import { parseReference } from '../image/registry/address.js';
import type { KubeObject } from '../kubernetes/objects/object.js';
import { nameOf } from '../kubernetes/objects/object.js';
import { redactCredentials } from '../lint/rules/credentials.js';
import { bump } from '../manifests/bump.js';
import { bumpInput } from '../manifests/input.js';
import { toJson, toYaml, withoutSecrets } from '../manifests/print.js';
import { readSecrets } from '../manifests/supplied-secrets.js';
import type { Setting } from '../operations/clients.js';
import { Clients } from '../operations/clients.js';
import { canonicalJson } from '../system/data.js';
import { failureOf, UsageError, usage } from '../system/errors.js';
import { someOf } from '../system/quantities.js';
import type { ReadContext } from '../tasks/context.js';
import type { Flags } from './flags.js';
import { printWarnings } from './output.js';
import { loadAll } from './setting.js';

const REGISTRY_TIMEOUT_MS = 5000;

export async function renderCommand(
  [environment]: string[],
  flags: Flags & { showSecrets?: boolean },
): Promise<number> {
  const settings = await loadAll(environment, flags);
  const clusters = [...new Set(settings.map(({ project }) => project.environment.cluster))];
  if (clusters.length > 1)
    throw usage('the output is for one cluster, and there are several', `Choose one, as with --cluster ${clusters[0]}`);
  const exact = (await pLimit(16).map(settings, (setting) => objectsOf(setting, flags.showSecrets))).flat();
  redactCredentials(exact);
  const objects = flags.showSecrets ? exact : exact.map(withoutSecrets);
  const masked = objects.filter((object, index) => canonicalJson(object) !== canonicalJson(exact[index]));
  if (masked.length > 0)
    warn(`secret values are masked in ${someOf(masked.map(nameOf))}: do not apply this output, or pass --show-secrets`);
  process.stdout.write(
    flags.output === 'json' ? toJson({ apiVersion: 'v1', kind: 'List', items: objects }) : toYaml(objects),
  );
  return 0;
}

const warn = (text: string) => printWarnings([text]);

async function objectsOf(setting: Setting, showSecrets = false): Promise<KubeObject[]> {
  const { project } = setting;
  const clients = new Clients(setting, { intent: { action: 'inspect' }, access: new Set(), warn });
  const context = clients.read({ signal: new AbortController().signal, warn, progress() {}, log() {} });
  try {
    const [images, checkout, namespace] = await Promise.all([
      Promise.all(project.images.map((config) => imageOf(config, context))),
      project.environment.git?.repository ? context.branch().then((branch) => branch?.checkout(context)) : undefined,
      context.namespace().catch((error: unknown) => (error instanceof UsageError ? 'default' : Promise.reject(error))),
    ]);
    const { manifests } = await bump({
      ...bumpInput(project, images, context),
      ...{ dir: checkout?.dir ?? project.dir, namespace },
      // Output that shows the values is meant to be applied, so it needs them all.
      secrets: await readSecrets(project, {
        namespace,
        ...(showSecrets ? { runs: true } : { runs: false, lacking: warn }),
      }),
      toGit: false,
      firstChecksum: async () => true,
    });
    return manifests.map(({ object }) => object);
  } finally {
    clients.close();
  }
}

/** An image that is not built, or whose registry cannot be asked, goes by its tag. */
async function imageOf(config: ImageConfig, context: ReadContext): Promise<Image> {
  const { name } = config;
  const given = context.options.images[name];
  if (!given) return (await locateOwn(config, context, (tag) => digestOf(config.repository, tag, context))).image;
  const { version: _version, ...image } = parseReference(given);
  const digest = image.digest ?? (image.tag && (await digestOf(image.repository, image.tag, context)));
  return { name, ...image, digest };
}

async function digestOf(repository: string, tag: string, context: ReadContext): Promise<string | undefined> {
  const signal = AbortSignal.timeout(REGISTRY_TIMEOUT_MS);
  try {
    return (await context.registries.repository(repository).find(tag, { signal }))?.descriptor.digest;
  } catch (error) {
    const cause = signal.aborted ? 'its registry did not answer' : failureOf(error).message;
    context.warn(`${referenceOf({ repository, tag })} is shown without a digest: ${cause}`);
    return undefined;
  }
}

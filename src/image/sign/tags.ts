// cosign 2's format, in which admission controllers look by default: the layers of the tags sha256-….sig and .att.
import { type KeyObject, sign } from 'node:crypto';
import { groupBy, jsonObject, valueAt } from '../../system/data.js';
import type { Call } from '../../system/logger.js';
import { type Content, type Descriptor, jsonContent, OCI } from '../registry/formats.js';
import type { Repository } from '../registry/repository.js';
import type { RepositoryReader } from '../registry/repository-reader.js';
import { isSigned, provenPredicate, SIGNATURE, type Statement, signedEnvelope } from './bundle.js';

const ANNOTATION = 'dev.cosignproject.cosign/signature';

const tagOf = (digest: string, predicateType: string) =>
  `${digest.replace(':', '-')}.${predicateType === SIGNATURE ? 'sig' : 'att'}`;

async function layersOf(repository: RepositoryReader, tag: string, call: Call): Promise<Descriptor[]> {
  const content = (await repository.find(tag, call))?.content;
  return content && 'layers' in content ? content.layers : [];
}

/** The predicate types that one of `keys` has signed of `digest`, in the tags where the `wanted` ones belong. */
export async function findTagged(
  repository: RepositoryReader,
  digest: string,
  wanted: string[],
  keys: KeyObject[],
  call: Call,
) {
  const prove = async (layer: Descriptor) => {
    const payload = await repository.document(layer, call);
    const about = valueAt(jsonObject(payload), ['critical', 'image', 'docker-manifest-digest']);
    if (about === undefined) return provenPredicate(payload, digest, keys);
    return about === digest && isSigned(payload, String(layer.annotations?.[ANNOTATION]), keys) ? SIGNATURE : undefined;
  };
  const tags = [...new Set(wanted.map((type) => tagOf(digest, type)))];
  const layers = await Promise.all(tags.map((tag) => layersOf(repository, tag, call)));
  return Promise.all(layers.flat().map(prove));
}

/** Adds to each tag in one write, keeping what others have signed. */
export async function addTagged(repository: Repository, statements: Statement[], key: KeyObject, call: Call) {
  const tags = groupBy(statements, ({ digest, predicateType }) => tagOf(digest, predicateType));
  const push = async (statement: Statement): Promise<Descriptor> => {
    const { content, annotations } = layerOf(statement, key);
    await repository.putDocument(content, call);
    return { ...content.descriptor, annotations };
  };
  // No reader looks into it.
  const config = jsonContent(OCI.config, {
    architecture: '',
    os: '',
    config: {},
    rootfs: { type: 'layers', diff_ids: [] },
  });
  const writes = [...tags].map(async ([tag, own]) => {
    const [present, added] = await Promise.all([
      layersOf(repository, tag, call),
      Promise.all(own.map(push)),
      repository.putBlob(config, call),
    ]);
    await repository.putManifest({ config: config.descriptor, layers: [...present, ...added] }, tag, call);
  });
  await Promise.all(writes);
}

function layerOf(statement: Statement, key: KeyObject): { content: Content; annotations: Record<string, string> } {
  const { repository, digest, predicateType } = statement;
  if (predicateType !== SIGNATURE) {
    const content = jsonContent('application/vnd.dsse.envelope.v1+json', signedEnvelope(statement, key));
    return { content, annotations: { [ANNOTATION]: '', predicateType } };
  }
  const critical = {
    identity: { 'docker-reference': repository },
    image: { 'docker-manifest-digest': digest },
    type: 'cosign container image signature',
  };
  const claim = { critical, optional: null };
  const signature = sign('sha256', Buffer.from(JSON.stringify(claim)), key).toString('base64');
  const content = jsonContent('application/vnd.dev.cosign.simplesigning.v1+json', claim);
  return { content, annotations: { [ANNOTATION]: signature } };
}

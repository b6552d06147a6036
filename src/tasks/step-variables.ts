import { referenceOf } from '../image/image.js';
import type { ReadContext } from './context.js';
import type { Values } from './values.js';

export type ReleaseFacts = Partial<Pick<Values, 'source' | 'images' | 'commit' | 'urls'>>;
export const RELEASE_FACTS: (keyof ReleaseFacts)[] = ['source', 'images', 'commit', 'urls'];

/** The variables that a user's command or Job is given. */
export async function stepEnvironment(facts: ReleaseFacts, context: ReadContext): Promise<Record<string, string>> {
  const { environment } = context.project;
  const { images = [], urls = [] } = facts;
  const variables = {
    SHIP_ENVIRONMENT: environment.name,
    SHIP_RELEASE: environment.release,
    // A pipeline that only builds needs no kubeconfig.
    SHIP_NAMESPACE: await context.namespace().catch(() => undefined),
    SHIP_CONTEXT: environment.context,
    SHIP_COMMIT: facts.source?.commit,
    SHIP_BUMP_COMMIT: facts.commit,
    SHIP_IMAGE: images[0] && referenceOf(images[0]),
    SHIP_IMAGES: images.map(referenceOf).join(' '),
    ...Object.fromEntries(
      images.map((image) => [`SHIP_IMAGE_${image.name.toUpperCase().replace(/\W/g, '_')}`, referenceOf(image)]),
    ),
    SHIP_URL: urls[0],
  };
  return Object.fromEntries(Object.entries(variables).filter((entry): entry is [string, string] => Boolean(entry[1])));
}

/** What a registry asks of a client that is not logged in. */
export type Challenge = { scheme: 'basic' } | { scheme: 'bearer'; realm: string; service?: string };

/** Reads a `WWW-Authenticate` header, which may offer several schemes. Tokens are preferred. */
export function parseChallenge(header = ''): Challenge | undefined {
  const offers = new Map<string, Map<string, string>>();
  let parameters = new Map<string, string>();
  for (const [, name = '', quoted, bare] of header.matchAll(/([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/g)) {
    const value = quoted?.replace(/\\(.)/g, '$1') ?? bare;
    if (value === undefined) {
      parameters = new Map();
      offers.set(name.toLowerCase(), parameters);
    } else parameters.set(name.toLowerCase(), value);
  }
  const bearer = offers.get('bearer');
  const realm = bearer?.get('realm');
  if (realm) return { scheme: 'bearer', realm, service: bearer?.get('service') };
  return offers.has('basic') ? { scheme: 'basic' } : undefined;
}

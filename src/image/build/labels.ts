export const SOURCE_LABEL = 'org.opencontainers.image.source';
const REVISION_LABEL = 'org.opencontainers.image.revision';

export function labelsOf({ commit, sourceUrl }: { commit: string; sourceUrl?: string }): Record<string, string> {
  return { [REVISION_LABEL]: commit, ...(sourceUrl && { [SOURCE_LABEL]: sourceUrl }) };
}

/** A remote's web address: the same for a clone by SSH and one by HTTPS. Undefined for a remote on this machine. */
export function webAddress(remote = ''): string | undefined {
  const asUrl = remote.includes('://') ? remote : remote.replace(/^([^/:\\]{2,}):\/?/, 'ssh://$1/');
  const url = URL.canParse(asUrl) ? new URL(asUrl) : undefined;
  if (!url?.hostname || url.protocol === 'file:') return undefined;
  const origin = url.protocol.startsWith('http') ? url.origin : `https://${url.hostname.toLowerCase()}`;
  return origin + url.pathname.replace(/(\.git)?\/*$/, '');
}

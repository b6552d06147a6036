import { type KubeObject, typeOf } from '../kubernetes/objects/object.js';
import { recordsAt } from '../kubernetes/objects/status.js';
import { valueAt } from '../system/data.js';

/** The addresses that the release's Ingresses and HTTPRoutes answer at. */
export function urlsOf(objects: KubeObject[]): string[] {
  const gateways = objects.filter((object) => typeOf(object) === 'Gateway.gateway.networking.k8s.io');
  const urls = objects.flatMap((object) => {
    if (typeOf(object) === 'Ingress.networking.k8s.io') return ingressUrls(object);
    return typeOf(object) === 'HTTPRoute.gateway.networking.k8s.io' ? routeUrls(object, gateways) : [];
  });
  return [...new Set(urls)];
}

function ingressUrls(ingress: KubeObject): string[] {
  const secured = recordsAt(ingress, 'spec', 'tls').flatMap(({ hosts }) => (Array.isArray(hosts) ? hosts : ['*']));
  const [address] = recordsAt(ingress, 'status', 'loadBalancer', 'ingress');
  const rules = recordsAt(ingress, 'spec', 'rules');
  return (rules.length > 0 ? rules : [{}]).flatMap((rule: Record<string, unknown>) => {
    const host = rule.host ?? address?.hostname ?? address?.ip;
    if (!isHost(host)) return [];
    const tls = [host, '*', host.replace(/^[^.]+/, '*')].some((name) => secured.includes(name));
    const paths = recordsAt(rule, 'http', 'paths').map(({ path }) => path);
    return [urlOf(tls ? 'https' : 'http', host, paths)];
  });
}

function routeUrls(route: KubeObject, gateways: KubeObject[]): string[] {
  const listeners = recordsAt(route, 'spec', 'parentRefs').flatMap((parent) => {
    const { name, namespace = route.metadata.namespace, sectionName } = parent;
    const gateway = gateways.find(({ metadata }) => metadata.name === name && metadata.namespace === namespace);
    return recordsAt(gateway, 'spec', 'listeners').filter((listener) => !sectionName || listener.name === sectionName);
  });
  // A Gateway outside the release is taken to speak HTTPS.
  const listener = listeners.find(({ protocol }) => protocol === 'HTTPS') ?? listeners[0];
  const [scheme, usual] = listener?.protocol === 'HTTP' ? ['http', 80] : ['https', 443];
  const port = typeof listener?.port === 'number' && listener.port !== usual ? `:${listener.port}` : '';
  const named = valueAt(route, ['spec', 'hostnames']);
  const matches = recordsAt(route, 'spec', 'rules').flatMap((rule) =>
    rule.matches ? recordsAt(rule, 'matches') : [{}],
  );
  const paths = matches.map((match) => valueAt(match, ['path', 'value']));
  return (Array.isArray(named) ? named : [listener?.hostname])
    .filter(isHost)
    .map((host) => urlOf(scheme, host, paths, port));
}

/** Wildcards name no one address. */
function isHost(host: unknown): host is string {
  return typeof host === 'string' && /^[\w.:-]+$/.test(host);
}

/** With the shortest of the paths that is not a pattern. */
function urlOf(scheme: string, host: string, paths: unknown[], port = ''): string {
  const [path = ''] = paths
    .map((path) => String(path ?? '/'))
    .filter((path) => /^\/[\w./~-]*$/.test(path))
    .sort((a, b) => a.length - b.length);
  return `${scheme}://${host.includes(':') ? `[${host}]` : host}${port}${path === '/' ? '' : path}`;
}

import type { Tree } from './tree.js';

const MOST_SOURCES = 200;

/** The surest first. */
const PORTS = [
  /\bPORT\b["'\])]*\s*(?:\|\||\?\?|,|\bor\b|\?)\s*["']?:?(\d{2,5})\b/g,
  /\.listen\(\s*(?:\{[^}]*?port:\s*)?(\d{2,5})\b/g,
  /(?:Listen\w*\((?:"tcp",\s*)?|\.(?:Run|Start)\(|\bAddr:\s*)"[\d.]*:(\d{2,5})"/g,
  /Server\(\s*\(\s*["'][\d.]*["'],\s*(\d{2,5})\b/g,
  /\bport\s*:?=\s*["']?:?(\d{2,5})\b/gi,
];
/** Those of databases, brokers and mail, which a service connects to. */
const OTHERS = ['25', '465', '587', '1433', '3306', '5432', '5672', '6379', '9092', '11211', '27017'];

const HEALTH = ['readyz', 'ready', 'healthz', 'health', 'health[-_]?check'];
/** Not just any: /orders/ready is no probe. */
const PREFIX = '(/(api|v\\d+|internal|actuator|health|status|-|_))*';

/** The port and the health path, as far as the Dockerfile and the source show them. */
export function findEndpoints(tree: Tree, dockerfile = 'Dockerfile'): { port?: string; health?: string } {
  const sources = tree.named(/(?<![._](test|spec)|\.config)\.([cm]?[jt]s|go|py|rb|rs|java)$/).slice(0, MOST_SOURCES);
  const text = sources.map((file) => tree.read(file)).join('\n');
  const built = tree.read(dockerfile);
  const declared = /^EXPOSE +(\d{2,5})\b/im.exec(built) ?? /^(?:ENV|ARG) .*\bPORT[= ]"?(\d{2,5})\b/m.exec(built);
  const inCode = PORTS.flatMap((pattern) => [...text.matchAll(pattern)].map(([, port = '']) => port));
  return {
    port: declared?.[1] ?? inCode.find((port) => !OTHERS.includes(port) && Number(port) < 65_536),
    health: findHealth(text),
  };
}

/** A route may have a prefix, and Django's have no leading slash. */
function findHealth(text: string): string | undefined {
  const routes = [...text.matchAll(/["'`](?:GET )?(\/[\w/-]+)["'`]|\b(?:re_)?path\(\s*r?["']\^?([\w/-]+)\$?["']/g)]
    .map(([, route, django]) => route ?? `/${django}`)
    .sort((a, b) => a.length - b.length);
  return HEALTH.flatMap((name) => routes.filter((route) => new RegExp(`^${PREFIX}/${name}/?$`).test(route)))[0];
}

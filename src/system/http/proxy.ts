import { BlockList, isIP } from 'node:net';
import { UsageError } from '../errors.js';
import { addSecret } from '../redact.js';

/** Without the brackets of an IPv6 address. */
export function hostnameOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

export function portOf(url: URL): number {
  return Number(url.port) || (url.protocol === 'https:' ? 443 : 80);
}

export function isLoopback(url: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname);
}

/** The proxy that the environment names for `url`, by the rules of kubectl and docker. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv = process.env): URL | undefined {
  const variable = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const read = (name: string) => env[name] || env[name.toLowerCase()] || '';
  const exemptions = read('NO_PROXY').match(/[^\s,]+/g) ?? [];
  if (!read(variable) || isLoopback(url) || exemptions.some((entry) => exempts(entry.toLowerCase(), url)))
    return undefined;
  return parseProxy(read(variable), variable);
}

export function parseProxy(text: string, source: string): URL {
  const address = text.includes('://') ? text : `http://${text}`;
  const proxy = URL.canParse(address) ? new URL(address) : undefined;
  addSecret(proxy?.password);
  if (proxy?.protocol === 'http:' || proxy?.protocol === 'https:') return proxy;
  throw new UsageError({
    reason: 'InvalidProxy',
    message: `${source} is not the address of an HTTP or HTTPS proxy`,
    remedy: 'Write it as http://proxy.example.com:3128. SOCKS proxies are not supported.',
  });
}

function exempts(entry: string, url: URL): boolean {
  if (entry === '*') return true;
  const host = hostnameOf(url);
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return inNetwork(host, network, Number(bits));
  if (isIP(entry)) return entry === host;
  const [, name = '', port] = /^\*?(.*?)(?::(\d+))?$/.exec(entry) ?? [];
  if (port && Number(port) !== portOf(url)) return false;
  return url.hostname === name || url.hostname.endsWith(name.startsWith('.') ? name : `.${name}`);
}

function inNetwork(host: string, network: string, bits: number): boolean {
  const version = isIP(network);
  if (!version || version !== isIP(host) || bits > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const addresses = new BlockList();
  addresses.addSubnet(network, bits, family);
  return addresses.check(host, family);
}

import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { errorCode, UsageError } from '../../system/errors.js';

const text = z.string().optional();
const flag = z.boolean().optional();
const named = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.array(z.object({ name: z.string(), ...shape })).default([]);

const clusterSchema = z.object({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': flag,
  'tls-server-name': text,
  'proxy-url': text,
  'disable-compression': flag,
  extensions: named({ extension: z.unknown().optional() }),
});

const execSchema = z.object({
  apiVersion: z.string(),
  command: z.string(),
  args: z.array(z.string()).default([]),
  env: named({ value: z.string().default('') }),
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: text,
});

const userSchema = z.object({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  as: text,
  'as-uid': text,
  'as-groups': z.array(z.string()).optional(),
  'as-user-extra': z.record(z.string(), z.array(z.string())).optional(),
  exec: execSchema.optional(),
  'auth-provider': z.object({ name: z.string(), config: z.record(z.string(), z.string()).default({}) }).optional(),
});

const fileSchema = z.object({
  'current-context': text,
  clusters: named({ cluster: clusterSchema.prefault({}) }),
  users: named({ user: userSchema.prefault({}) }),
  contexts: named({ context: z.object({ cluster: text, user: text, namespace: text }).prefault({}) }),
});

/** An entry remembers its file, since its paths are relative to that. */
type From<Entry> = Entry & { file: string };
export type ClusterEntry = From<z.infer<typeof clusterSchema>>;
export type UserEntry = From<z.infer<typeof userSchema>>;
export type ExecEntry = z.infer<typeof execSchema>;

export type Kubeconfig = {
  current?: string;
  clusters: Map<string, ClusterEntry>;
  users: Map<string, UserEntry>;
  contexts: Map<string, From<{ cluster?: string; user?: string; namespace?: string }>>;
};

export function invalidKubeconfig(file: string, message: string, remedy = 'Fix the kubeconfig.', line?: number) {
  return new UsageError({ reason: 'InvalidKubeconfig', message, remedy, file, line });
}

/** The first file to name a context, cluster or user wins, whole; so does the first current context. */
export function mergeKubeconfigs(files: { file: string; source: string }[]): Kubeconfig {
  const merged: Kubeconfig = { clusters: new Map(), users: new Map(), contexts: new Map() };
  for (const { file, source } of files.toReversed()) {
    const config = parse(file, source);
    merged.current = config['current-context'] || merged.current;
    for (const { name, cluster } of config.clusters) merged.clusters.set(name, { ...cluster, file });
    for (const { name, user } of config.users) merged.users.set(name, { ...user, file });
    for (const { name, context } of config.contexts) merged.contexts.set(name, { ...context, file });
  }
  return merged;
}

/** Undefined where the file does not exist. */
export function readIfPresent(file: string): string | undefined {
  try {
    return legacyHookDecode(readFileSync(file));
  } catch (error) {
    const code = errorCode(error);
    if (code === 'ENOENT' || code === 'ENOTDIR' || code === 'ENAMETOOLONG') return undefined;
    throw invalidKubeconfig(file, `${file} cannot be read (${code})`, 'Check that it is a file that you may read.');
  }
}

/** The contents of a file that an entry names. */
export function readBeside({ file }: { file: string }, path: string): string {
  const found = readIfPresent(resolve(dirname(file), path));
  if (found !== undefined) return found;
  const shown = path.includes('\n') ? 'a certificate or key in place of a path' : `${path}, which does not exist`;
  throw invalidKubeconfig(
    file,
    `The kubeconfig names ${shown}`,
    'Give a path, relative to the kubeconfig or absolute.',
  );
}

/** A certificate or key, given in base64 or else by its path. */
export function pemOf(entry: { file: string }, data: string | undefined, path: string | undefined): string | undefined {
  if (data) return Buffer.from(data, 'base64').toString();
  return path ? readBeside(entry, path) : undefined;
}

function parse(file: string, source: string): z.infer<typeof fileSchema> {
  const lineAt = (offset: number) => source.slice(0, offset).split('\n').length;
  const document = parseDocument(source, { version: '1.1', uniqueKeys: false, logLevel: 'error' });
  // The parser's own message is not used: it quotes the line, which may hold a token.
  const notYaml = (line?: number) => invalidKubeconfig(file, 'The kubeconfig is not valid YAML', undefined, line);
  const broken = document.errors.find(({ code }) => code !== 'MULTIPLE_DOCS');
  if (broken) throw notYaml(lineAt(broken.pos[0]));
  let plain: unknown;
  try {
    // kubectl writes `args: null` and the like for what is absent.
    plain = JSON.parse(JSON.stringify(document.toJS(), (_key, value) => value ?? undefined) ?? '{}');
  } catch {
    throw notYaml();
  }
  const result = fileSchema.safeParse(plain);
  if (result.success) return result.data;
  const { path = [], message = '' } = result.error.issues[0] ?? {};
  if (path.length === 0)
    throw invalidKubeconfig(file, 'The file is not a kubeconfig', 'If it is in base64, decode it first.');
  const offset = (document.getIn(path, true) as { range?: number[] } | undefined)?.range?.[0];
  const line = offset === undefined ? undefined : lineAt(offset);
  throw invalidKubeconfig(file, `The kubeconfig is wrong at ${path.join('.')}: ${message}`, undefined, line);
}

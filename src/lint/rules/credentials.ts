import { Field } from '../../kubernetes/objects/field.js';
import { type KubeObject, typeOf } from '../../kubernetes/objects/object.js';
import { podTemplatePath } from '../../kubernetes/objects/pods.js';
import { addSecret } from '../../system/redact.js';

/** `name` is the ConfigMap's key or the variable's name. `values` are the secret parts of its text. */
export type Credential = { at: Field; name: string; values: string[] };

const WORDS =
  'password|passwd|passphrase|secret|token|(?:api|access|private|secret|signing|encryption|license)[-_.]?key|[-_.](?:pass|pwd)';
const SECRET_NAME = new RegExp(`(?:${WORDS})$`, 'i');
// These hold the name of a Kubernetes Secret.
const NAMES_A_SECRET = /(tls|certs?|pull|existing|k8s|kubernetes)[-_.]?secret$/i;
// In a file or a connection string. A repetition that can fail is bounded, so that the search stays linear.
const ASSIGNMENT = new RegExp(
  String.raw`(?:${WORDS})["']?[ \t]{0,40}[:=][ \t]{0,40}(?:"([^"\n]{1,4096})"|'([^'\n]{1,4096})'|([^\s"';&,]+))`,
  'gi',
);
const LOGIN = /:\/\/[^\s/@:]{0,256}:([^\s/@]{1,256})@/g;
const TOKEN =
  /\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}\b|(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_live_|sk-ant-|sk-proj-)[\w-]{16,255})/g;
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s{0,80}([\w+/=\s\\]{16,16384})/g;
// A switch, a path, an address, or a reference to where the secret really is.
const NO_SECRET =
  /^(true|false|yes|no|on|off|none|null|nil|enabled|disabled|required|optional|[01|>*-]+)$|^(\.{0,2}\/|\$[({]|\$(\d|[a-z_]+)$|[<{[]|%[({s]|\w+:\/\/|vault:|arn:|ref\+|ENC[[(]|projects\/)/i;

/** The credentials in a ConfigMap, or in the literal `env` values of a workload. */
export function credentialsIn(object: KubeObject): Credential[] {
  return settingsOf(object).flatMap(({ at, name }) => {
    const values = at.text ? secretsIn(name, at.text) : [];
    return values.length > 0 ? { at, name, values } : [];
  });
}

/** Keeps them out of all later output, diffs included. */
export function redactCredentials(objects: readonly KubeObject[]): void {
  for (const { values } of objects.flatMap(credentialsIn)) for (const value of values) addSecret(value);
}

function settingsOf(object: KubeObject): Omit<Credential, 'values'>[] {
  const root = Field.of(object);
  if (typeOf(object) === 'ConfigMap') return root.at('data').members.map((at) => ({ at, name: String(at.key) }));
  const template = podTemplatePath(object);
  return (template ? ['initContainers', 'containers'] : [])
    .flatMap((list) => root.at(...(template ?? []), 'spec', list).items)
    .flatMap((container) => container.at('env').items)
    .map((variable) => ({ at: variable.at('value'), name: variable.at('name').text ?? '' }));
}

function secretsIn(name: string, text: string): string[] {
  const isPlausible = (label: string, value: string) =>
    !NO_SECRET.test(value) && !NAMES_A_SECRET.test(label) && (/pass|pwd/i.test(label) || !/^\d{1,6}\w?$/.test(value));
  const whole = text.trim();
  if (whole && SECRET_NAME.test(name) && isPlausible(name, whole)) return [whole];
  const assigned = [...text.matchAll(ASSIGNMENT)].flatMap(({ 0: match, 1: double, 2: single, 3: bare, index }) => {
    const value = double ?? single ?? bare ?? '';
    const label = text.slice(Math.max(0, index - 12), index) + match.replace(/["']?[ \t]*[:=].*/s, '');
    const after = text.slice(index + match.length, index + match.length + 40);
    // Unquoted, a call or an index is code, and a word before others is prose.
    const isValue = !bare || (!/^[a-z_.]+[([]|^`/i.test(bare) && /^[ \t]*([;&,#"'\r\n]|\w+=|--|$)/.test(after));
    return isValue && isPlausible(label, value) ? value : [];
  });
  return [
    ...assigned,
    ...[...text.matchAll(LOGIN)].flatMap(([, password = '']) => (NO_SECRET.test(password) ? [] : password)),
    ...[...text.matchAll(TOKEN)].map(([token]) => token),
    ...[...text.matchAll(PRIVATE_KEY)].map(([, body = '']) => body),
  ];
}

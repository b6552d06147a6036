import { isRecord, recordsIn, valueAt } from '../../system/data.js';
import { redact } from '../../system/redact.js';
import { ApiError } from '../cluster.js';
import { MISSHAPEN, TOO_LARGE, WEBHOOK_DENIED, WEBHOOK_DOWN } from './retry-policy.js';

/** What a request was about. `secret`: the server had a Secret's values in hand, and may quote them. */
export type Subject = { action: string; object?: string; secret?: boolean };

type Cause = ApiError['causes'][number];
/** The server's `Status` object, as far as it is one. */
export type Status = { code: number; message: string; reason?: string; causes: Cause[] };

const FORBIDDEN = /User "(.*?)" cannot (\w+) resource "([^"]+)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?/;
const NO_NAMESPACE = /^namespaces "([a-z0-9-]+)" not found$/;
const IMMUTABLE = /field is immutable|updates to statefulset spec for fields other than|may not change once set/;
const POLICY = /ValidatingAdmissionPolicy '([^']+)'/;
const QUOTA = /exceeded quota: ([a-z0-9.-]+)/;
const LONGEST_MESSAGE = 2000;

export function statusOf(code: number, body: unknown): Status {
  const text = (value: unknown) => (typeof value === 'string' && value ? value : undefined);
  if (!isRecord(body)) {
    const page = redact(String(body ?? '')).replace(/<[^>]*>|\s+/g, ' ');
    return { code, message: page.trim().slice(0, 200), causes: [] };
  }
  return {
    code,
    message: text(body.message) ?? '',
    reason: text(body.reason)?.match(/^[A-Z][A-Za-z]*$/)?.[0],
    causes: recordsIn(valueAt(body, ['details', 'causes'])),
  };
}

/** Turns the server's answer into what a user can act on. */
export function refusal(status: Status, subject: Subject): ApiError {
  // A webhook may put anything into any part of a cause.
  const trusted = WEBHOOK_DENIED.test(status.message) ? [] : status.causes;
  const causes = subject.secret ? trusted.map(withoutValue) : status.causes;
  const { reason, remedy, said } = classify(status);
  const detail = said ?? (subject.secret ? secretSummary(status, causes) : shortened(status.message));
  const message = `Cannot ${subject.action}: ${detail || `the server answered ${status.code}`}`;
  return new ApiError({ reason, object: subject.object, message, remedy }, status.code, causes);
}

function classify({ code, message, reason }: Status): { reason: string; remedy: string; said?: string } {
  const denier = WEBHOOK_DENIED.exec(message) ?? POLICY.exec(message);
  if (denier) return { reason: 'AdmissionDenied', remedy: `Change the object so that "${denier[1]}" accepts it.` };
  const webhook = WEBHOOK_DOWN.exec(message);
  if (webhook)
    return { reason: 'WebhookFailed', remedy: `Ask the cluster's operators to fix the webhook "${webhook[1]}".` };
  if (code === 401)
    return {
      reason: 'Unauthorized',
      said: 'the cluster does not accept the credentials',
      remedy: "Log in to the cluster again, or renew the kubeconfig's token or certificate.",
    };
  const [, user, verb, resource, group, namespace] = (code === 403 && FORBIDDEN.exec(message)) || [];
  if (verb) {
    const what = `${resource}${group ? ` (API group ${group})` : ''}`;
    return {
      reason: 'Forbidden',
      said: `${user} may not ${verb} ${what} ${namespace ? `in namespace ${namespace}` : 'across the cluster'}`,
      remedy: `Grant "${verb}" on ${what} in a ${namespace ? 'Role' : 'ClusterRole'} bound to that user.`,
    };
  }
  const missing = code === 404 && NO_NAMESPACE.exec(message);
  if (missing)
    return {
      reason: 'NamespaceMissing',
      said: `namespace ${missing[1]} does not exist`,
      remedy: 'Create the namespace first.',
    };
  if (code === 413 || TOO_LARGE.test(message))
    return { reason: 'RequestEntityTooLarge', remedy: 'Split the object: the cluster stores about 1 MiB in each.' };
  if (code === 422 && IMMUTABLE.test(message))
    return {
      reason: 'Invalid',
      remedy:
        'That field cannot change. Put it back or rename the object. Where it holds no data, the annotation ship/replace: "true" has it deleted and made again.',
    };
  if (code === 400 || code === 422 || MISSHAPEN.test(message))
    return { reason: code === 400 ? 'BadRequest' : 'Invalid', remedy: 'Fix the field that the message names.' };
  if (QUOTA.test(message)) return { reason: 'Forbidden', remedy: "Ask for less, or raise the namespace's quota." };
  const [fallback, remedy] = BY_CODE[code] ?? ['ServerError', "Check the API server's health, then run again."];
  return { reason: reason ?? fallback, remedy };
}

const BY_CODE: Record<number, [reason: string, remedy: string]> = {
  403: ['Forbidden', "Change what the message names, or ask the cluster's operators."],
  404: ['NotFound', 'Check the name, the namespace and the context.'],
  405: ['MethodNotAllowed', 'Check the kind: the cluster does not allow this for it.'],
  409: ['Conflict', 'Something else changed or owns the object. Look at it, then run again.'],
  410: ['Expired', 'Run again.'],
  429: ['TooManyRequests', 'The API server is overloaded. Run again later.'],
};

/** Built from names alone. Masking known values would miss those that the server cut, escaped or decoded. */
function secretSummary({ code, message, reason }: Status, causes: Cause[]): string {
  const known = [
    WEBHOOK_DENIED,
    WEBHOOK_DOWN,
    POLICY,
    QUOTA,
    /illegal base64 data/,
    /expected string/,
    /field not declared in schema/,
  ];
  const parts = [
    ...known.flatMap((pattern) => pattern.exec(message)?.[0] ?? []),
    ...causes.flatMap(({ field, message }) => (field ? `${field}: ${message}` : [])),
  ];
  const summary = parts.join('; ') || reason || `the server answered ${code}`;
  return `${summary} (the server's own words are withheld, as they may quote the Secret)`;
}

function withoutValue({ reason, field, message = '' }: Cause): Cause {
  const safe = reason === 'FieldManagerConflict' ? message : IMMUTABLE.exec(message)?.[0];
  // What is no valid key may be a key run together with its value.
  const named = field?.replace(/\[.*[^\w./-].*\]$/s, '[a key that is not valid]');
  return { reason, field: named, message: safe ?? reason?.replace(/^FieldValue/, '') ?? 'Invalid' };
}

/** The server prints a whole pod template before it says what is wrong with it, so the end is kept too. */
function shortened(said: string): string {
  const message = redact(said);
  if (message.length <= LONGEST_MESSAGE) return message;
  return `${message.slice(0, LONGEST_MESSAGE / 2)} … ${message.slice(-LONGEST_MESSAGE / 2)}`;
}

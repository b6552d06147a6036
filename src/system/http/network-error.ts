import { errorCode, ShipError } from '../errors.js';

const NETWORK = 'Check the address, and that this machine can reach it (VPN, firewall, HTTPS_PROXY).';
const TRUST = 'Check the address, and that the certificate authority given for it is the right one.';

const PROBLEMS: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'the connection was cut',
  EPIPE: 'the connection was cut',
  ETIMEDOUT: 'it did not answer in time',
  ENOTFOUND: 'its name is not known to DNS',
  EAI_AGAIN: 'DNS did not answer',
  EHOSTUNREACH: 'there is no route to it',
  ENETUNREACH: 'there is no route to it',
  EPROTO: 'the TLS handshake failed; it may speak plain HTTP',
  ERR_SSL_WRONG_VERSION_NUMBER: 'it does not speak TLS',
};
const CERTIFICATE = /CERT|^UNABLE_TO_|^INVALID_CA$/;
const LASTING = /^(ERR_SSL_(?!.*(EOF|RECORD_MAC))|ERR_OSSL_|ERR_INVALID_|EPROTO$|EPROXYREFUSED$)/;

/** No whole answer came. The request may or may not have reached the server. */
export class NetworkError extends ShipError {
  /** Whether trying again can help. A bad certificate, say, stays bad. */
  readonly transient: boolean;

  /** `code` is the system's, as `ECONNREFUSED`. `host` is never a whole URL, whose query may hold a token. */
  constructor(
    host: string,
    readonly code: string,
    detail = code,
  ) {
    const untrusted = CERTIFICATE.test(code);
    super(
      untrusted
        ? { reason: 'CertificateRejected', message: `TLS with ${host} failed: ${detail}`, remedy: TRUST }
        : { reason: 'Unreachable', message: `Cannot reach ${host}: ${PROBLEMS[code] ?? detail}`, remedy: NETWORK },
    );
    this.transient = !untrusted && !LASTING.test(code);
  }
}

/** Explains what a socket threw. An error that is already explained passes through. */
export function networkError(host: string, error: unknown): ShipError {
  if (error instanceof ShipError) return error;
  return new NetworkError(host, errorCode(error) ?? 'ECONNRESET', error instanceof Error ? error.message : undefined);
}

export function isTransient(error: unknown): error is NetworkError {
  return error instanceof NetworkError && error.transient;
}

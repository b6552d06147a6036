import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from './api.js';
import { resolveEnv } from './configuration.js';
import type { RecordEvent } from './events.js';
import { type Image, pullImage, type Waiting } from './images.js';
import type { Container, Pod } from './objects.js';

export type Creation = {
  api: Api;
  registry: string;
  pod: Pod;
  signal: AbortSignal;
  event: RecordEvent;
  wait(waiting: Waiting): void;
};

/** A kubelet takes ten seconds or more; a test of a late Secret should not. */
export const RETRY_MS = 500;
const PULL_ERROR_MS = 1000;
const PULL_BACK_OFF_MS = 10_000;

/** Pulls the image and reads the configuration as it is now, for as long as that takes. */
export async function createContainer(container: Container, creation: Creation): Promise<Image> {
  const { api, pod, signal, event, wait } = creation;
  const image = await pull(container.image, creation);
  for (; ; await sleep(RETRY_MS, undefined, { signal })) {
    const env = await resolveEnv(api, pod, container);
    signal.throwIfAborted();
    if (typeof env !== 'string') return { ...image, env: { ...image.env, ...env } };
    event('Warning', 'Failed', `Error: ${env}`);
    wait({ reason: 'CreateContainerConfigError', message: env });
  }
}

async function pull(reference: string, { registry, signal, event, wait }: Creation): Promise<Image> {
  for (; ; await sleep(PULL_BACK_OFF_MS, undefined, { signal })) {
    const result = await pullImage(reference, registry);
    signal.throwIfAborted();
    if ('imageID' in result) return result;
    const invalid = result.reason === 'InvalidImageName';
    if (invalid) event('Warning', 'InspectFailed', result.message);
    else event('Warning', 'Failed', `Failed to pull image "${reference}": ${result.message}`);
    event('Warning', 'Failed', `Error: ${result.reason}`);
    wait(result);
    if (invalid) continue;
    await sleep(PULL_ERROR_MS, undefined, { signal });
    const backOff = `Back-off pulling image "${reference}"`;
    event('Normal', 'BackOff', backOff);
    event('Warning', 'Failed', 'Error: ImagePullBackOff');
    wait({ reason: 'ImagePullBackOff', message: `${backOff}: ${result.reason}: ${result.message}` });
  }
}

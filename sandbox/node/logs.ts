import type { SimulatedContainer } from './container.js';

const PULL_EXCUSES: Record<string, string> = {
  ErrImagePull: "image can't be pulled",
  ImagePullBackOff: 'trying and failing to pull image',
};

/** A kubelet's answer to a request for a container's log. */
export function containerLog(pod: string, { status, logs }: SimulatedContainer, query: URLSearchParams) {
  const subject = `container "${status.name}" in pod "${pod}"`;
  const previous = query.get('previous') === 'true';
  const id = previous ? status.lastState?.terminated?.containerID : status.containerID;
  if (!id && previous) return { status: 400, body: `previous terminated ${subject} not found` };
  const reason = status.state?.waiting?.reason ?? '';
  if (!id) return { status: 400, body: `${subject} is waiting to start: ${PULL_EXCUSES[reason] ?? reason}` };
  const lines = logs.get(id);
  // The status is 200 here: a kubelet has sent its headers by the time it finds out.
  if (!lines) return { status: 200, body: `unable to retrieve container logs for ${id}` };
  const tail = lines.slice(Math.max(0, lines.length - Number(query.get('tailLines') ?? lines.length)));
  const text = tail.map((line) => `${line}\n`).join('');
  return { status: 200, body: text.slice(0, Number(query.get('limitBytes') ?? text.length)) };
}

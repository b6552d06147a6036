import { pause } from '../../system/abort.js';
import { parseJson } from '../../system/data.js';
import { isTransient } from '../../system/http/network-error.js';
import { isTransientStatus } from '../../system/http/retry.js';
import { backoffMs } from '../../system/retry.js';
import { hasStatus, type Listing, type Query, type Watcher } from '../cluster.js';
import type { KubeObject } from '../objects/object.js';
import { refusal, statusOf } from './api-errors.js';
import { notKubernetes, type Requests } from './requests.js';

type Page = { items?: KubeObject[] | null; metadata?: { continue?: string; resourceVersion?: string } };
type Event = { type?: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR'; object?: KubeObject };

const PAGE = 500;
// Ends a quiet watch before an idle timeout does, ours or a load balancer's.
const WATCH_SECONDS = 50;
const STEADY_MS = 1000;

export async function listAll(
  requests: Requests,
  path: string,
  query: Query,
  { signal, keep = (object) => object }: Listing,
) {
  const { apiVersion, kind, labelSelector, fieldSelector } = query;
  const subject = { action: `list ${kind} objects` };
  let objects: KubeObject[] = [];
  let paging: { limit?: number; continue?: string } = { limit: PAGE };
  for (;;) {
    try {
      const page = await requests.shared<Page>({
        path,
        query: { labelSelector, fieldSelector, ...paging },
        subject,
        signal,
      });
      if (page.items === undefined) throw notKubernetes(requests.server, 'something other than a list');
      for (const item of page.items ?? []) {
        // No copy: hundreds of releases may share the page.
        const kept = keep(Object.assign(item, { apiVersion, kind }));
        if (kept) objects.push(kept);
      }
      if (!page.metadata?.continue) return { objects, resourceVersion: page.metadata?.resourceVersion };
      paging = { limit: PAGE, continue: page.metadata.continue };
    } catch (error) {
      if (!paging.continue || !hasStatus(error, 410)) throw error;
      // The snapshot expired between pages. One request for everything cannot.
      objects = [];
      paging = {};
    }
  }
}

/** Ends only by throwing, which includes the signal's reason. */
export async function follow(requests: Requests, path: string, query: Query, watcher: Watcher, signal: AbortSignal) {
  const { apiVersion, kind, labelSelector, fieldSelector } = query;
  const subject = { action: `watch ${kind} objects` };
  let resourceVersion: string | undefined;

  /** Whether the watch goes on after this event. */
  const take = ({ type, object }: Event): boolean => {
    if (!type || !object) throw notKubernetes(requests.server, 'something other than a watch');
    if (type === 'ERROR') {
      const status = statusOf(Number(object.code) || 500, object);
      if (status.code === 410 || status.code === 504) resourceVersion = undefined;
      else if (!isTransientStatus(status.code)) throw refusal(status, subject);
      return false;
    }
    resourceVersion = object.metadata.resourceVersion;
    if (type !== 'BOOKMARK') watcher.change(type, { ...object, apiVersion, kind });
    return true;
  };

  for (let brief = 0; ; ) {
    if (!resourceVersion) {
      const listed = await listAll(requests, path, query, { signal });
      signal.throwIfAborted();
      resourceVersion = listed.resourceVersion;
      await watcher.reset(listed.objects);
    }
    const from = { resourceVersion, at: performance.now() };
    const options = { watch: true, allowWatchBookmarks: true, timeoutSeconds: WATCH_SECONDS, resourceVersion };
    const body = await requests
      .send(
        { path, query: { labelSelector, fieldSelector, ...options }, mode: 'watch', subject, signal },
        async (answer) => answer.body,
      )
      .catch((error) => {
        // 504: the server is behind our version, as after its store was restored.
        if (!hasStatus(error, 410, 504)) throw error;
        resourceVersion = undefined;
      });
    for await (const line of body ? linesOf(body) : []) {
      signal.throwIfAborted();
      if (!take(parseJson(line) ?? {})) break;
    }
    const progressed = resourceVersion && resourceVersion !== from.resourceVersion;
    brief = progressed || performance.now() - from.at > STEADY_MS ? 0 : brief + 1;
    if (brief > 0) await pause(backoffMs(brief), signal);
  }
}

/** Whole lines alone. A cut ends them like any other end of a watch. */
export async function* linesOf(body: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let rest = '';
  try {
    for await (const chunk of body) {
      const lines = decoder.decode(chunk, { stream: true }).split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? '';
      yield* lines.filter(Boolean);
    }
  } catch (error) {
    if (!isTransient(error)) throw error;
  }
}

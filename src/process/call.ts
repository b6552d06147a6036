/** What any slow call takes. */
export type Call = { signal?: AbortSignal };

import type { Obstacle } from '../repositories.js';

export type HostKind = 'github' | 'gitlab' | 'gitea';

/** `api` has no final slash. `repository` is `owner/name`, on GitLab with any subgroups. */
export type HostAddress = { kind: HostKind; api: string; repository: string };

export type PullRequestText = { title: string; body: string };

export type PullRequest = PullRequestText & {
  number: number;
  url: string;
  /** The branch that it asks to merge, and the one that it would go into. */
  head: string;
  base: string;
  fromFork: boolean;
};

export type Comment = { id: number; body: string; author: string | undefined; url?: string };

/** One repository on GitHub, GitLab or Gitea. GitLab calls pull requests merge requests, and comments notes. */
export interface GitHost {
  readonly address: HostAddress;
  /** The most UTF-8 bytes that a comment or a pull request's body may have. */
  readonly longestBody: number;
  readonly signal?: AbortSignal;
  /** Why no call can be made, where there is no token for this Git server. */
  readonly tokenMissing: Obstacle | undefined;
  /** The open pull requests from branches called `head`. */
  from(head: string): Promise<PullRequest[]>;
  /** The open pull requests that hold a commit. Gitea tells only those that end in it. */
  holding(sha: string): Promise<PullRequest[]>;
  open(request: PullRequestText & { head: string; base: string }): Promise<PullRequest>;
  edit(number: number, text: PullRequestText): Promise<void>;
  close(number: number): Promise<void>;
  /** The name that the token's comments appear under. */
  account(): Promise<string>;
  /** Oldest first. */
  comments(number: number): Promise<Comment[]>;
  /** Adds a comment, or replaces the one with `id`. */
  comment(number: number, comment: { id?: number; body: string }): Promise<Comment>;
}

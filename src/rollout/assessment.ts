import type { HealthRule, Project } from '../config/project.js';
import type { KubeObject } from '../kubernetes/objects/object.js';
import type { Pod } from '../kubernetes/objects/status.js';
import type { Failure } from '../system/errors.js';
import type { View } from './live.js';
import type { Source } from './sources.js';
import type { Stage, Subject } from './verdict.js';

/**
 * How long a problem is put up with. `none`: it cannot heal. `crash`: only while another workload may be its cause.
 * `grace`: briefly, as another controller may supply what is missing. `deadline`: to the end.
 */
const PATIENCE = ['none', 'crash', 'grace', 'deadline'] as const;
export type GracePeriod = (typeof PATIENCE)[number];

export type LogSource = { pod: Pod; container: string; previous: boolean };

export type Problem = Pick<Failure, 'reason' | 'object' | 'message' | 'remedy'> & {
  stage: Stage;
  gracePeriod: GracePeriod;
  /** When the run that crashed began. */
  ranAt?: number;
  /** Every good start passes through it, so it is told only if it is still there at the deadline. */
  routine?: boolean;
  log?: LogSource;
};

/** How one subject stands at one moment. */
export type Assessment = {
  reached: Stage[];
  /** Absent once the subject has come up. */
  waitingAt?: Stage;
  summary: string;
  problem?: Problem;
  /** Given only if it still holds at the end. */
  warning?: string;
  unchecked?: boolean;
  /** The running pods of this revision, and how many there should be. */
  pods?: { running: Pod[]; wanted: number };
  stopping?: number;
  /** It is ready only in that a container without a probe has just started. */
  unprobed?: boolean;
  /** When it came up, for what may depend on it. */
  upAt?: number;
  /** When time alone changes this assessment. */
  recheckAt?: number;
};

export type Settings = {
  /** When following began. Like every time here, on the cluster's clock. */
  since: number;
  restarts: number;
  health: HealthRule[];
  /** The severities that the project has set. */
  lint?: Project['lint'];
  undoing?: boolean;
  /** No rollout is followed: this is one look at how things stand. */
  glance?: boolean;
};

export type RolloutView = Settings & {
  subject: Subject;
  live: View;
  now: number;
  /** The namespaces in which the release has workloads, and whether it has custom resources, which may make pods too. */
  release: { workloads: Set<string | undefined>; custom: boolean };
};

/** What ship knows about one kind of object. */
export interface Kind {
  /** Ends the phrase "wait for Deployment/api …". Absent: the kind is looked at, but never waited for. */
  awaited?: string;
  /** Its resource name, where there is no verdict without watching it. */
  required?: string;
  /** What it reads besides objects of its own kind. */
  sources: Source[];
  assess(object: KubeObject, view: RolloutView): Assessment;
  /** Default: a missing object fails the release. */
  assessMissing?(view: RolloutView): Assessment | undefined;
}

export function up(summary: string, more?: Partial<Assessment>): Assessment {
  return { reached: ['admitted', 'ready'], summary, ...more };
}

/** For a kind that has nothing to wait for. */
export function stored(warning?: string): Assessment {
  return up('stored', { reached: ['admitted'], warning });
}

export function unchecked(summary: string, warning?: string): Assessment {
  return { reached: ['admitted'], summary, unchecked: true, warning };
}

export function waiting(waitingAt: Stage, summary: string, more?: Partial<Assessment>): Assessment {
  return { reached: ['admitted'], waitingAt, summary, ...more };
}

export function withProblem(problem: Problem): Assessment {
  return waiting(problem.stage, `not past ${problem.stage}`, { problem });
}

/** The one that is put up with least; among equals, the first. */
export function worstProblem(problems: (Problem | undefined)[]): Problem | undefined {
  const rank = ({ gracePeriod, routine, log }: Problem) =>
    PATIENCE.indexOf(gracePeriod) * 3 + (routine ? 2 : log ? 0 : 1);
  return problems.filter((problem) => problem !== undefined).sort((a, b) => rank(a) - rank(b))[0];
}

/** Whether a timestamp is surely from this run. It has only seconds, and the cluster's clock is known to about one. */
export function isFresh(time: number, { since, glance }: Settings): boolean {
  return glance || time > since + 1000;
}

// What a check is. `run.ts` lists them.
import type { EvidenceName } from '../../model/enums.ts';
import type { PodIdentity } from '../../model/identity.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import type { Comparison } from '../../view/comparison.ts';
import type { NodeView } from '../../view/node-view.ts';

export const EVENTS = ['restart', 'reboot', 'reload'] as const;

/** What a watch knows of a restart, when both sides of its diff are from after it. */
export interface WatchedRestart {
  /** The last snapshot from before the restart. */
  former: NodeView;
  /** By the node's clock. What ends later than this was not stopped by the restart. */
  stoppedByMs: number;
}

export interface DiffContext extends Comparison {
  watched: WatchedRestart | null;
  /** The node before the restart. That is BEFORE, except in a watch. */
  former: NodeView;
  /** `at-risk`: `--before` would have named the pod, or the kubelet lost its record. `possible`: it may have lost it. */
  exposureOf(pod: PodIdentity): 'at-risk' | 'possible' | null;
}

export interface CheckOptions {
  /** The globs of `--expect`. */
  expected: string[];
  /** What `--before` names. */
  event: (typeof EVENTS)[number] | null;
  /** Whether all sources were read just now, so that a lasting disagreement between them is a finding. */
  isLive: boolean;
  /** For both sides of a diff, which shows no note of a code that is only in `check`. */
  isForDiff: boolean;
  /** Set where the view is the AFTER of a diff. */
  diff: DiffContext | null;
}

export const DEFAULT_CHECK_OPTIONS: CheckOptions = {
  expected: [],
  event: null,
  isLive: false,
  isForDiff: false,
  diff: null,
};

export interface Check {
  /** If one of these was not read, the check is skipped and a gap says so. */
  needs?: EvidenceName[];
  /** Whether skipping the check deserves a gap. By default it does, unless the check gives only notes. */
  appliesTo?(view: NodeView, options: CheckOptions): boolean;
  run(view: NodeView, options: CheckOptions): Finding[];
  /** What the check could not decide, although it had the evidence that it needs. */
  gaps?(view: NodeView, options: CheckOptions): Gap[];
  /** In a diff: whether the problem existed in BEFORE too, although BEFORE lacked the evidence to show it. */
  wasThere?(finding: Finding, diff: Comparison): boolean;
}

export interface Results {
  findings: Finding[];
  gaps: Gap[];
}

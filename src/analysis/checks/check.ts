// What a check is. `index.ts` lists them.
import type { EvidenceName } from '../../model/evidence.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Evidence, Gap } from '../../model/schema/snapshot.ts';
import type { NodeView } from '../../view/index.ts';

export const EVENTS = ['restart', 'reboot', 'reload'] as const;

export interface CheckOptions {
  /** The globs of `--expect`. */
  expected: string[];
  /** What `--before` names. */
  event: (typeof EVENTS)[number] | null;
  /** BEFORE, in a diff. */
  earlier: NodeView | null;
}

export const DEFAULT_CHECK_OPTIONS: CheckOptions = { expected: [], event: null, earlier: null };

export type Has<Name extends EvidenceName> = { evidence: Pick<Evidence, Name> };

export interface Check<Name extends EvidenceName = EvidenceName> {
  /** Where one is missing, the runner adds a gap, so that a check which was skipped never reads as passed. */
  needs: Name[];
  /** Whether skipping it here could hide something. Unless this is given, it can if the check gives more than notes. */
  appliesTo?(view: NodeView, options: CheckOptions): boolean;
  run(view: NodeView & Has<Name>, options: CheckOptions): Finding[];
  /** What it could not tell, although its needs were met. */
  gaps?(view: NodeView & Has<Name>, options: CheckOptions): Gap[];
  /** In a diff, what counts as known already, where that is not simply what it finds in BEFORE. */
  known?(earlier: NodeView, later: NodeView & Has<Name>): Finding[];
}

export function defineCheck<Name extends EvidenceName = never>(check: Check<Name>): Check<Name> {
  return check;
}

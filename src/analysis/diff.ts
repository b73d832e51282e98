// What changed between two views of a node.
import type { Finding } from '../model/finding.ts';
import type { Holding } from '../model/holding.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { type Analysis, analysisOf } from './analysis.ts';
import { allocatableChanges } from './diff/allocatable.ts';
import { type Comparison, compare } from './diff/comparison.ts';
import { lostConflicts, staysInUse } from './diff/lost-conflicts.ts';
import { newProblems } from './diff/new-problems.ts';
import { pairPods } from './diff/pairs.ts';
import { podChanges } from './diff/pods.ts';
import type { NodeView } from './view.ts';

export interface Difference extends Analysis {
  kubeletRestarted: boolean | null;
  rebooted: boolean | null;
  /** Whether a kind of resource was left out, or pods could not be told apart. */
  isPartial: boolean;
  /** The devices that pods lost in this step, and may still be using. */
  losses: Holding[];
}

/** Where a loss cannot be told from a release. */
function blindSpots({ before, after }: Comparison, findings: Finding[]): string[] {
  const hasOnlyNames = ({ snapshot }: NodeView): boolean =>
    snapshot.pods.some((pod) => pod.name !== null && pod.uid === null);
  if ((before.hasNamelessPods && hasOnlyNames(after)) || (after.hasNamelessPods && hasOnlyNames(before))) {
    return [
      'One side has only UIDs and the other only names, so pods were paired by what they hold: a lost allocation ' +
        'looks released, or unchanged if another pod now has it. Add a pod list.',
    ];
  }
  const hidesLosses = !after.snapshot.reports.includes('pods') && !after.snapshot.podList;
  return hidesLosses && findings.some(({ code }) => code === 'allocation-released')
    ? ['AFTER leaves out pods that hold nothing, so a pod that lost its allocation looks as if it had released it.']
    : [];
}

/** `earlierLosses` are from before BEFORE: `watch` carries them from step to step. */
export function diff(before: Snapshot, after: Snapshot, earlierLosses: Holding[] = []): Difference {
  const comparison = compare(before, after);
  const { kubeletRestarted, rebooted } = comparison;
  const [earlier, later] = [comparison.before.snapshot, comparison.after.snapshot];
  const pairs = pairPods(earlier.pods, later.pods, comparison.kinds);
  const changes = pairs.map((pair) => podChanges(pair, comparison));
  const ofPods = changes.flatMap((each) => each.findings);
  const losses = rebooted ? [] : changes.flatMap((each) => each.losses).filter(staysInUse);
  const findings = [
    ...ofPods,
    ...lostConflicts([...earlierLosses, ...losses], comparison),
    ...newProblems(comparison, ofPods),
    ...allocatableChanges(earlier, later),
  ];
  const blind = blindSpots(comparison, findings);
  const caveats = [...comparison.caveats, ...blind];
  const isPartial = comparison.leftOut.length + blind.length > 0;
  const analysis = analysisOf({ ...later, node: after.node ?? before.node }, findings, caveats);
  return { ...analysis, kubeletRestarted, rebooted, isPartial, losses };
}

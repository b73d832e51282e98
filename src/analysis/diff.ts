// What changed between two views of a node.
import type { Holding } from '../model/holding.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { type Analysis, analysisOf } from './analysis.ts';
import { allocatableChanges } from './diff/allocatable.ts';
import { compare } from './diff/comparison.ts';
import { lostConflicts, staysInUse } from './diff/lost-conflicts.ts';
import { newProblems } from './diff/new-problems.ts';
import { type PodPair, pairPods } from './diff/pairs.ts';
import { podChanges } from './diff/pods.ts';

export interface Difference extends Analysis {
  kubeletRestarted: boolean | null;
  rebooted: boolean | null;
  /** The devices that pods lost in this step, and may still be using. */
  losses: Holding[];
}

function unmatchedCaveats(pairs: PodPair[]): string[] {
  const alone = pairs.flatMap(({ before, after }) => (before && after ? [] : (before ?? after ?? [])));
  const areUnmatched = alone.some((pod) => pod.name === null) && alone.some((pod) => pod.name !== null && !pod.uid);
  return areUnmatched
    ? ['One side has only UIDs and the other only names, so a lost allocation looks released: add a pod list.']
    : [];
}

/** `earlierLosses` are from before BEFORE: `watch` carries them from step to step. */
export function diff(before: Snapshot, after: Snapshot, earlierLosses: Holding[] = []): Difference {
  const comparison = compare(before, after);
  const { kubeletRestarted, rebooted } = comparison;
  const [earlier, later] = [comparison.before.snapshot, comparison.after.snapshot];
  const pairs = pairPods(earlier.pods, later.pods);
  const changes = pairs.map((pair) => podChanges(pair, comparison));
  const ofPods = changes.flatMap((each) => each.findings);
  const losses = rebooted ? [] : changes.flatMap((each) => each.losses).filter(staysInUse);
  const findings = [
    ...ofPods,
    ...lostConflicts([...earlierLosses, ...losses], comparison),
    ...newProblems(comparison, ofPods),
    ...allocatableChanges(earlier, later),
  ];
  const caveats = [...comparison.caveats, ...unmatchedCaveats(pairs)];
  const analysis = analysisOf({ ...later, node: after.node ?? before.node }, findings, caveats);
  return { ...analysis, kubeletRestarted, rebooted, losses };
}

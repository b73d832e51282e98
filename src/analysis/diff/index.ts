// What changed between two views of a node.
import type { Allocation } from '../../model/allocation.ts';
import type { Code } from '../../model/catalogue.ts';
import { common, flatMapped, unique } from '../../model/collections.ts';
import { type EvidenceName, namesOf } from '../../model/evidence.ts';
import { cannotTell, newGap } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import type { NodeView } from '../../view/index.ts';
import { type PodPair, pairPods } from '../../view/pairs.ts';
import { account } from '../accounting/index.ts';
import { explained } from '../causes.ts';
import { lostConflicts } from '../checks/double-allocation/lost.ts';
import { holderKey, newProblems } from '../checks/run.ts';
import { factsOf } from '../incidents/facts.ts';
import { type Analysis, analysisOf } from '../report/analysis.ts';
import { allocatableChanges, sliceChanges } from './allocatable.ts';
import { staysInUse } from './allocations.ts';
import { areSwapped, type Comparison, compare, type WatchedRestart } from './comparison.ts';
import { awaitsItsTurn } from './endings.ts';
import { podChanges } from './pods.ts';
import { changedSettings } from './settings.ts';
import { unlistedLosses } from './unlisted.ts';

export interface Difference extends Analysis {
  kubeletRestarted: boolean | null;
  rebooted: boolean | null;
  areSwapped: boolean;
  /** The devices that pods lost in this step, and may still be using. */
  losses: Allocation[];
}

/** Where a loss cannot be told from a release. */
function pairingGaps({ before, after }: Comparison, findings: Finding[]): Gap[] {
  const hasOnlyNames = ({ snapshot }: NodeView): boolean =>
    snapshot.pods.some((pod) => pod.name !== null && pod.uid === null);
  if ((before.hasNamelessPods && hasOnlyNames(after)) || (after.hasNamelessPods && hasOnlyNames(before))) {
    const message =
      'One side has only UIDs and the other only names, so pods were paired by what they hold: a lost allocation ' +
      'looks released, or unchanged if another pod now has it. Add a pod list.';
    return [newGap('pods-unidentified', message, { skipped: ['allocation-lost'] })];
  }
  const hidesLosses = !after.snapshot.reports.includes('pods') && !after.snapshot.podList;
  const message =
    'AFTER leaves out pods that hold nothing, so a pod that lost its allocation looks as if it had released it.';
  const hasReleases = findings.some(({ code }) => code === 'allocation-released');
  return hidesLosses && hasReleases ? [newGap('not-reported', message, { skipped: ['allocation-lost'] })] : [];
}

function rebootGaps(pairs: PodPair[], comparison: Comparison): Gap[] {
  const pods = pairs.flatMap(({ before }) => (before && awaitsItsTurn(before, comparison) ? podLabel(before) : []));
  const message = `The node has just rebooted, and the kubelet has yet to start ${someOf(pods, 3)}.`;
  return pods.length > 0 ? [cannotTell('in-transit', message, { skipped: ['pod-stopped'] })] : [];
}

/** The records that were compared, and what told how the pods fared. */
function witnessesOf({ before, after }: Comparison): EvidenceName[] {
  const records = [before, after].map(({ evidence }): EvidenceName => (evidence.list ? 'list' : 'checkpoints'));
  return unique([...records, ...common(namesOf(after.evidence), ['pods', 'runtime'])]);
}

/** A pod's coming or ending explains its API difference. */
function untold(problems: Finding[], ofPods: Finding[]): Finding[] {
  const codes: Code[] = ['pod-added', 'pod-finished', 'pod-stopped', 'admission-failed'];
  const told = new Set([...ofPods, ...problems].filter(({ code }) => codes.includes(code)).map(holderKey));
  return problems.filter((problem) => problem.code !== 'api-difference' || !told.has(holderKey(problem)));
}

export function differenceOf(comparison: Comparison, earlierLosses: Allocation[] = []): Difference {
  const { kubeletRestarted, rebooted } = comparison;
  const [earlier, later] = [comparison.before.snapshot, comparison.after.snapshot];
  const pairs = pairPods(earlier.pods, later.pods, comparison.kinds);
  const changes = [...pairs.map((pair) => podChanges(pair, comparison)), ...unlistedLosses(comparison)];
  const witnesses = witnessesOf(comparison);
  const ofPods = flatMapped(changes, (each) => each.findings).map((finding) => ({
    ...finding,
    witnesses: unique([...witnesses, ...finding.witnesses]),
  }));
  const problems = newProblems(comparison.before, comparison.after);
  const losses = rebooted || !comparison.isOneNode ? [] : flatMapped(changes, (each) => each.losses).filter(staysInUse);
  const findings = [
    ...ofPods,
    ...lostConflicts([...earlierLosses, ...losses], comparison),
    ...untold(problems.findings, ofPods),
    ...allocatableChanges(earlier, later),
    ...sliceChanges(earlier, later),
    ...changedSettings(comparison.before, comparison.after),
  ];
  const gaps = [
    ...comparison.gaps,
    ...pairingGaps(comparison, findings),
    ...problems.gaps,
    ...rebootGaps(pairs, comparison),
  ];
  const withCauses = explained(findings, comparison.after, comparison.before);
  // The findings of the change do not say how AFTER is, and what it lacks for that is for `check` to tell.
  const { accounted } = account(comparison.after, { findings: [...problems.findings, ...problems.lasting], gaps });
  const analysis = analysisOf(comparison.after, withCauses, gaps, accounted, later.node ?? earlier.node);
  const facts = factsOf(comparison.after, [...findings, ...problems.lasting]);
  return {
    ...analysis,
    kubeletRestarted,
    rebooted,
    areSwapped: areSwapped(earlier, later),
    losses,
    lasting: problems.lasting,
    facts,
  };
}

/** `watch` knows more than its two sides: the losses from before BEFORE, and the restart that it saw. */
export function diff(
  before: Snapshot,
  after: Snapshot,
  earlierLosses: Allocation[] = [],
  restart: WatchedRestart | null = null,
): Difference {
  return differenceOf(compare(before, after, restart), earlierLosses);
}

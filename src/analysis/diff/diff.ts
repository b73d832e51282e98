// What changed between two views of a node.

import { type Allocation, resourcesIn } from '../../model/allocation.ts';
import { CATALOGUE, type Code } from '../../model/catalogue.ts';
import { msOf } from '../../model/clock.ts';
import { areEqual, flatMapped, groupBy, keyOf, NO_ITEMS, once, unique, without } from '../../model/collections.ts';
import type { EvidenceName, ResourceKind } from '../../model/enums.ts';
import { harmedBy, isAlarm, podOfHolder } from '../../model/finding.ts';
import { cannotTell, newGap } from '../../model/gap.ts';
import { containerKey, isRecreated, type PodIdentity } from '../../model/identity.ts';
import { someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import type { Finding, Holder } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { isStarting } from '../../model/snapshot.ts';
import type { Comparison } from '../../view/comparison.ts';
import type { NodeView } from '../../view/node-view.ts';
import { listedPods } from '../../view/pods.ts';
import { withCause } from '../causes.ts';
import { DEFAULT_CHECK_OPTIONS, type DiffContext, type WatchedRestart } from '../checks/check.ts';
import { riskFinder } from '../checks/restart-risk/admission.ts';
import { checkNode } from '../checks/run.ts';
import { awaitsItsTurn } from '../endings.ts';
import { type Analysis, analysisOf } from '../report/analysis.ts';
import { type Resolved, resolvedOf } from '../resolved.ts';
import { staysInUse, unlistedLosses } from './allocations.ts';
import { nodeRow, podRows } from './changes.ts';
import { lostConflicts } from './lost-conflicts.ts';
import { allocatableChanges, asForgottenError, changedSettings } from './node.ts';
import { podChanges } from './pods.ts';

export interface Difference extends Analysis {
  kubeletRestarted: boolean | null;
  rebooted: boolean | null;
  areSwapped: boolean;
  /** The devices that pods lost in this step, and may still be using. */
  losses: Allocation[];
  /** The warnings and faults of BEFORE that are over. */
  resolved(): Resolved;
}

/** The gaps for sources in which a lost allocation looks like a released one. */
function pairingGaps({ before, after }: Comparison, findings: Finding[]): Gap[] {
  const hasOnlyNames = (view: NodeView): boolean =>
    listedPods(view).some((pod) => pod.name !== null && pod.uid === null);
  if ((before.hasNamelessPods && hasOnlyNames(after)) || (after.hasNamelessPods && hasOnlyNames(before))) {
    const message =
      'One side has only UIDs and the other only names, so pods were paired by what they hold: a lost allocation ' +
      'looks released, or unchanged if another pod now has it. Add a pod list.';
    return [newGap('pods-unidentified', message, { skipped: ['allocation-lost'] })];
  }
  const hidesLosses = !after.reports.includes('pods') && !after.sources.pods;
  const message =
    'AFTER leaves out pods that hold nothing, so a pod that lost its allocation looks as if it had released it.';
  const hasReleases = findings.some(({ code }) => code === 'allocation-released');
  return hidesLosses && hasReleases ? [newGap('not-reported', message, { skipped: ['allocation-lost'] })] : [];
}

function rebootGaps(comparison: Comparison): Gap[] {
  const pods = comparison.after.pods.filter((pod) => awaitsItsTurn(pod, comparison)).map(podLabel);
  const message = `The node has just rebooted, and the kubelet has yet to start ${someOf(pods, 3)}.`;
  return pods.length > 0 ? [cannotTell('in-transit', message, { skipped: ['pod-stopped'] })] : [];
}

/** A starting kubelet deletes the node's ResourceSlices, and each driver takes up to a minute to publish its own again. */
function isAwaitedDriver({ resource, witnesses }: Finding, after: NodeView): boolean {
  const hasSlices = (): boolean => after.deviceIds().some((device) => device.slice && device.resource === resource);
  return witnesses.includes('slices') && isStarting(after, 'devices') && !hasSlices();
}

function driverGaps(awaited: Finding[]): Gap[] {
  const message = `The kubelet has just started, and ${someOf(resourcesIn(awaited), 3)} has yet to publish its ResourceSlices again.`;
  return awaited.length > 0 ? [cannotTell('in-transit', message, { skipped: ['allocatable-changed'] })] : [];
}

/** The records that were compared, and what showed the state of the pods. */
function witnessesOf({ before, after }: Comparison): EvidenceName[] {
  const records = [before, after].map(({ sources }): EvidenceName => (sources.list ? 'list' : 'checkpoints'));
  return unique([...records, ...(['pods', 'runtime'] as const).filter((name) => after.sources[name])]);
}

function holderKey(holder: Holder): string {
  return containerKey({ pod: podOfHolder(holder), container: holder.container });
}

type Part = { key: string; uid: string | null; count: number };

/** What makes a finding new or grown: each holder and each ID. A recreated pod is another holder. */
function partsOf(finding: Finding): Part[] {
  const ids = finding.count === null && finding.ids.length > 0 ? finding.ids : [''];
  const holders = harmedBy(finding);
  const part = (uid: string | null, ...key: string[]): Part => ({
    key: keyOf(finding.code, finding.resource, ...key),
    uid,
    count: finding.count ?? 0,
  });
  // Many holders times many IDs would not be linear.
  if (holders.length > 1)
    return [...holders.map((holder) => part(holder.uid, holderKey(holder))), ...ids.map((id) => part(null, id))];
  return ids.map((id) => part(finding.uid, holderKey(finding), id));
}

export function newOrGrown(later: Finding[], findEarlier: () => Finding[]): Finding[] {
  if (later.length === 0) return [];
  const known = groupBy(findEarlier().flatMap(partsOf), ({ key }) => key);
  const isKnown = ({ key, uid, count }: Part): boolean =>
    known.get(key)?.some((earlier) => earlier.count >= count && !isRecreated(earlier, { uid })) ?? false;
  return later.filter((finding) => !partsOf(finding).every(isKnown));
}

/** For each kind: true if its checkpoint outlived the restart, and false if a running container's record did not. */
function keptKinds(before: NodeView, after: NodeView): Map<ResourceKind, boolean> {
  const kept = new Map<ResourceKind, boolean>();
  for (const { pod, container, kind, resource, ids } of before.allocations) {
    const { listed, checkpointed, isRunning, listEntry } = after.containerOf(pod, container);
    if ([...listed, ...checkpointed].some((each) => each.resource === resource && areEqual(each.ids, ids)))
      kept.set(kind, kept.get(kind) ?? true);
    else if (isRunning && listEntry) kept.set(kind, false);
  }
  return kept;
}

/** The restart can only have rejected a pod that was at risk, or whose allocation the kubelet had to make again. */
function exposureFinder({ before, after, rebooted }: Comparison, former: NodeView): DiffContext['exposureOf'] {
  // In a watch, a snapshot from after the restart shows which allocations the new kubelet already has.
  const between = before !== former && msOf(before.capturedAt) > msOf(after.kubeletStartedAt) ? before : null;
  const kept = once(() => keptKinds(former, after));
  const riskOf = once(() => riskFinder(former, Boolean(rebooted)));
  return (identity: PodIdentity) => {
    const pod = former.podOf(identity);
    // Claims are prepared again after admission, so they cannot get a pod rejected.
    const kinds = pod.containers.flatMap(({ name, recorded }) =>
      without<ResourceKind>(
        recorded.map(({ kind }) => kind),
        ['claims', ...(between?.containerOf(pod, name).recorded ?? []).map(({ kind }) => kind)],
      ),
    );
    if (riskOf()(pod) || kinds.some((kind) => kept().get(kind) === false)) return 'at-risk';
    return !pod.listEntry || kinds.some((kind) => !kept().has(kind)) ? 'possible' : null;
  };
}

/** A pod that was added or has ended needs no second note that only one API version lists it. */
function withoutExplained(problems: Finding[], ofPods: Finding[]): Finding[] {
  const codes: Code[] = ['pod-added', 'pod-finished', 'pod-stopped', 'admission-failed'];
  const explained = new Set([...ofPods, ...problems].filter(({ code }) => codes.includes(code)).map(holderKey));
  return problems.filter((problem) => problem.code !== 'api-difference' || !explained.has(holderKey(problem)));
}

/** A watch also passes the losses from earlier polls, and the restart that it saw. */
export function differenceOf(
  comparison: Comparison,
  earlierLosses: Allocation[] = [],
  watched: WatchedRestart | null = null,
): Difference {
  const { before, after, kubeletRestarted, rebooted, areSwapped, isOneNode } = comparison;
  const former = watched?.former ?? before;
  const diff = { watched, former, exposureOf: exposureFinder(comparison, former), ...comparison };
  const changes = [...comparison.pairs.map((pair) => podChanges(pair, diff)), ...unlistedLosses(comparison)];
  const offers = allocatableChanges(comparison);
  const awaited = offers.filter((finding) => isAwaitedDriver(finding, after));
  const ofNode = without(offers, awaited).map((finding) => asForgottenError(finding, comparison));
  const witnesses = witnessesOf(comparison);
  const ofPods = flatMapped(changes, (each) => each.findings).map((finding) => ({
    ...finding,
    witnesses: unique([...witnesses, ...finding.witnesses]),
  }));
  const losses = rebooted || !isOneNode ? [] : flatMapped(changes, (each) => each.losses).filter(staysInUse);
  const ofChange = [...ofPods, ...lostConflicts([...earlierLosses, ...losses], comparison)].map((finding) =>
    withCause(finding, after, before),
  );

  const then = once(() => checkNode(before, { ...DEFAULT_CHECK_OPTIONS, isForDiff: true }));
  const now = checkNode(after, { ...DEFAULT_CHECK_OPTIONS, isForDiff: true, diff });
  const isOfDiff = (code: Code): boolean => CATALOGUE[code].in === 'both';
  const problems = newOrGrown(
    without(now.findings, now.wereThere).filter(({ code }) => isOfDiff(code)),
    () => then().findings,
  );
  const findings = [...ofChange, ...withoutExplained(problems, ofPods), ...ofNode, ...changedSettings(comparison)];
  const lasting = without(now.findings, problems).filter(isAlarm);

  // A diff shows only the gaps that matter to its own codes, unless a `partial` verdict would then have no gap.
  const relevant = now.gaps.filter(({ skipped }) => skipped.some((code) => isOfDiff(code) || code === 'unaccounted'));
  const isUnjudged = now.accounted.devices.unknown + now.accounted.containers.unknown > 0;
  const ofAfter = relevant.length + comparison.gaps.length === 0 && isUnjudged ? now.gaps : relevant;
  const gaps = [
    ...comparison.gaps,
    ...pairingGaps(comparison, findings),
    ...ofAfter,
    ...rebootGaps(comparison),
    ...driverGaps(awaited),
  ];
  const node = after.node ?? before.node;
  const rows = [
    ...changes.flatMap((each, at) =>
      each.findings.length > 0 ? podRows(comparison.pairs[at] ?? {}, each.findings, comparison) : NO_ITEMS,
    ),
    ...ofNode.map((finding) => nodeRow(finding, comparison)),
  ].map((row) => ({ ...row, node }));
  return {
    kubeletRestarted,
    rebooted,
    areSwapped,
    losses,
    resolved: () => resolvedOf(isOneNode ? then() : null, now, after, ofNode.filter(isAlarm)),
    ...analysisOf(after, findings, gaps, now.accounted, { node, lasting, rows }, kubeletRestarted !== false),
  };
}

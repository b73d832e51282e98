// Which warnings and faults a later snapshot shows to be over. A finding that it cannot check is not over.
import { isPinned, resourcesIn } from '../model/allocation.ts';
import { keyOf, without } from '../model/collections.ts';
import { harmedBy, holdersOf, isAlarm, isOfPod, podOfHolder } from '../model/finding.ts';
import { podKey } from '../model/identity.ts';
import type { Finding, Holder } from '../model/schema/report.ts';
import type { Gap } from '../model/schema/snapshot.ts';
import { recordedIds } from '../view/containers.ts';
import type { NodeView } from '../view/node-view.ts';
import { isLive } from '../view/pods.ts';
import { isAllocatable, pinnableOf } from './diff/node.ts';
import type { Analysis } from './report/analysis.ts';

/** With one of these gaps, a pod that is missing may still exist. */
const BLINDING: Gap['code'][] = ['filtered', 'unsettled', 'no-api-server'];

/** Pods are matched by name too: a pod that was recreated and failed again is not repaired. */
function subjectsOf(finding: Finding): string[] {
  const holders = harmedBy(finding).filter(isOfPod);
  const pods = holders.flatMap((holder) => [podKey(podOfHolder(holder)), ...(holder.uid ? [keyOf(holder.uid)] : [])]);
  return (pods.length > 0 ? pods : ['']).map((pod) => keyOf(pod, finding.resource));
}

function keysOf(finding: Finding): string[] {
  return subjectsOf(finding).map((subject) => keyOf(finding.code, subject));
}

/** For the codes that only a diff finds: whether the problem is still there. Null for any other code. */
function holdsByRows(finding: Finding, view: NodeView): boolean | null {
  const { code, ids, previousIds, witnesses } = finding;
  const resource = finding.resource ?? '';
  const pod = view.podOf(podOfHolder(finding));
  const lacks = (holder: Holder, had: string[]): boolean =>
    without(had, recordedIds(view.containerOf(podOfHolder(holder), holder.container), resource)).length > 0;
  if (code === 'allocation-lost' || code === 'allocation-changed')
    return isLive(pod) && lacks(finding, previousIds.length > 0 ? previousIds : ids);
  if (code === 'pod-stopped' || code === 'allocation-released') return pod.listEntry !== null || pod.status !== null;
  if (code === 'double-allocation' && !witnesses.includes('runtime')) {
    // A pod that runs on may still use what the kubelet no longer records for it.
    const holders = holdersOf(finding);
    const allLive = holders.every((holder) => isLive(view.podOf(podOfHolder(holder))));
    if (!isPinned(resource) && allLive && holders.some((holder) => lacks(holder, ids))) return true;
  }
  if (code !== 'allocatable-changed') return null;
  if (ids.length === 0) return view.resourceOf(resource).problem !== null;
  const gone = previousIds.length > 0 ? previousIds : ids;
  if (isPinned(resource)) return without(gone, pinnableOf(view).get(resource) ?? []).length > 0;
  return gone.map((id) => view.deviceIdOf({ resource, id })).some((device) => !device || !isAllocatable(device));
}

/** `earlier` has all that was wrong then, and `now` is a check of the node. */
export function overTest(earlier: Finding[], now: Analysis, view: NodeView): (finding: Finding) => boolean {
  if (now.gaps.some(({ code }) => BLINDING.includes(code))) return () => false;
  const known = new Set(earlier.flatMap(keysOf));
  const present = new Set(now.findings.flatMap(keysOf));
  const fresh = now.findings.filter((finding) => isAlarm(finding) && !keysOf(finding).some((key) => known.has(key)));
  // A problem can turn into another, as when a forgotten pod is force-deleted and keeps running.
  const partsOf = (finding: Finding): string[] => [
    ...subjectsOf(finding),
    ...finding.ids.map((id) => keyOf(finding.code, finding.resource, id)),
  ];
  const transformed = new Set(fresh.flatMap(partsOf));
  const unjudged = new Set(now.gaps.flatMap(({ code, skipped }) => (code === 'evidence-missing' ? [] : skipped)));
  const isCleared = (finding: Finding): boolean =>
    // The log and the Events are not always read.
    without(finding.witnesses, [...now.evidence, 'log', 'events']).length === 0 &&
    !unjudged.has(finding.code) &&
    !keysOf(finding).some((key) => present.has(key)) &&
    !partsOf(finding).some((part) => transformed.has(part));
  return (finding: Finding): boolean => !(holdsByRows(finding, view) ?? !isCleared(finding));
}

export type Resolved = Pick<Analysis, 'findings' | 'facts'>;

/** `then` is null if BEFORE and AFTER are different nodes. `unrepaired` has the GPUs that only look healthy again. */
export function resolvedOf(then: Analysis | null, now: Analysis, view: NodeView, unrepaired: Finding[]): Resolved {
  const isHidden = ({ cause, resource }: Finding): boolean =>
    cause === 'device-unhealthy' && resourcesIn(unrepaired).includes(resource ?? '');
  const alarms = then?.findings.filter((finding) => isAlarm(finding) && !isHidden(finding)) ?? [];
  const isSeen = ({ witnesses }: Finding): boolean => witnesses.some((name) => view.sources[name]);
  return {
    findings: alarms.length > 0 ? alarms.filter(overTest(alarms, now, view)).filter(isSeen) : [],
    facts: then?.facts,
  };
}

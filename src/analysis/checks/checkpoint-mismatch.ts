// Fires when List and a checkpoint disagree about what a live pod holds.
import { type Allocation, allocationsOf, assignmentKey } from '../../model/allocation.ts';
import { areEqual, common, indexBy, keyOf, unique } from '../../model/collections.ts';
import { RESOURCE_KINDS, type ResourceKind } from '../../model/enums.ts';
import { newGap } from '../../model/gap.ts';
import { hasContainer } from '../../model/identity.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { withClaimsOnPod } from '../../view/claims.ts';
import type { NodeView } from '../../view/node-view.ts';
import { listedPods, livePods } from '../../view/pods.ts';
import { allocationFinding, type FindingKey } from '../words.ts';
import type { Check } from './check.ts';

export function slotOf({ container, kind, resource }: Allocation): string {
  return keyOf(container, kind, resource);
}

/** 1.36 lists what a pod holds as a whole only under its containers. From 1.37 it is the other way round. */
function isPodsOwn({ kind, resource, ids, container }: Allocation, pod: Pod): boolean {
  if (kind !== 'cpus' && kind !== 'memory') return false;
  if (container === null) return allocationsOf(pod).some((each) => each.resource === resource);
  return kind === 'memory'
    ? pod.memory.some(({ type }) => type === resource)
    : ids.every((id) => pod.cpuIds.includes(Number(id)));
}

function mismatch(key: FindingKey, pod: Pod, listed: Allocation | undefined, saved: Allocation | undefined): Finding {
  const held = { ...((listed ?? saved) as Allocation), pod };
  return allocationFinding(key, held, { checkpoint: held.kind, ids: listed?.ids, previousIds: saved?.ids });
}

function mismatchesOf(kind: ResourceKind, view: NodeView): Finding[] {
  // An old kubelet, or a closed feature gate, lists no memory or claims whatever the pods hold.
  const mayBeUnreported =
    (kind === 'memory' || kind === 'claims') && !view.allocations.some((each) => each.kind === kind);
  // The oldest CPU checkpoint has no pod UIDs.
  if (!view.reports.includes(kind) || mayBeUnreported || view.pods.some(({ entries }) => entries[kind]?.uid === null))
    return [];
  // A recreated pod is known by its old UID until it has a sandbox, so its entry looks like that of another pod.
  const strangers = view.pods.flatMap(({ listEntry, sandbox, isReplaced, entries: { [kind]: entry } }) => {
    const isStranger = !view.sources.pods && !listEntry?.uid && entry?.name === null;
    return entry && (isStranger || (isReplaced && !sandbox)) ? entry : [];
  });
  const ofStrangers = new Set(strangers.flatMap(allocationsOf).map(assignmentKey));
  return livePods(view).flatMap(({ uid, listEntry, containers, isRunning }) => {
    if (uid === null) return [];
    const isComparable = (each: Allocation): boolean =>
      each.kind === kind && (each.container === null || hasContainer(listEntry, each.container));
    const inList = indexBy(allocationsOf(withClaimsOnPod(listEntry)).filter(isComparable), slotOf);
    const inFile = indexBy(containers.flatMap(({ checkpointed }) => checkpointed).filter(isComparable), slotOf);
    return unique([...inList.keys(), ...inFile.keys()]).flatMap((slot) => {
      const [listed, saved] = [inList.get(slot), inFile.get(slot)];
      if (listed)
        return areEqual(listed.ids, saved?.ids ?? []) || ofStrangers.has(assignmentKey(listed))
          ? []
          : mismatch('checkpoint-mismatch', listEntry, listed, saved);
      // A claim is missing from List until it is prepared.
      if (!saved || isRunning === false || isPodsOwn(saved, listEntry) || (kind === 'claims' && !isRunning)) return [];
      return mismatch(isRunning ? 'checkpoint-mismatch' : 'checkpoint-mismatch/finished', listEntry, listed, saved);
    });
  });
}

function run(view: NodeView): Finding[] {
  // Without its API server, the kubelet does not list the pods that go on running.
  const unlisted = (view.awaitsApiServer ? view.containers : []).filter(
    ({ pod }) => pod.phase === 'Running' && !pod.listEntry,
  );
  return [
    ...unlisted
      .flatMap(({ checkpointed }) => checkpointed)
      .map((held) => mismatch('checkpoint-mismatch/no-api-server', held.pod, undefined, held)),
    ...common(RESOURCE_KINDS, view.checkpoints).flatMap((kind) => mismatchesOf(kind, view)),
  ];
}

/** A checkpoint knows pods by UID, and List by name. */
function gaps(view: NodeView): Gap[] {
  const listed = listedPods(view);
  const isUnmatched =
    listed.length > 0 &&
    listed.every(({ uid }) => uid === null) &&
    view.pods.some(({ entries }) => Object.keys(entries).length > 0);
  const message =
    "The checkpoints were not compared with the kubelet's answer. That needs the pod list, for the pods' UIDs.";
  return isUnmatched ? [newGap('pods-unidentified', message, { skipped: ['checkpoint-mismatch'] })] : [];
}

export const checkpointMismatch: Check = {
  needs: ['list', 'checkpoints'],
  appliesTo: ({ allocations }: NodeView) => allocations.length > 0,
  run,
  gaps,
};

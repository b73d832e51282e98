// What happened to the allocations of a pod that is on both sides.
import { areEqual, indexBy, keyOf, without } from '../../model/collections.ts';
import { type Finding, holderOf } from '../../model/finding.ts';
import { type Holding, holdingsOf } from '../../model/holding.ts';
import type { Container, Pod, Snapshot } from '../../model/snapshot.ts';
import { containerInOneApi } from '../checks/api-difference.ts';
import { changed, gained, lost, released } from './allocation-findings.ts';
import type { Comparison } from './comparison.ts';

export interface Changes {
  findings: Finding[];
  /** What a pod that is still there no longer has on record, and so may be using unrecorded. */
  losses: Holding[];
}

export function comparableHoldings(pod: Pod, { kinds }: Comparison): Holding[] {
  return holdingsOf(pod).filter(({ kind }) => kinds.includes(kind));
}

/** Whether the other side would show this container if its pod had it. */
function couldSee(other: Snapshot, container: Container): boolean {
  if (other.apis.length === 0 || container.name === null) return true;
  // A checkpoint's container may be an init container, which no API lists.
  return container.listedBy.some((api) => api === 'v1alpha1' || other.apis.includes(api));
}

/** The containers of `pod` that `twin` lacks only because its source cannot show them. */
function unseenContainers(pod: Pod, twin: Pod, twinSource: Snapshot): Container[] {
  const names = new Set(twin.containers.map(({ name }) => name));
  return pod.containers.filter((container) => !names.has(container.name) && !couldSee(twinSource, container));
}

function slotOf({ container, kind, resource }: Holding): string {
  return keyOf(container, kind, resource);
}

function slotsOf(pod: Pod, unseen: Container[], comparison: Comparison): Map<string, Holding> {
  const holdings = comparableHoldings(pod, comparison);
  return indexBy(
    holdings.filter(({ container }) => !unseen.some(({ name }) => name === container)),
    slotOf,
  );
}

function addShrinkage(changes: Changes, before: Pod, gone: Holding, added: string[], comparison: Comparison): void {
  const { pod: after, container } = gone;
  const holder = holderOf(after, container);
  const isSameKubelet = comparison.kubeletRestarted === false;
  const listsEveryContainer = comparison.after.snapshot.reports.includes('pods');
  const isContainerGone =
    listsEveryContainer && container !== null && !after.containers.some(({ name }) => name === container);

  if (added.length > 0) {
    const isProbablyNewPod = isSameKubelet && (before.uid === null || after.uid === null);
    changes.findings.push(changed(holder, { ...gone, ids: added }, gone.ids, isProbablyNewPod));
    if (!isProbablyNewPod) changes.losses.push(gone);
  } else if (isContainerGone || (after.phase === null && isSameKubelet)) {
    changes.findings.push(released(holder, gone, isSameKubelet));
  } else {
    changes.findings.push(lost(holder, gone, after.phase === null));
    changes.losses.push(gone);
  }
}

export function allocationChanges(before: Pod, later: Pod, comparison: Comparison): Changes {
  const after = later.name === null ? { ...later, namespace: before.namespace, name: before.name } : later;
  const onlyBefore = unseenContainers(before, after, comparison.after.snapshot);
  const onlyAfter = unseenContainers(after, before, comparison.before.snapshot);
  const earlierSlots = slotsOf(before, onlyBefore, comparison);
  const laterSlots = slotsOf(after, onlyAfter, comparison);
  const sidecars = [...onlyBefore, ...onlyAfter].filter(({ listedBy }) => listedBy.includes('v1'));
  const changes: Changes = { findings: sidecars.map(({ name }) => containerInOneApi(after, name, 'v1')), losses: [] };

  for (const [slot, holding] of new Map([...earlierSlots, ...laterSlots])) {
    const had = earlierSlots.get(slot)?.ids ?? [];
    const has = laterSlots.get(slot)?.ids ?? [];
    if (areEqual(had, has)) continue;
    const [ids, added] = [without(had, has), without(has, had)];
    if (ids.length > 0) addShrinkage(changes, before, { ...holding, pod: after, ids }, added, comparison);
    else changes.findings.push(gained(holderOf(after, holding.container), { ...holding, ids: added }));
  }
  return changes;
}

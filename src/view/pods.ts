// The table of pods: matches the pods of List, the pod list, the runtime and the checkpoints.

import { isStatic } from '../model/api-server.ts';
import { allocateResponsesOf } from '../model/checkpoint.ts';
import { flatMapped, groupBy, indexBy, keyOf, NO_ITEMS, once } from '../model/collections.ts';
import { ownerFinder, type PodIdentity, podFinder } from '../model/identity.ts';
import type { Pod } from '../model/schema/list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { containersOf, newContainerRow } from './containers.ts';
import { addContainerState, stateAdder } from './pod-state.ts';
import type { ContainerRow, PodRow, PodTable } from './rows.ts';

function newPodRow({ namespace, name, uid }: PodIdentity, listEntry: Pod | null = null): PodRow {
  return {
    namespace,
    name,
    uid,
    listEntry,
    status: null,
    sandbox: null,
    entries: {},
    reservedClaims: [],
    phase: null,
    isFinished: false,
    isRunning: null,
    goneBy: null,
    isReplaced: false,
    problem: null,
    rejection: null,
    isFailingPlugin: false,
    successor: null,
    containers: [],
  };
}

/** Of several pods with one name, the kubelet's is meant, and else the API server's. */
function finderOf(rows: PodRow[]): (pod: PodIdentity) => PodRow | undefined {
  return podFinder(rows.toReversed());
}

function rowsOf({ pods, podList, checkpoints, evidence: { runtime } }: Snapshot): PodRow[] {
  const rows = pods.map((record) => newPodRow(record, record));
  const join = <Cell extends 'status' | 'sandbox'>(cell: Cell, values: NonNullable<PodRow[Cell]>[]): void => {
    const find = podFinder(values);
    for (const row of rows) row[cell] = find(row) ?? null;
    const joined = new Set(rows.map((row) => row[cell]));
    for (const value of values) if (!joined.has(value)) rows.push({ ...newPodRow(value), [cell]: value });
  };
  if (podList) join('status', podList);
  if (runtime) join('sandbox', runtime.pods);
  if (checkpoints.length === 0) return rows;

  const find = finderOf(rows);
  const findOwner = ownerFinder(pods);
  const byRecord = indexBy(rows, ({ listEntry }) => listEntry);
  // The oldest CPU checkpoint knows container IDs only.
  const keyOfEntry = ({ uid, containers }: Pod): string => uid ?? keyOf(null, containers[0]?.name ?? null);
  const others = new Map(
    rows.flatMap((row) => (row.listEntry?.name === null ? [[keyOfEntry(row.listEntry), row]] : [])),
  );
  for (const { kind, pods: entries } of checkpoints) {
    if (kind === 'health') continue;
    for (const entry of entries) {
      const owner = findOwner(entry);
      let row = others.get(keyOfEntry(entry)) ?? (owner && byRecord.get(owner)) ?? find(entry);
      // Two entries with the same devices cannot both be one pod's.
      if (!row || row.entries[kind]) {
        row = newPodRow(entry);
        others.set(keyOfEntry(entry), row);
        rows.push(row);
      }
      row.entries[kind] = entry;
    }
  }
  return rows;
}

export function podTable(snapshot: Snapshot): PodTable {
  const pods = rowsOf(snapshot);
  const attempts = groupBy(snapshot.evidence.runtime?.containers ?? [], ({ uid }) => uid);
  const responses = groupBy(allocateResponsesOf(snapshot), ({ uid, container }) => keyOf(uid, container));
  const findListed = podFinder(snapshot.pods);
  const addState = stateAdder(snapshot, pods);
  const finish = (pod: PodRow): PodRow => {
    pod.isReplaced =
      !pod.listEntry && findListed({ namespace: pod.namespace, name: pod.name, uid: null }) !== undefined;
    return addState(pod);
  };
  for (const pod of pods) {
    pod.containers = containersOf(pod, (pod.sandbox && attempts.get(pod.sandbox.uid)) ?? [], snapshot);
    for (const container of responses.size > 0 ? pod.containers : [])
      container.responses = responses.get(keyOf(pod.entries.devices?.uid ?? pod.uid, container.name)) ?? [];
    finish(pod);
  }
  let find = once(() => finderOf(pods));
  const add = (pod: PodRow): void => {
    pods.push(pod);
    find = once(() => finderOf(pods));
  };
  const podOf = (identity: PodIdentity): PodRow => find()(identity) ?? finish(newPodRow(identity));
  function containerOf(identity: PodIdentity, name: string | null): ContainerRow {
    const pod = podOf(identity);
    return pod.containers.find((each) => each.name === name) ?? addContainerState(newContainerRow(pod, name), snapshot);
  }
  return { pods, podOf, add, containerOf };
}

/** A pod that the kubelet records, and that is not known to have finished. */
export type LivePod = PodRow & { listEntry: Pod };

export function isLive(pod: PodRow): pod is LivePod {
  return pod.listEntry !== null && !pod.isFinished;
}

export function livePods(table: Pick<PodTable, 'pods'>): LivePod[] {
  return table.pods.filter(isLive);
}

/** A checkpoint keeps the entries of pods that are gone, so only a listing or a phase confirms a pod. */
export function isConfirmedLive({ listEntry, isFinished }: PodRow): boolean {
  return listEntry !== null && (listEntry.listedBy.length > 0 || listEntry.phase !== null) && !isFinished;
}

/** The kind of its owner: `Node` for a static pod, null for none, and undefined where no source says. */
export function controllerOf({ namespace, name, uid, sandbox, status }: PodRow): string | null | undefined {
  return isStatic({ namespace, name, uid: uid ?? sandbox?.uid ?? null }, null) ? 'Node' : status?.controller;
}

/** With the UID of the one checkpoint entry that has just what the pod holds, where nothing else gives it one. */
export function likelyIdentity(pod: PodRow): PodIdentity {
  const uids = Object.values(pod.entries).map(({ uid }) => uid);
  const [uid = null] = uids;
  return {
    namespace: pod.namespace,
    name: pod.name,
    uid: pod.uid ?? (uids.every((each) => each === uid) ? uid : null),
  };
}

export function unfinishedPods(snapshot: Snapshot): Pod[] {
  return livePods(podTable(snapshot)).map(({ listEntry }) => listEntry);
}

/** Like `isConfirmedLive`, but also true for a pod that only the pod list has. */
export function isKnownToLive(pod: PodRow): boolean {
  return isConfirmedLive(pod) || (!pod.listEntry && pod.status !== null && !pod.isFinished);
}

/** The pods of List or, if the source is the checkpoints, their entries. */
export function listedPods({ pods }: Pick<PodTable, 'pods'>): Pod[] {
  return flatMapped(pods, ({ listEntry }) => (listEntry ? [listEntry] : NO_ITEMS));
}

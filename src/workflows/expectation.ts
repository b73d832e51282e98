// What a young kubelet's answer still lacks, judged by an earlier snapshot and by the node's files.

import type { ReadResult } from '../collect/reader.ts';
import { devicesIn } from '../model/allocation.ts';
import { lacksApiServerPods, listsOnlyStaticPods } from '../model/api-server.ts';
import { checkpointOf } from '../model/checkpoint.ts';
import { unique, without } from '../model/collections.ts';
import { nameKey, ownerFinder, type PodIdentity } from '../model/identity.ts';
import { counted, someOf } from '../model/phrases.ts';
import { podLabel } from '../model/pod.ts';
import type { Pod } from '../model/schema/list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { kubeletAge } from '../model/snapshot.ts';
import { awaitedPods, awaitedResources, resourcesIn, worthWaitingFor } from '../view/awaited.ts';
import { offeredDevices } from '../view/offered.ts';
import { podTable, unfinishedPods } from '../view/pods.ts';
import type { PodRow } from '../view/rows.ts';

/** A plugin that runs notices a new kubelet, and registers with it, within this time. */
const REGISTRATION_MS = 10_000;

/** Entries that `before` accounts for need no wait of their own: their pod is either expected anyway, or dead. */
function unlistedCheckpointPods(snapshot: Snapshot, before: Snapshot | null): Pod[] {
  const earlier = before ? [...before.pods, ...(checkpointOf(before, 'devices')?.pods ?? [])] : [];
  const findOwner = ownerFinder([...earlier, ...snapshot.pods]);
  const listed = new Set(snapshot.pods.map(nameKey));
  const entries = checkpointOf(snapshot, 'devices')?.pods ?? [];
  return entries.filter((entry) => !findOwner(entry) && !listed.has(nameKey(entry)));
}

export function missingPods({ snapshot, logged = [] }: ReadResult, before: Snapshot | null): PodIdentity[] {
  const listed = new Set(snapshot.pods.map(nameKey));
  // Static pods need no API server, so they come first. Log directories linger, and so count only until then.
  const goesByLogs = !before?.reports.includes('pods') && listsOnlyStaticPods(snapshot);
  const withLogs = goesByLogs ? logged.filter((pod) => !listed.has(nameKey(pod))) : [];
  return [
    ...(before ? awaitedPods(snapshot, before) : []),
    ...worthWaitingFor([...unlistedCheckpointPods(snapshot, before), ...withLogs], snapshot),
  ];
}

/**
 * The checkpoint has the last kubelet's plugins until the first one registers again, and from then on those that are
 * back. Before that, a plugin that is late cannot be told from one whose devices the reply leaves out for their empty
 * topology. So an empty reply is doubted, but only for as long as plugins take.
 */
function missingResources(snapshot: Snapshot, before: Snapshot | null, ageMs: number): string[] {
  if (before?.allocatable || (before && !snapshot.allocatable)) return awaitedResources(snapshot, before);
  const offered = offeredDevices(snapshot);
  if (!offered) return [];
  const mayBeStale = snapshot.allocatable?.devices.length === 0 && ageMs < REGISTRATION_MS;
  const registered = checkpointOf(snapshot, 'devices')?.registered ?? [];
  const lackedBy = (pods: Pod[]): string[] =>
    without(resourcesIn([...registered, ...devicesIn(pods)]), mayBeStale ? [] : resourcesIn(offered));
  // Which pods have finished takes far longer to tell.
  return lackedBy(snapshot.pods).length > 0 ? lackedBy(unfinishedPods(snapshot)) : [];
}

export interface Shortfall {
  /** In words, or null if the answer looks whole. */
  missing: string | null;
  /** No pod is listed, though some are expected. */
  isEmpty: boolean;
  /** No pod is listed, or only static ones, though others are expected. */
  lacksApiServer: boolean;
}

/** `ageMs` is the kubelet's. A caller that looks more than once takes it from an `ageKeeper`. */
export function shortfallOf(
  look: ReadResult,
  before: Snapshot | null,
  ageMs = kubeletAge(look.snapshot) ?? 0,
): Shortfall {
  const { snapshot } = look;
  const unlisted = missingPods(look, before);
  const pods = unique(unlisted.map(podLabel));
  const resources = missingResources(snapshot, before, ageMs);
  const unreported = look.asksApiServer ? unreportedPods(snapshot) : [];
  const parts = [
    ...(pods.length > 0 ? [`${counted(pods.length, 'pod')} (${someOf(pods, 4)})`] : []),
    ...(resources.length > 0 ? [`the devices of ${someOf(resources, 4)}`] : []),
    ...(unreported.length > 0 ? [`the new status of ${someOf(unreported.map(podLabel), 4)}`] : []),
  ];
  const listsNothing = snapshot.pods.length === 0;
  if (listsNothing && pods.length === 0 && !before) parts.unshift('any pod');
  return {
    missing: parts.join(' and ') || null,
    isEmpty: listsNothing && pods.length > 0,
    lacksApiServer: lacksApiServerPods(snapshot, unlisted),
  };
}

/**
 * The kubelet refuses a pod at once, but may take 10 s to give the API server its reason. Until then the pod is
 * still Running there, first with its old container statuses and then with none.
 */
function unreportedPods(snapshot: Snapshot): PodRow[] {
  return podTable(snapshot).pods.filter(({ record, status, phase, isFinished, isRunning }) => {
    const states = status?.containers.map(({ state }) => state) ?? [];
    if (!record || phase !== 'Running' || states.length === 0) return false;
    return (states.includes('running') && isRunning === false) || isFinished || states.every((state) => state === null);
  });
}

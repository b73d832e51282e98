// What a young kubelet's answer still lacks, judged by an earlier snapshot and by the node's files.

import { offeredDevices } from '../evidence/allocatable.ts';
import { checkpointOf } from '../evidence/checkpoints/index.ts';
import { unfinishedPods } from '../evidence/life.ts';
import { lacksApiServerPods, listsOnlyStaticPods } from '../model/api-server.ts';
import { unique, without } from '../model/collections.ts';
import { nameKey, ownerFinder, type PodIdentity } from '../model/identity.ts';
import { counted, someOf } from '../model/phrases.ts';
import { podLabel } from '../model/pod.ts';
import type { Pod, Snapshot } from '../model/snapshot.ts';
import type { Look } from './reader.ts';

/** Entries that `before` accounts for need no wait of their own: their pod is either expected anyway, or dead. */
function unlistedCheckpointPods(snapshot: Snapshot, before: Snapshot | null): Pod[] {
  const earlier = before ? [...before.pods, ...(checkpointOf(before, 'devices')?.pods ?? [])] : [];
  const findOwner = ownerFinder([...earlier, ...snapshot.pods]);
  const listed = new Set(snapshot.pods.map(nameKey));
  const entries = checkpointOf(snapshot, 'devices')?.pods ?? [];
  return entries.filter((entry) => !findOwner(entry) && !listed.has(nameKey(entry)));
}

function missingPods({ snapshot, logged = [] }: Look, before: Snapshot | null): PodIdentity[] {
  const listed = new Set(snapshot.pods.map(nameKey));
  const findOwner = ownerFinder(snapshot.pods);
  const earlier = (before ? unfinishedPods(before) : []).filter((pod) =>
    pod.name === null ? !findOwner(pod) : !listed.has(nameKey(pod)),
  );
  // Static pods need no API server, so they come first. Log directories linger, and so count only until then.
  const goesByLogs = !before?.reports.includes('pods') && listsOnlyStaticPods(snapshot);
  const others = goesByLogs ? logged.filter((pod) => !listed.has(nameKey(pod))) : [];
  return [...earlier, ...unlistedCheckpointPods(snapshot, before), ...others];
}

/** Resources come back one by one, as each plugin registers again. */
function missingResources(snapshot: Snapshot, before: Snapshot | null): string[] {
  const offered = offeredDevices(snapshot);
  if (!offered || (before && !snapshot.allocatable)) return [];
  const expected = before?.allocatable?.devices ?? [
    ...(checkpointOf(snapshot, 'devices')?.registered ?? []),
    ...unfinishedPods(snapshot).flatMap((pod) => pod.containers.flatMap((container) => container.devices)),
  ];
  const resourcesIn = (items: { resource: string }[]): string[] => unique(items.map((item) => item.resource));
  return without(resourcesIn(expected), resourcesIn(offered));
}

export interface Shortfall {
  /** In words, or null if the answer looks whole. */
  missing: string | null;
  /** No pod is listed, though some are expected. */
  isEmpty: boolean;
  /** No pod is listed, or only static ones, though others are expected. */
  lacksApiServer: boolean;
}

export function shortfallOf(look: Look, before: Snapshot | null): Shortfall {
  const { snapshot } = look;
  const unlisted = missingPods(look, before);
  const pods = unique(unlisted.map(podLabel));
  const resources = missingResources(snapshot, before);
  const parts = [
    ...(pods.length > 0 ? [`${counted(pods.length, 'pod')} (${someOf(pods, 4)})`] : []),
    ...(resources.length > 0 ? [`the devices of ${someOf(resources, 4)}`] : []),
  ];
  const listsNothing = snapshot.pods.length === 0;
  if (listsNothing && pods.length === 0 && !before) parts.unshift('any pod');
  return {
    missing: parts.join(' and ') || null,
    isEmpty: listsNothing && pods.length > 0,
    lacksApiServer: lacksApiServerPods(snapshot, unlisted),
  };
}

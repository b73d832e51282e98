// Which device plugins a restarted kubelet still lacks.

import { devicesIn } from '../../model/allocation.ts';
import { checkpointOf } from '../../model/checkpoint.ts';
import { unique, without } from '../../model/collections.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { YOUNG_MS } from '../../model/snapshot.ts';
import type { PluginFiles } from '../../model/waiting.ts';
import { resourcesIn } from '../../view/awaited.ts';
import { offeredDevices } from '../../view/offered.ts';
import { livePods, podTable } from '../../view/pods.ts';

/** The kubelet keeps a plugin that is away in its checkpoint for 5 minutes, and drops it at the next status update. */
export const PLUGIN_GRACE_MS = 330_000;

/** The resources that pods hold. Long after the start, a pod that may have finished is no reason to wait. */
function heldResources(snapshot: Snapshot, isRecent: boolean): string[] {
  const pods = livePods(podTable(snapshot)).filter(({ isRunning }) => isRecent || isRunning);
  const held = devicesIn(pods.map(({ record }) => record));
  // Only the checkpoint ever offers a device with an empty topology.
  return resourcesIn(checkpointOf(snapshot, 'devices') ? held : held.filter(({ numaNodes }) => numaNodes.length > 0));
}

/** The Node keeps a plugin that is away at a capacity of 0, but it takes a moment to hear of the restart. */
function awayByNode({ evidence }: Snapshot, ageMs: number): string[] {
  const resources = (evidence.node ?? []).flatMap((node) => node.resources);
  return resourcesIn(resources.filter(({ capacity }) => ageMs < (capacity === 0 ? PLUGIN_GRACE_MS : YOUNG_MS)));
}

/** For the looks of one wait. A plugin that was once expected stays so, also when the kubelet gives up on it. */
export function pluginTracker(): (snapshot: Snapshot, files: PluginFiles | undefined, ageMs: number) => string[] {
  let hadDevices: string[] = [];
  let named: string[] = [];
  return (snapshot: Snapshot, files: PluginFiles | undefined, ageMs: number): string[] => {
    const checkpoint = checkpointOf(snapshot, 'devices');
    if (!checkpoint && !snapshot.allocatable) return [];
    const isRecent = ageMs < PLUGIN_GRACE_MS;
    const registered = checkpoint?.registered ?? [];
    const recent = isRecent ? registered : [];
    const withDevices = recent.filter(({ ids }) => ids.length > 0);
    hadDevices = unique([...hadDevices, ...resourcesIn(withDevices), ...heldResources(snapshot, isRecent)]);
    named = unique([...named, ...resourcesIn(recent)]);

    const isCurrent = !isRecent || files?.isCheckpointCurrent;
    const offered = resourcesIn((isCurrent ? offeredDevices(snapshot) : snapshot.allocatable?.devices) ?? []);
    // A plugin without a healthy device looks just like a late one, but for its socket.
    const areAllBack = !isRecent || (files !== undefined && files.socketCount >= registered.length);
    const expected = [
      ...hadDevices,
      ...without(named, areAllBack ? resourcesIn(registered) : []),
      ...(checkpoint ? [] : awayByNode(snapshot, ageMs)),
    ];
    return without(unique(expected), offered);
  };
}

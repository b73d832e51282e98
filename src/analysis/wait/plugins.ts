// Which device plugins a restarted kubelet still lacks.
import { devicesIn, resourcesIn } from '../../model/allocation.ts';
import { unique, without } from '../../model/collections.ts';
import { STARTUP_MS } from '../../model/snapshot.ts';
import type { NodeView } from '../../view/node-view.ts';
import { livePods } from '../../view/pods.ts';
import type { KubeletDevice, ResourceRow } from '../../view/rows.ts';

/** The resources that pods hold. Long after the start, a pod that may have finished is no reason to wait. */
function heldResources(view: NodeView, isRecent: boolean): string[] {
  const held = devicesIn(
    livePods(view).flatMap(({ isRunning, listEntry }) => (isRecent || isRunning ? listEntry : [])),
  );
  // Only the checkpoint ever offers a device with an empty topology.
  return resourcesIn(
    view.checkpoints.includes('devices') ? held : held.filter(({ numaNodes }) => numaNodes.length > 0),
  );
}

/** Keeps state across the polls of one wait: a plugin stays expected even after the kubelet has dropped it. */
export function pluginTracker(): (view: NodeView, ageMs: number) => string[] {
  let hadDevices: string[] = [];
  let named: string[] = [];
  return (view: NodeView, ageMs: number): string[] => {
    if (!view.knowsOffer) return [];
    const isRecent = ageMs < STARTUP_MS.checkpoint;
    const registered = view.resources().filter((row) => row.registered !== null);
    const recent = isRecent ? registered : [];
    hadDevices = unique([
      ...hadDevices,
      ...resourcesIn(recent.filter((row) => row.registered)),
      ...heldResources(view, isRecent),
    ]);
    named = unique([...named, ...resourcesIn(recent)]);
    const isCurrent = !isRecent || view.pluginFiles?.isCurrent;
    const isBack = (device: KubeletDevice): boolean =>
      device.isOffered === true && (isCurrent || (!device.isOfferUnconfirmed && view.sources.allocatable === true));
    // Only its socket distinguishes a plugin without healthy devices from one that is late.
    const areAllBack = !isRecent || (view.pluginFiles?.socketCount ?? -1) >= registered.length;
    // The Node has a capacity of 0 for a plugin that is away, but only some seconds after the restart.
    const isAwayByNode = ({ counted }: ResourceRow): boolean =>
      counted !== null && ageMs < (counted.capacity === 0 ? STARTUP_MS.checkpoint : STARTUP_MS.pods);
    const expected = [
      ...hadDevices,
      ...without(named, areAllBack ? resourcesIn(registered) : []),
      ...(view.checkpoints.includes('devices') ? [] : resourcesIn(view.resources().filter(isAwayByNode))),
    ];
    return without(unique(expected), resourcesIn(view.deviceIds().filter(isBack)));
  };
}

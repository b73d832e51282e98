// The devices that plugins offer, by the allocatable reply and the device checkpoint.

import { deviceKey, devicesIn } from '../model/allocation.ts';
import { checkpointOf } from '../model/checkpoint.ts';
import { groupBy } from '../model/collections.ts';
import type { Allocatable, Device } from '../model/schema/list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { isGpuUuid } from '../model/vendors.ts';

export function registeredDevices(snapshot: Snapshot): Device[] | null {
  const registered = checkpointOf(snapshot, 'devices')?.registered;
  return registered?.flatMap(({ resource, ids }) => ids.map((id) => ({ resource, id, numaNodes: [] }))) ?? null;
}

/** The checkpoint keeps a plugin that has gone for five minutes. The Node hears of it within seconds. */
function withoutLostPlugins(devices: Device[], { evidence }: Snapshot): Device[] {
  const lost = new Set(
    evidence.node?.[0]?.resources.flatMap(({ resource, allocatable }) => (allocatable === 0 ? resource : [])),
  );
  return lost.size === 0 ? devices : devices.filter(({ resource }) => !lost.has(resource));
}

/**
 * The reply leaves out a device whose topology is present but empty, and the checkpoint has it as healthy. So it has the
 * devices of a plugin that has just gone. Those are told apart where they are known to have a topology, or none at all.
 */
export function unrepliedDevices(snapshot: Snapshot): Device[] {
  const replied = snapshot.allocatable?.devices;
  const registered = replied && registeredDevices(snapshot);
  if (!registered) return [];
  const byResource = groupBy(replied, ({ resource }) => resource);
  const held = devicesIn(snapshot.pods);
  const placed = held.filter(({ numaNodes }) => numaNodes.length > 0);
  const placedResources = new Set(placed.map(({ resource }) => resource));
  const accounted = new Set([...replied, ...placed].map(deviceKey));
  return withoutLostPlugins(registered, snapshot).filter(({ resource, id }) => {
    // NVIDIA's plugin gives a NUMA node or no topology, never an empty one.
    if (resource.startsWith('nvidia.com/') && isGpuUuid(id)) return false;
    const sibling = byResource.get(resource)?.[0];
    return (
      !accounted.has(deviceKey({ resource, id })) &&
      (sibling ? sibling.numaNodes.length > 0 : !placedResources.has(resource))
    );
  });
}

/**
 * Through 1.22 the reply also has the unhealthy devices, which the checkpoint leaves out. Only a checkpoint that was read
 * with the reply can say so, and not for a resource that it has no IDs of, as when a plugin is about to register.
 */
export function healthyAllocatable(snapshot: Snapshot): Allocatable | null {
  const { allocatable } = snapshot;
  const registered = snapshot.capturedAt === null ? null : registeredDevices(snapshot);
  if (!allocatable || !registered) return allocatable;
  const resources = new Set(registered.map(({ resource }) => resource));
  const healthy = new Set(registered.map(deviceKey));
  const isHealthy = (device: Device): boolean => !resources.has(device.resource) || healthy.has(deviceKey(device));
  return { ...allocatable, devices: allocatable.devices.filter(isHealthy) };
}

/** What the node offers: the allocatable reply, completed or replaced by the device checkpoint. */
export function offeredDevices(snapshot: Snapshot): Device[] | null {
  const allocatable = healthyAllocatable(snapshot);
  if (allocatable) return allocatable.devices.concat(unrepliedDevices(snapshot));
  const registered = registeredDevices(snapshot);
  return registered && withoutLostPlugins(registered, snapshot);
}

/** Whether `offeredDevices` has an answer. */
export function knowsOffer(snapshot: Snapshot): boolean {
  return snapshot.allocatable !== null || checkpointOf(snapshot, 'devices') !== undefined;
}

/** An extended resource can also be a mere number on the Node, for which no device is ever assigned. */
export function pluginResources(snapshot: Snapshot): Set<string> {
  const checkpoint = checkpointOf(snapshot, 'devices');
  const held = devicesIn([...snapshot.pods, ...(checkpoint?.pods ?? [])]);
  const resources = new Set<string>();
  for (const items of [snapshot.allocatable?.devices ?? [], checkpoint?.registered ?? [], held])
    for (const { resource } of items) resources.add(resource);
  return resources;
}

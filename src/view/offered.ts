// The devices that plugins offer, by the allocatable reply and the device checkpoint.
import { deviceKey, devicesIn, resourcesIn } from '../model/allocation.ts';
import { checkpointOf, registeredDevices } from '../model/checkpoint.ts';
import { areEqual, flatMapped, groupBy, NO_ITEMS, without } from '../model/collections.ts';
import { asksForClaims } from '../model/dra.ts';
import type { Device } from '../model/schema/list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { gpuVendorOf, isGpuUuid } from '../model/vendors.ts';
import { runningAttempt } from './containers.ts';
import { kubeletOf, lastPluginEvent } from './kubelet.ts';
import type { ContainerRow } from './rows.ts';

/** The checkpoint keeps a plugin that has gone for five minutes. The Node, the log and the sockets show it at once. */
function withoutLostPlugins(devices: Device[], snapshot: Snapshot): Device[] {
  const kubelet = kubeletOf(snapshot);
  const files = checkpointOf(snapshot, 'devices')?.plugins;
  const isLost = (resource: string): boolean => {
    const counted = snapshot.evidence.node?.[0]?.resources.find((each) => each.resource === resource);
    const last = lastPluginEvent(kubelet, resource);
    if (counted || last) return counted?.allocatable === 0 || last?.event === 'plugin-gone';
    if (!snapshot.allocatable || snapshot.allocatable.devices.some((each) => each.resource === resource)) return false;
    return files ? !files.isCurrent || files.socketCount === 0 : Boolean(kubelet.start?.isSeen);
  };
  const lost = new Set(resourcesIn(devices).filter(isLost));
  return lost.size === 0 ? devices : devices.filter(({ resource }) => !lost.has(resource));
}

/** By resource, the IDs that the checkpoint has and those that the reply has, where they are not just the same. */
function disagreements(snapshot: Snapshot): { resource: string; registered: string[]; replied: string[] }[] {
  const checkpoint = checkpointOf(snapshot, 'devices');
  if (!checkpoint || !snapshot.allocatable) return [];
  const byResource = groupBy(snapshot.allocatable.devices, ({ resource }) => resource);
  return checkpoint.registered
    .map(({ resource, ids }) => ({
      resource,
      registered: ids,
      replied: byResource.get(resource)?.map(({ id }) => id) ?? [],
    }))
    .filter(({ registered, replied }) => !areEqual(registered, replied));
}

/**
 * The devices that the checkpoint has and the reply lacks. The reply leaves out a healthy device whose topology is
 * present but empty, and also the devices of a plugin that has just gone. Only the first kind is returned, as far as
 * the two can be distinguished.
 */
function unrepliedDevices(snapshot: Snapshot): Device[] {
  const unreplied = disagreements(snapshot).flatMap(({ resource, registered, replied }) =>
    without(registered, replied).map((id) => ({ resource, id, numaNodes: [] })),
  );
  if (unreplied.length === 0) return [];
  const byResource = groupBy(snapshot.allocatable?.devices ?? [], ({ resource }) => resource);
  const held = devicesIn(snapshot.pods);
  const placed = held.filter(({ numaNodes }) => numaNodes.length > 0);
  const placedResources = new Set(placed.map(({ resource }) => resource));
  const accounted = new Set(placed.map(deviceKey));
  return withoutLostPlugins(unreplied, snapshot).filter(({ resource, id }) => {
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
 * Through 1.22 the reply also has unhealthy devices, which the checkpoint leaves out. That is used only if both were
 * read at the same time, and if the checkpoint has any device of the resource.
 */
export function healthTest(snapshot: Snapshot): (device: Device) => boolean {
  const known =
    snapshot.capturedAt === null ? [] : disagreements(snapshot).filter(({ registered }) => registered.length > 0);
  const healthy = new Map(known.map(({ resource, registered }) => [resource, new Set(registered)]));
  return ({ resource, id }: Device): boolean => healthy.get(resource)?.has(id) ?? true;
}

/** What completes or replaces the allocatable reply. */
export function offeredByCheckpoint(snapshot: Snapshot): Device[] {
  return snapshot.allocatable ? unrepliedDevices(snapshot) : withoutLostPlugins(registeredDevices(snapshot), snapshot);
}

/** What the node offers, or null where that is unknown. */
export function offeredDevices(snapshot: Snapshot): Device[] | null {
  if (!knowsOffer(snapshot)) return null;
  return (snapshot.allocatable?.devices.filter(healthTest(snapshot)) ?? []).concat(offeredByCheckpoint(snapshot));
}

/** Whether `offeredDevices` has an answer. */
export function knowsOffer(snapshot: Snapshot): boolean {
  return snapshot.allocatable !== null || checkpointOf(snapshot, 'devices') !== undefined;
}

/** If a container runs with a GPU that the kubelet does not record, its request was for a plugin's resource. */
function forgottenResources(container: ContainerRow): string[] {
  const { status, recorded } = container;
  if (!status?.requests.length || recorded.length > 0 || asksForClaims(status)) return NO_ITEMS;
  const names = runningAttempt(container)?.given?.deviceNames ?? [];
  return resourcesIn(status.requests).filter((resource) => gpuVendorOf(resource) === 'nvidia' && names.some(isGpuUuid));
}

/** An extended resource can also be a mere number on the Node, for which no device is ever assigned. */
export function pluginResources(snapshot: Snapshot, containers: ContainerRow[]): Set<string> {
  const checkpoint = checkpointOf(snapshot, 'devices');
  const held = devicesIn([...snapshot.pods, ...(checkpoint?.pods ?? [])]);
  const logged = snapshot.evidence.log?.starts.flatMap(({ events }) =>
    events.filter((each) => each.event === 'plugin-registered'),
  );
  const resources = new Set(flatMapped(containers, forgottenResources));
  for (const items of [snapshot.allocatable?.devices ?? [], checkpoint?.registered ?? [], held, logged ?? []])
    for (const { resource } of items) resources.add(resource);
  return resources;
}

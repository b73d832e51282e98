import { groupsOf, unique, without } from '../../model/collections.ts';
import type { EvidenceName } from '../../model/evidence.ts';
import type { InventoryDevice, WitnessedHolder } from '../../model/schema/device-list.ts';
import { isToken } from '../../model/vendors.ts';
import { holderOfRow } from '../../view/containers.ts';
import { namesOfDevice } from '../../view/devices.ts';
import { holdersOfRow } from '../../view/holders.ts';
import type { ContainerRow, DeviceId, GivenUse, Use } from '../../view/rows.ts';

export interface Witnessed {
  container: ContainerRow;
  witness: EvidenceName;
}

export function asWitnessed(use: Use | GivenUse): Witnessed {
  return { container: use.container, witness: 'allocation' in use ? use.allocation.witness : 'runtime' };
}

function stateOf({ isRunning, isFinishedInit }: ContainerRow): WitnessedHolder['state'] {
  if (isFinishedInit) return 'finished-init';
  return isRunning === null ? null : isRunning ? 'running' : 'not-running';
}

/** Each container once, with all who say that it holds the device. */
export function witnessedHolders(all: Witnessed[]): WitnessedHolder[] {
  return groupsOf(all, ({ container }) => container).map((group) => ({
    ...holderOfRow(group[0].container),
    witnesses: unique(group.map(({ witness }) => witness)),
    state: stateOf(group[0].container),
  }));
}

/** Those who have the device under another of its names. The kubelet would still hand it out under this one. */
export function otherNamesHolders(device: DeviceId): Witnessed[] {
  const { row } = device;
  const whole =
    row.parent && !isToken(device.id) ? holdersOfRow(row.parent).filter(({ witness }) => witness !== 'runtime') : [];
  const parts = row.parts.filter(({ ids }) => ids.some(({ isOfferedAgain }) => isOfferedAgain)).flatMap(holdersOfRow);
  return [...parts, ...(row.ids.length > 1 ? holdersOfRow({ ...row, ids: without(row.ids, [device]) }) : []), ...whole];
}

export function entryOf(device: DeviceId, node: string | null): Omit<InventoryDevice, 'state' | 'holders'> {
  const { resource, id, numaNodes } = device;
  return { node, resource, id, names: namesOfDevice(device), numaNodes };
}

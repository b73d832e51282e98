// The devices of DRA drivers, each with its state and its holders.

import { deviceKey, pooledId } from '../../model/allocation.ts';
import { checkpointOf } from '../../model/checkpoint.ts';
import { groupBy } from '../../model/collections.ts';
import { asksForClaims } from '../../model/dra.ts';
import { holderOf } from '../../model/finding.ts';
import { missingEvidence, newGap } from '../../model/gap.ts';
import { podKey } from '../../model/identity.ts';
import type { DeviceState } from '../../model/inventory.ts';
import { someOf } from '../../model/phrases.ts';
import { isTerminal, podLabel } from '../../model/pod.ts';
import type { InventoryDevice, WitnessedHolder } from '../../model/schema/device-list.ts';
import type { PodStatus } from '../../model/schema/pod-list.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { gateWitness } from '../../view/claims/missing.ts';
import { type OfferedDevice, overlapTest, sliceDevices } from '../../view/claims/offered.ts';
import { withOwnDevices } from '../../view/claims/requests.ts';
import { type ClaimUse, recordedUses, unrecordedUses, usedDevice } from '../../view/claims/uses.ts';
import type { NodeView } from '../../view/index.ts';
import { holdersOf, showsEveryHolder } from './holders.ts';

interface ClaimInventory {
  devices: InventoryDevice[];
  knowsFree(driver: string): boolean;
  gaps: Gap[];
}

type Taken = Pick<InventoryDevice, 'resource' | 'id' | 'holders'>;

/** The checkpoint has what List leaves out: the claims of init containers, and all behind a closed feature gate. */
function usesOf(view: NodeView): ClaimUse[] {
  const { snapshot, isFinished } = view;
  const uses = [
    ...recordedUses(withOwnDevices(snapshot).pods.filter((pod) => !isFinished(pod))),
    ...unrecordedUses(view),
  ];
  const shown = new Set(uses.map(({ claim }) => claim));
  const entries = (checkpointOf(snapshot, 'claims')?.pods ?? []).filter(({ phase }) => !isTerminal(phase));
  return [...uses, ...recordedUses(snapshot.apis.length > 0 ? entries : []).filter(({ claim }) => !shown.has(claim))];
}

/** A claim keeps its devices until the scheduler takes them back, whether or not a pod runs with it. */
function takenDevices({ evidence }: NodeView, uses: ClaimUse[]): Map<string, Taken> {
  const allocated = (evidence.claims ?? []).flatMap(({ namespace, pods, devices }) => {
    const holders = pods.map((pod): WitnessedHolder => ({ ...holderOf({ namespace, ...pod }), witnesses: ['claims'] }));
    return devices.map((device) => ({ resource: device.driver, id: pooledId(device), holders }));
  });
  const used = [...groupBy(uses, usedDevice).values()].map((group) => {
    return { resource: group[0].allocation.resource, id: group[0].id, holders: holdersOf(group) };
  });
  return new Map([...allocated, ...used].map((device) => [deviceKey(device), device]));
}

/** The unfinished pods that ask for more claims than anything shows for them. */
function podsWithUnseenClaims({ snapshot, evidence }: NodeView, uses: ClaimUse[]): PodStatus[] {
  const listed = snapshot.pods.flatMap((pod) =>
    pod.containers.flatMap(({ claims }) => claims.map(({ name }) => ({ pod, name }))),
  );
  const used = uses.map(({ allocation: { pod }, claim }) => ({ pod, name: claim.slice(claim.indexOf('/') + 1) }));
  const reserved = (evidence.claims ?? []).flatMap(({ namespace, name, pods }) =>
    pods.map((pod) => ({ pod: { namespace, ...pod }, name })),
  );
  const seen = groupBy([...listed, ...used, ...reserved], ({ pod }) => podKey(pod));
  return (snapshot.podList ?? []).filter((status) => {
    if (isTerminal(status.phase) || !status.containers.some(asksForClaims)) return false;
    const names = new Set(seen.get(podKey(status))?.map(({ name }) => name));
    return names.size === 0 || status.claimNames.some(({ name }) => !names.has(name));
  });
}

/** A List without claims may come from behind a closed feature gate, so it does not show that nobody has one. */
function showsEveryClaim(view: NodeView): boolean {
  const { snapshot, evidence } = view;
  // A pod list of one namespace says nothing of what the other pods ask for.
  const hasEveryStatus = evidence.pods !== undefined && view.pods.every(view.statusOf);
  if (evidence.claims || hasEveryStatus || checkpointOf(snapshot, 'claims')) return snapshot.filters.length === 0;
  return showsEveryHolder(snapshot, 'claims') && gateWitness(view) !== null;
}

function unseenClaimGap(pods: PodStatus[]): Gap {
  const message = `No DRA device is called free: nothing shows the devices of ${someOf(pods.map(podLabel), 3)}.`;
  return newGap('cannot-tell', message);
}

export function claimInventory(view: NodeView): ClaimInventory {
  const { snapshot, evidence } = view;
  const uses = usesOf(view);
  const taken = takenDevices(view, uses);
  const offered = sliceDevices(snapshot);
  const unseen = podsWithUnseenClaims(view, uses);
  const isComplete = showsEveryClaim(view);
  const overlaps = overlapTest(
    snapshot,
    [...taken.keys()].flatMap((key) => offered.get(key) ?? []),
  );
  const idleState = (device: OfferedDevice): DeviceState => {
    if (device.isTainted || overlaps(device)) return 'unavailable';
    return isComplete && unseen.length === 0 ? 'free' : 'unknown';
  };
  const place = ({ resource, id }: Taken | OfferedDevice): Omit<InventoryDevice, 'state' | 'holders'> => {
    return { node: snapshot.node, resource, id, numaNodes: offered.get(deviceKey({ resource, id }))?.numaNodes ?? [] };
  };
  const idle = [...offered.values()].filter((device) => !taken.has(deviceKey(device)));
  const drivers = new Set([...offered.values()].map(({ resource }) => resource));
  return {
    devices: [
      ...[...taken.values()].map((device) => ({ ...place(device), state: 'held' as const, holders: device.holders })),
      ...idle.map((device) => ({ ...place(device), state: idleState(device), holders: [] })),
    ],
    knowsFree: (driver: string) => isComplete && drivers.has(driver),
    gaps: [
      ...(taken.size > 0 && !evidence.slices ? [missingEvidence('slices', [])] : []),
      ...(idle.length > 0 && !evidence.claims ? [missingEvidence('claims', [])] : []),
      ...(idle.length > 0 && unseen.length > 0 ? [unseenClaimGap(unseen)] : []),
    ],
  };
}

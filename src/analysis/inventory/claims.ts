// The devices of DRA drivers, each with its state and its holders.
import { claimLabel, claimsOf } from '../../model/allocation.ts';
import { groupsOf, without } from '../../model/collections.ts';
import { asksForClaims } from '../../model/dra.ts';
import { holderOf } from '../../model/finding.ts';
import { cannotTell, missingEvidence } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import { isTerminal, podLabel } from '../../model/pod.ts';
import type { InventoryDevice, WitnessedHolder } from '../../model/schema/device-list.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { showsEveryHolder } from '../../view/node-facts.ts';
import type { NodeView } from '../../view/node-view.ts';
import { livePods } from '../../view/pods.ts';
import type { DeviceId, PodRow } from '../../view/rows.ts';
import { overlapTest } from '../../view/slices.ts';
import { asWitnessed, entryOf, otherNamesHolders, witnessedHolders } from './holders.ts';

interface ClaimInventory {
  devices: InventoryDevice[];
  knowsFree(driver: string): boolean;
  gaps: Gap[];
}

/** What no container of a pod names is still the pod's, and no other pod can have it. */
function claimHolders({ claimed, claims }: DeviceId, view: NodeView): WitnessedHolder[] {
  if (claimed.length === 0) {
    const reserved = claims
      .slice(-1)
      .flatMap(({ namespace, pods }) => pods.map((pod) => holderOf({ namespace, ...pod })));
    return reserved.map((holder) => ({ ...holder, witnesses: ['claims'], state: null }));
  }
  const witnessed = groupsOf(claimed, ({ container }) => container.pod).flatMap((uses) => {
    const own = uses.filter(({ isRequested }) => isRequested);
    return own.length > 0
      ? own.map(asWitnessed)
      : { ...asWitnessed(uses[0]), container: view.containerOf(uses[0].container.pod, null) };
  });
  return witnessedHolders(witnessed);
}

/** The unfinished pods that ask for more claims than anything shows for them. */
function podsWithUnseenClaims(view: NodeView): PodRow[] {
  return view.pods.filter((pod) => {
    const { status, record, containers, reservedClaims } = pod;
    if (!status || isTerminal(status.phase) || !status.containers.some(asksForClaims)) return false;
    const used = containers.flatMap(({ claimed }) => claimed.map(({ claim }) => claim));
    const seen = new Set([...used, ...[...claimsOf(record ? [record] : []), ...reservedClaims].map(claimLabel)]);
    return seen.size === 0 || status.claimNames.some(({ name }) => !seen.has(claimLabel({ ...status, name })));
  });
}

/** A List without claims may come from behind a closed feature gate, so it does not show that nobody has one. */
function showsEveryClaim(view: NodeView): boolean {
  const { sources } = view;
  // A pod list of one namespace says nothing of what the other pods ask for.
  const hasEveryStatus = sources.pods && livePods(view).every(({ status }) => status);
  if (sources.claims || hasEveryStatus || view.checkpoints.includes('claims')) return view.filters.length === 0;
  return showsEveryHolder(view, 'claims') && view.claimsReportedBy() !== null;
}

function unseenClaimGap(pods: PodRow[]): Gap {
  const message = `No DRA device is called free: nothing shows the devices of ${someOf(pods.map(podLabel), 3)}.`;
  return cannotTell('claims-unlisted', message);
}

export function claimInventory(view: NodeView): ClaimInventory {
  const { sources } = view;
  const all = view.deviceIds().filter(({ kind, isNamed }) => kind === 'claims' && isNamed);
  const taken = all.filter(({ claimed, claims }) => claimed.length + claims.length > 0);
  const idle = without(all, taken).filter(
    ({ slice, unhealthyBy, isOffered }) => slice || (unhealthyBy && isOffered === null),
  );
  const unseen = podsWithUnseenClaims(view);
  const isComplete = showsEveryClaim(view);
  const overlaps = overlapTest(
    view.counters,
    taken.flatMap(({ slice }) => slice ?? []),
  );
  const isUnavailable = ({ isOffered, unhealthyBy, row }: DeviceId): boolean =>
    isOffered === false || unhealthyBy !== null || row.isPresent === false;
  const idleEntry = (device: DeviceId): InventoryDevice => {
    const holders = witnessedHolders(otherNamesHolders(device));
    const entry = { ...entryOf(device, view.node), holders };
    if (isUnavailable(device) || (device.slice && overlaps(device.slice)))
      return { ...entry, state: 'unavailable', holders: [] };
    if (holders.length > 0) return { ...entry, state: 'unrecorded' };
    return { ...entry, state: isComplete && unseen.length === 0 ? 'free' : 'unknown' };
  };
  const takenEntry = (device: DeviceId): InventoryDevice => ({
    ...entryOf(device, view.node),
    state: isUnavailable(device) ? 'unavailable' : 'held',
    holders: claimHolders(device, view),
  });
  const drivers = new Set(all.flatMap(({ slice }) => slice?.resource ?? []));
  return {
    devices: [...taken.map(takenEntry), ...idle.map(idleEntry)],
    knowsFree: (driver: string) => isComplete && drivers.has(driver),
    gaps: [
      ...(taken.length > 0 && !sources.slices ? [missingEvidence('slices', [])] : []),
      ...(idle.length > 0 && !sources.claims ? [missingEvidence('claims', [])] : []),
      ...(idle.length > 0 && unseen.length > 0 ? [unseenClaimGap(unseen)] : []),
    ],
  };
}

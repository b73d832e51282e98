// What each running container was given, in the kubelet's words.

import { allocationsOf } from '../../model/allocation.ts';
import { compareText, groupBy, indexBy, keyOf } from '../../model/collections.ts';
import { selectorOf } from '../../model/filter.ts';
import { podFinder } from '../../model/identity.ts';
import { podOf } from '../../model/pod.ts';
import type { AllocateResponse, Given, Runtime, RuntimeContainer } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { hasDeviceRefs, isCounter, isNumber, parentOf, VENDORS, type Vendor } from '../../model/vendors.ts';
import { claimedDeviceFinder } from './claimed.ts';
import { allocateResponsesOf, bestRefs, idsByRef, isIndirect } from './id-by-ref.ts';
import { type DeviceName, type Offers, offersOf } from './offers.ts';

export interface GivenDevice extends DeviceName {
  container: RuntimeContainer;
  kind: 'devices' | 'claims';
  /** False where `id` is a device node or a GPU's number, because nothing says what the kubelet calls it. */
  isNamed: boolean;
  /** Null where it could be either. Where it is not, a named `id` is what the kubelet's IDs are shares of. */
  isExclusive: boolean | null;
  /** The resources that it could be of. `resource` is the first. */
  resources: string[];
}

export interface Sight {
  runtime: Runtime;
  devices: GivenDevice[];
  /** The containers that pick GPUs by a number that no plugin gave them. */
  indexUsers: Set<RuntimeContainer>;
  offers: Offers;
}

interface Running {
  container: RuntimeContainer;
  given: Given;
  /** The resources that List has for it. */
  listed: string[];
  grants: AllocateResponse[];
}

/** Whether it is just one of the kubelet's IDs. */
export function isIdentified({ isNamed, isExclusive }: GivenDevice): boolean {
  return isNamed && isExclusive === true;
}

function runningIn({ containers }: Runtime, snapshot: Snapshot): Running[] {
  const findPod = podFinder(snapshot.pods);
  const grants = groupBy(allocateResponsesOf(snapshot), ({ uid, container }) => keyOf(uid, container));
  return containers.flatMap((container) => {
    const { given, uid, name } = container;
    if (!hasDeviceRefs(given)) return [];
    const pod = findPod(podOf(container));
    const listed = (pod ? allocationsOf(pod) : [])
      .filter(
        (allocation) =>
          allocation.container === name && (allocation.kind === 'devices' || allocation.kind === 'claims'),
      )
      .map(({ resource }) => resource);
    return { container, given, listed, grants: grants.get(keyOf(uid, name)) ?? [] };
  });
}

/** Monitoring resources, general-purpose plugins and DRA drivers hand out a vendor's nodes by rules of their own. */
function comesFromElsewhere(ref: string, { listed, grants }: Running, resources: string[]): boolean {
  const foreign = grants.filter(({ resource }) => !resources.includes(resource));
  if (foreign.some((grant) => [...grant.deviceNodes, ...grant.deviceNames].includes(ref))) return true;
  const unexplained = listed.filter((resource) => !grants.some((grant) => grant.resource === resource));
  return unexplained.length > 0 && !listed.some((resource) => resources.includes(resource));
}

function vendorDevices(vendor: Vendor, running: Running[], snapshot: Snapshot, sight: Sight): GivenDevice[] {
  const { offers } = sight;
  const marked = running.map((each) => ({ ...each, refs: bestRefs(vendor, each.given) }));
  if (marked.every(({ refs }) => refs.length === 0)) return [];
  const resources = offers.resourcesOf(vendor);
  const allRefs = marked.map(({ refs }) => refs);
  const idByRef = idsByRef(vendor, snapshot, offers, allRefs);
  const usesNumbers = (grant: AllocateResponse): boolean => grant.deviceNames.some(isNumber);
  const isNumbered = allocateResponsesOf(snapshot).some(usesNumbers);

  return marked.flatMap((each) => {
    const { container, listed, grants, refs } = each;
    const named = ({ resource, id }: DeviceName): GivenDevice => {
      const isExclusive = offers.isExclusive({ resource, id });
      const name = isExclusive ? id : (parentOf(id) ?? id);
      return { container, kind: 'devices', resource, id: name, isNamed: true, isExclusive, resources: [resource] };
    };
    const unnamed = (id: string, candidates: string[]): GivenDevice[] => {
      const [resource] = candidates;
      if (resource === undefined) return [];
      const isExclusive =
        candidates.every(offers.hasOnlyExclusive) || (candidates.some(offers.hasOnlyExclusive) && null);
      return [{ container, kind: 'devices', resource, id, isNamed: false, isExclusive, resources: candidates }];
    };
    const own = resources.filter((resource) => listed.includes(resource));
    const ownGrants = grants.filter(({ resource }) => resources.includes(resource));
    // Without the checkpoint, a holder's number may well be its plugin's.
    const mayBeNumbered = ownGrants.length > 0 ? ownGrants.some(usesNumbers) : isNumbered || own.length > 0;

    return refs.flatMap((ref): GivenDevice[] => {
      if (!isIndirect(ref)) {
        const devices = offers.named(ref).filter(({ resource }) => !isCounter(resource));
        const device = devices.find(({ resource }) => listed.includes(resource)) ?? devices[0];
        return device ? [named(device)] : [];
      }
      const meaning = idByRef.get(ref);
      if (meaning === 'common' || comesFromElsewhere(ref, each, resources)) return [];
      if (isNumber(ref) && !mayBeNumbered) {
        if (!each.given.isPrivileged) sight.indexUsers.add(container);
        return [];
      }
      if (!meaning) return vendor.resource ? unnamed(ref, own.length > 0 ? own : resources) : [];
      return meaning.id === null ? unnamed(ref, [meaning.resource]) : [named({ ...meaning, id: meaning.id })];
    });
  });
}

function claimedDevices(running: Running[], snapshot: Snapshot): GivenDevice[] {
  const find = claimedDeviceFinder(snapshot);
  return running.flatMap(({ container, given }) =>
    find(given.deviceNames).map(
      (device): GivenDevice => ({
        ...device,
        container,
        kind: 'claims',
        isNamed: true,
        isExclusive: true,
        resources: [device.resource],
      }),
    ),
  );
}

/** Of the running containers. A privileged one holds only what was named for it. */
export function sightOf(runtime: Runtime, snapshot: Snapshot): Sight {
  const running = runningIn(runtime, snapshot);
  const sight: Sight = { runtime, devices: [], indexUsers: new Set(), offers: offersOf(snapshot) };
  const all = [
    ...VENDORS.flatMap((vendor) => vendorDevices(vendor, running, snapshot, sight)),
    ...claimedDevices(running, snapshot),
  ];
  // What a filter took out of the kubelet's record is not forgotten.
  const selectors = snapshot.filters.map(selectorOf);
  const shown = all.filter(({ resources }) => selectors.every(({ resource }) => resources.every(resource)));
  const distinct = indexBy(shown, ({ container, resource, id }) => keyOf(container.id, resource, id));
  return { ...sight, devices: [...distinct.values()].sort((a, b) => compareText(a.id, b.id)) };
}

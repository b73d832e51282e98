// The running containers, each with what the kubelet records for it, and where its refs may have come from.

import { checkpointOf } from '../../model/checkpoint.ts';
import { groupBy, keyOf, unique } from '../../model/collections.ts';
import { asksForClaims } from '../../model/dra.ts';
import { podFinder } from '../../model/identity.ts';
import { podOf } from '../../model/pod.ts';
import type { AllocateResponse, Given, Runtime, RuntimeContainer } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { isGpuUuid, parentOf, VENDORS } from '../../model/vendors.ts';
import { allocateResponsesOf, isNode, type Meaning } from './id-by-ref.ts';
import type { DeviceName, Offers } from './offers.ts';

export interface Running {
  container: RuntimeContainer;
  given: Given;
  /** What the kubelet records for it, of plugins. */
  recorded: DeviceName[];
  resources: string[];
  grants: AllocateResponse[];
  hasClaims: boolean;
}

export function runningIn({ containers }: Runtime, snapshot: Snapshot): Running[] {
  const findPod = podFinder(snapshot.pods);
  const findStatus = podFinder(snapshot.podList ?? []);
  const grantsOf = groupBy(allocateResponsesOf(snapshot), ({ uid, container }) => keyOf(uid, container));
  const claimers = new Set(checkpointOf(snapshot, 'claims')?.pods.map(({ uid }) => uid));
  return containers.flatMap((container) => {
    const { given, uid, name } = container;
    if (!given) return [];
    const listed = findPod(podOf(container))?.containers.find((each) => each.name === name);
    const spec = findStatus(podOf(container))?.containers.find((each) => each.name === name);
    const grants = grantsOf.get(keyOf(uid, name)) ?? [];
    const recorded = [
      ...(listed?.devices ?? []),
      ...grants.flatMap(({ resource, ids }) => ids.map((id) => ({ resource, id }))),
    ];
    const hasClaims = Boolean(listed?.claims.length) || (spec ? asksForClaims(spec) : claimers.has(uid));
    return {
      container,
      given,
      recorded,
      resources: unique(recorded.map(({ resource }) => resource)),
      grants,
      hasClaims,
    };
  });
}

/** Whether NVIDIA's toolkit can give the container every device of that resource, whatever it holds. */
export function seesAllOf(resource: string, given: Given, offers: Offers): boolean {
  return given.seesAll && offers.idsOf(resource).some(isGpuUuid);
}

/** CRI-O tells only the spec, in which nothing sets a plugin's nodes apart from those that CDI has added. */
function mayBeByCdi(node: string, resource: string, { given, resources, hasClaims }: Running, offers: Offers): boolean {
  return (
    hasClaims ||
    resources.some((other) => other !== resource) ||
    seesAllOf(resource, given, offers) ||
    VENDORS.some((vendor) => vendor.extraNode?.test(node) && given.deviceNodes.some((each) => vendor.node?.test(each)))
  );
}

/**
 * For a ref that is in none of the container's own answers. Monitoring resources, general-purpose plugins and DRA
 * drivers hand out a vendor's nodes by rules of their own.
 */
export function mayComeFromElsewhere(
  ref: string,
  { resource, id }: Pick<Meaning, 'resource' | 'id'>,
  running: Running,
  { runtime, offers }: { runtime: Runtime; offers: Offers },
): boolean {
  const { recorded, resources, grants, hasClaims } = running;
  if (recorded.some((device) => device.resource === resource && (parentOf(device.id) ?? device.id) === id))
    return false;
  if (isNode(ref) && runtime.name !== 'containerd') return mayBeByCdi(ref, resource, running, offers);
  if (hasClaims && !isNode(ref)) return true;
  return !resources.includes(resource) && resources.some((other) => !grants.some((grant) => grant.resource === other));
}

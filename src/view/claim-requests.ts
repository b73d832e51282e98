// List shows a container with its whole claim. The container has only the devices of the requests that it names.
import { claimLabel, claimsOf, pooledId } from '../model/allocation.ts';
import { checkpointOf } from '../model/checkpoint.ts';
import { groupBy, groupsOf, keyOf, unique } from '../model/collections.ts';
import { cannotTell } from '../model/gap.ts';
import { podFinder } from '../model/identity.ts';
import { someOf } from '../model/phrases.ts';
import type { Claim, ClaimDevice, Pod } from '../model/schema/list.ts';
import type { PodStatus } from '../model/schema/pod-list.ts';
import type { Gap, Snapshot } from '../model/schema/snapshot.ts';
import { newContainer } from '../model/snapshot.ts';

/** The requests of a claim that a container names. Null stands for all of them. */
export function namedRequests(status: PodStatus, container: string | null, claim: string): (string | null)[] {
  const references = status.containers.find(({ name }) => name === container)?.claimRequests ?? [];
  const nameOf = (alias: string): string => status.claimNames.find((each) => each.alias === alias)?.name ?? claim;
  return references.filter(({ alias }) => nameOf(alias) === claim).map(({ request }) => request);
}

/** `gpu/large` is one of the alternatives of the request `gpu`. A device without a request is for every container. */
export function isNamed(requests: string[], named: (string | null)[]): boolean {
  const coverages = requests.map((request) => request.replace(/\/.*/, ''));
  return named.some((name) => name === null || requests.length === 0 || [...requests, ...coverages].includes(name));
}

type RequestFinder = (claim: Claim, device: ClaimDevice) => string[] | undefined;

/** The requests that a claim's device is for. The kubelet goes by its checkpoint, so that counts first. */
export function requestFinder(snapshot: Snapshot): RequestFinder {
  const recorded = groupBy(checkpointOf(snapshot, 'claims')?.claimRequests ?? [], ({ namespace, claim, driver, id }) =>
    keyOf(namespace, claim, driver, id),
  );
  const allocated = groupBy(
    (snapshot.evidence.claims ?? []).flatMap(({ namespace, name, devices }) =>
      devices.map((each) => ({ key: keyOf(namespace, name, each.driver, pooledId(each)), requests: [each.request] })),
    ),
    ({ key }) => key,
  );
  return ({ namespace, name }: Claim, device: ClaimDevice): string[] | undefined => {
    const key = keyOf(namespace, name, device.driver, pooledId(device));
    return (recorded.get(key) ?? allocated.get(key))?.flatMap(({ requests }) => requests);
  };
}

function withOwnDevicesOf(pod: Pod, status: PodStatus, requestsOf: RequestFinder): Pod {
  const containers = pod.containers.map((container) => ({
    ...container,
    claims: container.claims.map((claim) => {
      const named = namedRequests(status, container.name, claim.name);
      const isOwn = (device: ClaimDevice): boolean => isNamed(requestsOf(claim, device) ?? [], named);
      return named.length > 0 ? { ...claim, devices: claim.devices.filter(isOwn) } : claim;
    }),
  }));
  // What no listed container names is still the pod's, and no other pod can have it.
  const shown = new Set(claimsOf([{ ...pod, containers }]).flatMap((claim) => claim.devices.map(keyIn(claim))));
  const claims = groupsOf(claimsOf([pod]), claimLabel)
    .map(([claim]) => ({ ...claim, devices: claim.devices.filter((device) => !shown.has(keyIn(claim)(device))) }))
    .filter(({ devices }) => devices.length > 0);
  const rest = claims.length > 0 ? [newContainer({ listedBy: pod.listedBy, claims })] : [];
  return { ...pod, containers: [...containers, ...rest] };
}

function keyIn(claim: Claim): (device: ClaimDevice) => string {
  return (device: ClaimDevice): string => keyOf(claim.name, device.driver, pooledId(device));
}

/** For showing only. Beside a view that lacks this evidence, it would look like a loss. */
export function withOwnDevices(snapshot: Snapshot): Snapshot {
  if (!snapshot.podList) return snapshot;
  const statusOf = podFinder(snapshot.podList);
  const requestsOf = requestFinder(snapshot);
  const pods = snapshot.pods.map((pod) => {
    const status = statusOf(pod);
    return status ? withOwnDevicesOf(pod, status, requestsOf) : pod;
  });
  return { ...snapshot, pods };
}

/** Without the pod list, only a claim that several containers have is doubted: nearly every other is used whole. */
export function wholeClaimGaps(snapshot: Snapshot): Gap[] {
  const statusOf = podFinder(snapshot.podList ?? []);
  const requestsOf = requestFinder(snapshot);
  const uses = snapshot.pods.flatMap((pod) =>
    pod.containers.flatMap(({ name, claims }) =>
      claims.flatMap((claim) => (name !== null && claim.devices.length > 1 ? { pod, name, claim } : [])),
    ),
  );
  const doubted = groupsOf(uses, ({ claim }) => claimLabel(claim)).flatMap((group) =>
    group.filter(({ pod, name, claim }) => {
      const status = statusOf(pod);
      const named = status ? namedRequests(status, name, claim.name) : [];
      if (named.length === 0) return group.length > 1;
      return !named.includes(null) && claim.devices.some((device) => !requestsOf(claim, device));
    }),
  );
  if (doubted.length === 0) return [];
  const labels = someOf(unique(doubted.map(({ claim }) => claimLabel(claim))), 3);
  const message =
    `Each container is shown with the whole claim (${labels}), though it may have only one request's devices. ` +
    'The pod list tells which, together with the ResourceClaims or dra_manager_state (--with).';
  return [cannotTell('claim-requests-unknown', message)];
}

// The `claimed` cell: who has which DRA device through which claim, by the kubelet and by the scheduler.
import {
  type Allocation,
  claimDeviceIds,
  claimEntries,
  claimLabel,
  claimsOf,
  hasClaims,
  pooledId,
  witnessOf,
} from '../model/allocation.ts';
import { checkpointOf } from '../model/checkpoint.ts';
import { groupBy, groupsOf, indexBy, keyOf, unique } from '../model/collections.ts';
import { asksForClaims } from '../model/dra.ts';
import type { EvidenceName, Topic } from '../model/enums.ts';
import { cannotTell } from '../model/gap.ts';
import { podFinder } from '../model/identity.ts';
import { normalisePods } from '../model/normalise.ts';
import { someOf } from '../model/phrases.ts';
import { isTerminal, recordedPods } from '../model/pod.ts';
import type { AllocatedDevice, ClaimStatus } from '../model/schema/dra.ts';
import type { Claim, ClaimDevice, Pod } from '../model/schema/list.ts';
import type { ContainerStatus, PodStatus } from '../model/schema/pod-list.ts';
import type { Gap, Snapshot } from '../model/schema/snapshot.ts';
import { newContainer, newPod } from '../model/snapshot.ts';
import { isPartOrVfioNode, nodeOfDriver, withoutMigParents } from '../model/vendors.ts';
import { newContainerRow, runningAttempt } from './containers.ts';
import type { NodeFacts } from './node-facts.ts';
import { addContainerState } from './pod-state.ts';
import { livePods } from './pods.ts';
import type { ClaimUse, ContainerRow, GivenUse, PodRow, PodTable } from './rows.ts';

type Claimed = Omit<ClaimUse, 'container' | 'allocation'> & { resource: string };

/** The devices of one driver share one `allocation`, whose `ids` stay empty. */
function add(container: ContainerRow, pod: Pod, witness: EvidenceName, claimed: Claimed[]): void {
  const uses = groupsOf(claimed, ({ resource }) => resource).flatMap((group) => {
    const { resource } = group[0];
    const allocation: Allocation = { kind: 'claims', resource, ids: [], pod, container: container.name, witness };
    return group.map((each) => ({ ...each, container, allocation }));
  });
  container.claimed = [...container.claimed, ...uses];
  if (!container.pod.containers.includes(container)) container.pod.containers.push(container);
}

/** The claims that are reserved for each pod, or that it names. */
function addReserved(table: PodTable, claims: ClaimStatus[]): void {
  const byLabel = indexBy(claims, claimLabel);
  const reserve = ({ reservedClaims }: PodRow, claim: ClaimStatus | undefined): void => {
    if (claim && !reservedClaims.includes(claim)) reservedClaims.push(claim);
  };
  for (const claim of claims)
    for (const pod of claim.pods) reserve(table.podOf({ namespace: claim.namespace, ...pod }), claim);
  for (const pod of table.pods)
    for (const { name } of pod.status?.claimNames ?? [])
      reserve(pod, byLabel.get(claimLabel({ namespace: pod.namespace ?? '', name })));
}

export function addClaimed(table: PodTable, snapshot: Snapshot): void {
  const claims = snapshot.evidence.claims ?? [];
  if (claims.length === 0 && !recordedPods(snapshot).some(hasClaims)) return;
  const requestsOf = requestFinder(snapshot);
  addReserved(table, claims);
  const allocations = groupBy(
    claims.flatMap((claim) => claim.devices.map((device) => ({ claim, device }))),
    ({ claim, device }) => keyOf(claimLabel(claim), device.driver, pooledId(device)),
  );
  const allocatedAs = (claim: string, driver: string, id: string): AllocatedDevice | null => {
    const devices = allocations.get(keyOf(claim, driver, id))?.map(({ device }) => device) ?? [];
    return devices.find(({ isAdmin }) => !isAdmin) ?? devices[0] ?? null;
  };

  const rowOf = (pod: PodRow, name: string | null): ContainerRow =>
    pod.containers.find((each) => each.name === name) ?? addContainerState(newContainerRow(pod, name), snapshot);

  function addRecorded(pod: PodRow, source: Pod, isNew: (claim: Claim) => boolean): void {
    for (const { name, claims } of source.containers) {
      const claimed = claimEntries(claims.filter(isNew)).flatMap(({ claim, device, resource }) => {
        const named = pod.status ? namedRequests(pod.status, name, claim.name) : [];
        return claimDeviceIds(device).map((id) => ({
          resource,
          id,
          claim: claimLabel(claim),
          hasName: device.device !== null,
          shareId: device.shareId,
          cdi: device.cdi,
          allocated: allocatedAs(claimLabel(claim), resource, id),
          isRequested: named.length === 0 || isNamed(requestsOf(claim, device) ?? [], named),
        }));
      });
      if (claimed.length > 0) add(rowOf(pod, name), source, witnessOf(source), claimed);
    }
  }

  function addAllocated(pod: PodRow, source: Pod, claim: ClaimStatus): void {
    const { status } = pod;
    const uses = claim.devices.flatMap((device) => {
      const askers = status?.containers.filter(({ name }) =>
        isNamed([device.request], namedRequests(status, name, claim.name)),
      );
      const [resource, id, label] = [device.driver, pooledId(device), claimLabel(claim)];
      const use = { resource, id, claim: label, hasName: true, shareId: device.shareId, cdi: [], isRequested: true };
      const names = askers?.length ? askers.map(({ name }) => name) : [null];
      return names.map((name) => ({ ...use, allocated: allocatedAs(label, resource, id), name }));
    });
    for (const group of groupsOf(uses, ({ name }) => name)) add(rowOf(pod, group[0].name), source, 'claims', group);
  }

  // Without the kubelet's answer, the pod list says which pods there are.
  for (const pod of snapshot.reports.includes('pods')
    ? livePods(table)
    : table.pods.filter(({ isFinished }) => !isFinished)) {
    const source = pod.listEntry ?? newPod({ namespace: pod.namespace, name: pod.name, uid: pod.uid });
    const listed = new Set(claimsOf([source]).map(claimLabel));
    addRecorded(pod, source, () => true);
    for (const claim of pod.reservedClaims) if (!listed.has(claimLabel(claim))) addAllocated(pod, source, claim);
  }
  // The checkpoint has what List leaves out: the claims of init containers, and all behind a closed feature gate.
  const containers = table.pods.flatMap((pod) => pod.containers);
  const shown = new Set(containers.flatMap(({ claimed }) => claimed.map(({ claim }) => claim)));
  for (const pod of snapshot.apis.length > 0 ? table.pods : []) {
    const entry = pod.entries.claims;
    if (entry && !isTerminal(pod.phase)) addRecorded(pod, entry, (claim) => !shown.has(claimLabel(claim)));
  }
}

/** The scheduler does not count admin access as use, and gives the device to other claims too. */
export function isAdminUse({ allocated }: ClaimUse): boolean {
  return allocated?.isAdmin ?? false;
}

/** The devices that the scheduler has allocated to the container, and that the kubelet does not list. */
export function unlistedClaimUses({ claimed }: ContainerRow): ClaimUse[] {
  return claimed.filter(({ allocation }) => allocation.witness === 'claims');
}

/** Null where the driver is not known to add a node for each device, or the spec was not read. dra.net adds none. */
export function claimedNodes(container: ContainerRow, driver: string): string[] | null {
  const pattern = nodeOfDriver(driver);
  const given = runningAttempt(container)?.given;
  if (!pattern || !given?.specNodes || given.seesAll) return null;
  return withoutMigParents(given.specNodes).filter((path) => pattern.test(path));
}

/** The GPU nodes that came by a claim. They show which GPU a container has, whatever its driver calls that GPU now. */
export function givenByClaims(containers: ContainerRow[]): GivenUse[] {
  return containers
    .filter(({ claimed }) => claimed.length > 0)
    .flatMap((container) => {
      const attempt = runningAttempt(container);
      const hasPluginDevice = container.recorded.some(({ kind }) => kind === 'devices');
      if (!attempt || hasPluginDevice || container.claimed.some(isAdminUse)) return [];
      const use = { container, attempt, kind: 'claims', isNamed: false, isExclusive: false } as const;
      return unique(container.claimed.map(({ allocation }) => allocation.resource)).flatMap((resource) => {
        const nodes = claimedNodes(container, resource) ?? [];
        return nodes.map((id): GivenUse => ({ ...use, resource, id, resources: [resource], state: 'recorded' }));
      });
    });
}

/** Whether the container has none of the nodes that the driver adds for a device. */
export function lacksNodes(container: ContainerRow, driver: string): boolean {
  const nodes = runningAttempt(container)?.given?.specNodes ?? [];
  return claimedNodes(container, driver)?.length === 0 && !nodes.some(isPartOrVfioNode);
}

const GATE = 'KubeletPodResourcesDynamicResources';
const GATE_OPEN_FROM = 34;

type Requesting = ContainerRow & { status: ContainerStatus };

/** The running containers that List shows without claims. A kubelet that lacks one claim of a container lists none. */
export function containersWithoutClaims(view: { reports: Topic[]; containers: ContainerRow[] }): Requesting[] {
  if (!view.reports.includes('claims')) return [];
  return view.containers.filter((container): container is Requesting => {
    const { pod, listEntry, status, isRunning } = container;
    if (!status || !isRunning || !asksForClaims(status) || !listEntry?.listedBy.includes('v1')) return false;
    // Beside a checkpoint, a diff moves a pod's claims from its containers to a nameless one.
    return listEntry.claims.length === 0 && !pod.containers.some((each) => each.name === null && each.listEntry);
  });
}

/** The evidence that List reports claims. Null where its feature gate may be closed. */
export function claimsReporter({ pods }: PodTable, { kubelet, nodeObject }: NodeFacts): EvidenceName | null {
  if (pods.some(({ listEntry }) => listEntry && hasClaims(listEntry))) return 'list';
  const gate = kubelet.config?.gates[GATE];
  if (gate !== undefined) return gate ? 'config' : null;
  // An open gate would show what the checkpoint has.
  if (pods.some(({ entries }) => entries.claims) || (kubelet.minor ?? 0) < GATE_OPEN_FROM) return null;
  return nodeObject?.kubeletVersion === kubelet.version ? 'node' : 'log';
}

/** Moves a pod's claims to one nameless container, as the DRA checkpoint has them. */
export function withClaimsOnPod(pod: Pod): Pod {
  const claims = pod.containers.flatMap((container) => container.claims);
  if (claims.length === 0) return pod;
  const containers = [...pod.containers.map((container) => ({ ...container, claims: [] })), newContainer({ claims })];
  return normalisePods([{ ...pod, containers }])[0] ?? pod;
}

/** The requests of a claim that a container names. Null stands for all of them. */
function namedRequests(status: PodStatus, container: string | null, claim: string): (string | null)[] {
  const references = status.containers.find(({ name }) => name === container)?.claimRequests ?? [];
  const nameOf = (alias: string): string => status.claimNames.find((each) => each.alias === alias)?.name ?? claim;
  return references.filter(({ alias }) => nameOf(alias) === claim).map(({ request }) => request);
}

/** `gpu/large` is one of the alternatives of the request `gpu`. A device without a request is for every container. */
function isNamed(requests: string[], named: (string | null)[]): boolean {
  const parents = requests.map((request) => request.replace(/\/.*/, ''));
  return named.some((name) => name === null || requests.length === 0 || [...requests, ...parents].includes(name));
}

type RequestFinder = (claim: Claim, device: ClaimDevice) => string[] | undefined;

/** The requests that a claim's device is for. The kubelet goes by its checkpoint, so that counts first. */
function requestFinder(snapshot: Snapshot): RequestFinder {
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
  // A device that no listed container names still belongs to the pod, and no other pod can have it.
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

/** List gives each container its whole claim. This keeps the devices that it requests, and is for display only. */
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

/** Without the pod list, it is unknown how a claim is split among the containers that share it. */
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
    'The pod list shows which, together with the ResourceClaims or dra_manager_state (--with).';
  return [cannotTell('claim-requests-unknown', message)];
}

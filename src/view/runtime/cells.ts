// Compares what the runtime shows in each running container with the kubelet's record.

import { deviceKey } from '../../model/allocation.ts';
import { isStatic } from '../../model/api-server.ts';
import { msOf } from '../../model/clock.ts';
import { groupsOf, indexBy, keyOf, without } from '../../model/collections.ts';
import { asksForClaims } from '../../model/dra.ts';
import type { ResourceKind } from '../../model/enums.ts';
import { isTerminal } from '../../model/pod.ts';
import type { DeviceAliases } from '../../model/schema/hardware.ts';
import type { ContainerStatus } from '../../model/schema/pod-list.ts';
import type { Given, RuntimeContainer } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { isStarting, kubeletAge, STARTUP_MS } from '../../model/snapshot.ts';
import { gpuVendorOf, isGpuUuid, isKeptCdiName, isToken, NVIDIA_NODE, parentOf } from '../../model/vendors.ts';
import { lacksNodes } from '../claims.ts';
import { isShownByList, runningAttempt } from '../containers.ts';
import { listsEveryPod, type NodeFacts } from '../node-facts.ts';
import { isConfirmedLive } from '../pods.ts';
import type { ClaimUse, ContainerRow, GivenDevice, GivenUse, Missing, PodRow } from '../rows.ts';
import type { RuntimeView } from './devices.ts';
import { isIdentified } from './translate.ts';

/** Whether a saved answer is probably about a container that came after List, so that List could not have it. */
export function cameAfterList({ status }: PodRow, { startedAt }: RuntimeContainer, node: NodeFacts): boolean {
  if (node.hasAllContainers) return false;
  const isMeantToRun = status !== null && !status.isDeleted && !isTerminal(status.phase);
  return isMeantToRun || msOf(startedAt) > msOf(node.capturedAt);
}

/** Whether the container's `recorded` cell is all that the kubelet has of that kind. */
export function knowsRecord(container: ContainerRow, kind: ResourceKind, node: NodeFacts): boolean {
  return isShownByList(container, kind, node) || (node.checkpoints.includes(kind) && node.filters.length === 0);
}

/**
 * Swapped devices within a pod are harmless. But a container cannot start again with a device that is recorded only for
 * a finished init container. A device without an ID can be matched only by its resource.
 */
function recordTest(container: ContainerRow): (device: GivenDevice) => boolean {
  const all = container.pod.containers.flatMap(({ recorded, isFinishedInit }) => (isFinishedInit ? [] : recorded));
  const ids = new Set(all.flatMap(({ resource, ids }) => ids.map((id) => deviceKey({ resource, id }))));
  return (device: GivenDevice): boolean =>
    isIdentified(device)
      ? ids.has(deviceKey(device))
      : container.recorded.some(({ resource }) => device.resources.includes(resource));
}

/** The kubelet gives a pod only what it asks for, so the pod or its image names this device by itself. */
function isSelfAssigned({ status }: PodRow, { kind, resources }: GivenDevice): boolean {
  const containers = kind === 'devices' ? (status?.containers ?? []) : [];
  const mayHaveAsked = (container: ContainerStatus): boolean =>
    asksForClaims(container) ||
    container.requests.some(({ resource, count }) => count > 0 && resources.includes(resource));
  return containers.length > 0 && !containers.some(mayHaveAsked);
}

/** A kubelet stops a pod that it rejects at once. 1.25 can leave it running for good. */
export function attemptLeftRunning(container: ContainerRow, node: NodeFacts): RuntimeContainer | undefined {
  const { rejection, status, listEntry } = container.pod;
  if (!rejection || !listEntry || status?.isDeleted || !node.hasAllContainers) return undefined;
  return (kubeletAge(node) ?? 0) > STARTUP_MS.rejections ? runningAttempt(container) : undefined;
}

/** Fills the `given` cells, and gives them all in the order of `devices`. */
export function addGiven(devices: GivenDevice[], containers: ContainerRow[], node: NodeFacts): GivenUse[] {
  const rows = new Map(containers.flatMap((row) => row.attempts.map((attempt) => [attempt, row] as const)));
  const isListComplete = listsEveryPod(node) && !isStarting(node, 'cleanUp');
  return groupsOf(devices, ({ container, kind }) => keyOf(container.id, kind)).flatMap((group) => {
    const [{ container: attempt, kind }] = group;
    const container = rows.get(attempt);
    if (!container) return [];
    const { pod } = container;
    const isRecorded = recordTest(container);
    // A static pod leaves List as soon as its manifest is removed, which is its normal way to end.
    const dropped = isStatic(pod, null) ? 'ending' : 'orphaned';
    const recordOf = (device: GivenDevice): GivenUse['state'] => {
      if (!pod.listEntry && node.apis.length > 0)
        return isListComplete && !cameAfterList(pod, attempt, node) ? dropped : 'unknown';
      if (pod.listEntry && pod.isFinished) return attemptLeftRunning(container, node) ? 'orphaned' : 'ending';
      if (isRecorded(device)) return 'recorded';
      if (isSelfAssigned(pod, device)) return 'self-assigned';
      return knowsRecord(container, kind, node) ? 'forgotten' : 'unknown';
    };
    const uses = group
      .map((device): GivenUse => ({ ...device, container, attempt, state: recordOf(device) }))
      // A saved answer can be older than the pod's end.
      .filter(({ state }) => state !== 'ending' || node.hasAllContainers);
    container.given = [...container.given, ...uses];
    return uses;
  });
}

/** A container can also mount a shared device itself, so only its pod's requests prove a loss. */
export function isForgottenShare({ state, isExclusive }: GivenUse): boolean {
  return state === 'forgotten' && isExclusive === false;
}

export function isUnrecorded({ state }: GivenUse): boolean {
  return state === 'forgotten' || state === 'self-assigned' || state === 'orphaned';
}

/** A container whose spec asks for no device has none that the kubelet could forget. */
export function mayBeGivenDevices({ status }: ContainerRow): boolean {
  return !status || status.requests.length > 0 || asksForClaims(status);
}

/** It may run, and the runtime's answers lack it. */
export function isUninspected({ pod, listEntry, status, attempts, isRunning }: ContainerRow): boolean {
  return isConfirmedLive(pod) && (listEntry ?? status) !== null && attempts.length === 0 && isRunning !== false;
}

function lackedOfPlugins(container: ContainerRow, attempt: RuntimeContainer, runtimeView: RuntimeView): Missing[] {
  const { recorded, responses } = container;
  return recorded.flatMap(({ kind, resource, ids }) => {
    if (kind !== 'devices' || !runtimeView.showsAll(attempt, resource)) return [];
    const given = container.given.flatMap((use) => (use.resource === resource ? use.id : []));
    const { deviceNodes = [], deviceNames = [] } = responses.find((each) => each.resource === resource) ?? {};
    // Beside a MIG device, a whole GPU's node is in the spec alone.
    const hasNodes = deviceNodes.length > 0 && without(deviceNodes, attempt.given?.specNodes ?? []).length === 0;
    // With another device in its place, that one is the fault.
    if (given.length >= ids.length || hasNodes) return [];
    const winner = responses.find(
      (other) =>
        other.resource !== resource &&
        deviceNames.some(isGpuUuid) &&
        other.deviceNames.some((name) => isGpuUuid(name) && attempt.given?.deviceNames.includes(name)),
    );
    return { kind, resource, ids: without(ids, given), witness: 'runtime', overwrittenBy: winner?.resource };
  });
}

/** containerd shows the CDI names that it was asked for. List repeats a claim's earlier names on its later devices. */
function lacksCdiName({ claim, cdi }: ClaimUse, container: ContainerRow, given: Given): boolean {
  const has = (name: string): boolean => given.deviceNames.includes(name) || !isKeptCdiName(name);
  const isWholeClaim = container.status?.claimRequests.every(({ request }) => request === null);
  if (isWholeClaim) return !cdi.every(has);
  return cdi.length > 0 && !container.claimed.some((use) => use.claim === claim && use.cdi.some(has));
}

function lackedOfDrivers(container: ContainerRow, { given }: RuntimeContainer, { runtime }: RuntimeView): Missing[] {
  const uses = container.claimed.filter(({ isRequested, allocation }) => isRequested && allocation.witness === 'list');
  return groupsOf(uses, ({ allocation }) => allocation).flatMap((group) => {
    const { resource } = group[0].allocation;
    // The device nodes of a MIG device have never been seen on real hardware, so their absence is only a gap.
    const hasNoNode = lacksNodes(container, resource) && !group.some(({ id }) => id.includes('-mig-'));
    const showsNames = given !== null && runtime.name === 'containerd';
    const lacked = group.filter((use) => hasNoNode || (showsNames && lacksCdiName(use, container, given)));
    const ids = lacked.map(({ id }) => id);
    return ids.length > 0 ? { kind: 'claims', resource, ids, witness: 'runtime' } : [];
  });
}

const NVIDIA_MAJOR = '195';
/** nvidia-modeset and nvidiactl. */
const CONTROL_MINORS = ['254', '255'];

/** NVIDIA's hook adds these rules behind systemd's back, and so systemd can drop them. */
function forbidden(container: ContainerRow, allowed: string[], aliases: DeviceAliases[]): Missing[] {
  const minors = allowed.flatMap((rule) => {
    const [major, minor = ''] = rule.split(':');
    return major === '*' || major === NVIDIA_MAJOR ? minor : [];
  });
  const isAllowed = (id: string): boolean => {
    const names = aliases.find((each) => each.names.includes(parentOf(id) ?? id))?.names ?? [];
    // HAMi's IDs need not name the GPU that the container really has.
    const node = isToken(id) ? undefined : names.find((name) => NVIDIA_NODE.test(name));
    return minors.some(
      (minor) => minor === '*' || (node ? node === `/dev/nvidia${minor}` : !CONTROL_MINORS.includes(minor)),
    );
  };
  return container.recorded.flatMap(({ kind, resource, ids }) => {
    const denied =
      kind === 'devices'
        ? ids.filter((id) => gpuVendorOf(resource, id) === 'nvidia' && isGpuUuid(id) && !isAllowed(id))
        : [];
    return denied.length > 0 ? { kind, resource, ids: denied, witness: 'hardware' } : [];
  });
}

export function addMissing(
  containers: ContainerRow[],
  runtimeView: RuntimeView | null,
  { evidence: { hardware } }: Snapshot,
): void {
  const rules = indexBy(hardware?.deviceRules ?? [], ({ containerId }) => containerId);
  for (const container of containers) {
    if (!container.isRunning || container.recorded.length === 0) continue;
    const attempt = runningAttempt(container);
    const lacked =
      attempt && runtimeView
        ? [...lackedOfPlugins(container, attempt, runtimeView), ...lackedOfDrivers(container, attempt, runtimeView)]
        : [];
    const allowed = rules.get(attempt?.id ?? container.status?.id ?? '')?.allowed;
    container.missing =
      lacked.length > 0 || !allowed ? lacked : forbidden(container, allowed, hardware?.deviceAliases ?? []);
  }
}

/** Only NVIDIA's toolkit obeys the variable, and its plugin or driver shows that the node has the toolkit. */
export function addOtherGpus(
  containers: ContainerRow[],
  { offers, indexUsers }: RuntimeView,
  { evidence }: Snapshot,
): void {
  const isObeyed =
    !offers.isComplete ||
    offers.resources.some((resource) => isGpuUuid(offers.idsOf(resource)[0] ?? '')) ||
    evidence.slices?.some(({ driver }) => gpuVendorOf(driver) === 'nvidia');
  for (const container of containers) {
    const attempt = runningAttempt(container);
    if (attempt?.given?.isPrivileged)
      container.seesOtherGpus = container.recorded.some(({ resource, ids }) => gpuVendorOf(resource, ids[0]))
        ? 'privileged'
        : null;
    else if (attempt && isObeyed)
      container.seesOtherGpus = attempt.given?.seesAll ? 'variable' : indexUsers.has(attempt) ? 'index' : null;
  }
}

// A container is healthy if it runs and its request, the kubelet's record and its real devices agree. It is also
// healthy if it has ended and holds nothing, or waits for something other than a device.
import { type Allocation, claimLabel, pooledId, resourcesIn } from '../../model/allocation.ts';
import { isStatic } from '../../model/api-server.ts';
import { areEqual, sortedText, without } from '../../model/collections.ts';
import { formatCpuSet } from '../../model/cpu-set.ts';
import { asksForClaims } from '../../model/dra.ts';
import { CPU } from '../../model/enums.ts';
import { isTerminal } from '../../model/pod.ts';
import type { ContainerStatus } from '../../model/schema/pod-list.ts';
import { isStarting } from '../../model/snapshot.ts';
import { lacksNodes, unlistedClaimUses } from '../../view/claims.ts';
import { recordedIds, runningAttempt } from '../../view/containers.ts';
import { pinnedDemandsOf } from '../../view/demand.ts';
import { isRecent, listsEveryPod } from '../../view/node-facts.ts';
import type { NodeView } from '../../view/node-view.ts';
import { awaitsItsClaims, isBeingCreated } from '../../view/problems.ts';
import type { ContainerRow } from '../../view/rows.ts';
import { isForgottenShare, knowsRecord } from '../../view/runtime/cells.ts';
import { broken, HEALTHY, type Health, inTransit, outOfStep, UNRECOGNISED, unknown, worstOf } from './health.ts';

const FORGOTTEN_SHARE = {
  reason: 'shares-unrecorded',
  text: 'The kubelet has probably forgotten the shared devices of %s. The pod list would confirm that',
} as const;

const NOT_IN_RUNTIME = 'the API server has it as running, and the container runtime does not';
const NOT_LISTED = 'the API server has it as running, and the kubelet lists its pod without it';
const POD_GONE = 'the kubelet lists its pod, and the API server does not have it';
const POD_NOT_LISTED = 'the kubelet does not list its pod';
const NOT_STARTED = 'it does not start';
const RUNS_ON = 'it runs, and its pod counts as finished';

function asksForDevices({ status }: ContainerRow): boolean {
  return status !== null && (asksForClaims(status) || status.requests.some(({ count }) => count > 0));
}

/** The containers that ask for or hold anything. A checkpoint's entry for a deleted pod does not count. */
export function accountableContainers(view: NodeView): ContainerRow[] {
  const { kubelet } = view;
  return view.containers.filter((container) => {
    const { pod, name, status, recorded, given, claimed } = container;
    if (!pod.listEntry && !pod.status && !pod.isRunning && view.sources.list) return false;
    // The DRA checkpoint has no container names, so a pod that only it and the runtime know is judged as a whole.
    if (name === null) return !pod.listEntry && claimed.length > 0 && pod.isRunning === true;
    if (recorded.length + given.length > 0 || asksForDevices(container)) return true;
    return (
      pod.status?.qosClass === 'Guaranteed' &&
      status !== null &&
      pinnedDemandsOf(pod.status, status, kubelet).length > 0
    );
  });
}

function requestedAsRecorded(container: ContainerRow, status: ContainerStatus, view: NodeView): Health[] {
  const held = container.recorded.filter(({ kind }) => kind === 'devices');
  return resourcesIn([...status.requests, ...held]).map((resource) => {
    const asked = status.requests.find((each) => each.resource === resource)?.count ?? 0;
    const { length } = recordedIds(container, resource);
    if (asked === length) return HEALTHY;
    if (!knowsRecord(container, 'devices', view)) return unknown('checkpoints');
    // An extended resource can be a mere number on the Node.
    if (length === 0 && !view.pluginResources().has(resource))
      return view.knowsOffer ? HEALTHY : unknown('allocatable');
    return broken('unaccounted/request', { resource, asked, value: String(length), witnesses: ['list', 'pods'] });
  });
}

function claimsAsAllocated(container: ContainerRow, status: ContainerStatus, { sources }: NodeView): Health {
  const { pod, listEntry, claimed } = container;
  const listed = listEntry?.claims ?? [];
  if (listed.length === 0)
    return asksForClaims(status) && listEntry
      ? unknown({ reason: 'claims-unlisted', text: 'The kubelet lists no claim for %s, although the pod list has one' })
      : HEALTHY;
  // The Pods API does not say which of a container's requests DRA provides.
  if (!asksForClaims(status) && status.requests.length === 0)
    return broken('unaccounted/unasked-claim', { names: listed.map(claimLabel), witnesses: ['list', 'pods'] });
  if (!sources.claims) return unknown('claims');
  const results = listed.map((claim) => {
    const allocated = pod.reservedClaims.find(({ name }) => name === claim.name)?.devices.map(pooledId);
    const uses = claimed.filter((use) => use.claim === claimLabel(claim));
    if (!allocated)
      return outOfStep(
        `the kubelet lists its claim ${claimLabel(claim)}, which the API server has not reserved for it`,
      );
    const ids = sortedText(uses.map(({ id }) => id));
    // A driver prepares only what it has to, so the kubelet may know fewer devices than the scheduler.
    if (uses.some(({ hasName }) => !hasName) || areEqual(ids, sortedText(allocated))) return HEALTHY;
    if (without(ids, allocated).length === 0)
      return unknown({
        reason: 'claims-unlisted',
        text: 'The kubelet lists only some of the claimed devices of %s',
      });
    return broken('unaccounted/claim', {
      resource: uses[0]?.allocation.resource,
      names: ids,
      otherNames: allocated,
      value: claimLabel(claim),
      witnesses: ['list', 'claims'],
    });
  });
  const unlisted = unlistedClaimUses(container)[0];
  return unlisted ? outOfStep(`the kubelet does not list its claim ${unlisted.claim}`) : worstOf(results);
}

function pinnedAsRequested(container: ContainerRow, { milliCpus }: ContainerStatus, view: NodeView): Health {
  const pinned = recordedIds(container, CPU);
  const { length } = pinned;
  if (length === 0) return HEALTHY;
  // After a restart, older kubelets leave the pinned CPUs out of the allocatable ones.
  const allocatable = (view.kubelet.minor ?? 0) >= 34 ? (view.cpus.allocatable ?? []) : [];
  const reserved = allocatable.length > 0 ? without(pinned.map(Number), allocatable) : [];
  if (reserved.length > 0)
    return broken('unaccounted/reserved', {
      resource: CPU,
      value: formatCpuSet(reserved),
      witnesses: ['list', 'allocatable'],
    });
  // Through 1.32, a resize that the kubelet refuses changes the spec alone.
  if (milliCpus !== null && milliCpus !== length * 1000)
    return unknown({
      reason: 'count-unconfirmed',
      text: 'The pinned CPUs of %s differ from the request, as after a resize',
    });
  return container.cpuset
    ? HEALTHY
    : unknown({ reason: 'cpusets-untold', text: 'No source shows which CPUs %s may use' });
}

function givenAsRecorded(container: ContainerRow, view: NodeView): Health {
  const { recorded, given } = container;
  if (!view.runtime) return unknown('runtime');
  const attempt = runningAttempt(container);
  if (!attempt)
    return view.hasAllContainers
      ? outOfStep(NOT_IN_RUNTIME)
      : unknown({ reason: 'containers-uninspected', text: 'The container runtime has no answer for %s' });
  if (!attempt.given)
    return unknown({ reason: 'devices-untold', text: 'The container runtime does not report the devices of %s' });
  if (given.some(({ state }) => state === 'unknown')) return unknown('checkpoints');
  const isSeen = ({ kind, resource, ids }: Allocation): boolean =>
    kind !== 'devices' ||
    !view.hasOnlyExclusive(resource) ||
    given.filter(({ resources }) => resources.includes(resource)).length >= ids.length;
  const isBare = container.claimed.some(({ allocation }) => lacksNodes(container, allocation.resource));
  return recorded.every(isSeen) && !isBare ? HEALTHY : UNRECOGNISED;
}

function running(container: ContainerRow, view: NodeView): Health {
  const { pod, status, listEntry } = container;
  const given = givenAsRecorded(container, view);

  if (!pod.status?.containers.length) {
    const doubt = container.given.some(isForgottenShare) ? FORGOTTEN_SHARE : view.sources.pods ? null : 'pods';
    return worstOf([unknown(doubt), given]);
  }
  if (!status) return worstOf([given, broken('unaccounted/not-in-spec', { witnesses: ['list', 'pods'] })]);
  if (!listEntry && status.role === 'app' && view.sources.list)
    return runningAttempt(container)
      ? broken('unaccounted', { witnesses: ['list', 'runtime'] })
      : outOfStep(NOT_LISTED);
  const listsSidecars = view.apis.includes('v1') && (view.kubelet.minor ?? 0) >= 30;
  return worstOf([
    !listEntry && status.role === 'sidecar' && listsSidecars ? outOfStep(NOT_LISTED) : HEALTHY,
    ...requestedAsRecorded(container, status, view),
    claimsAsAllocated(container, status, view),
    given,
    pinnedAsRequested(container, status, view),
  ]);
}

function waiting(container: ContainerRow, view: NodeView): Health {
  const { pod, status, lastRun } = container;
  if (!pod.status) return unknown(view.sources.pods ? null : 'pods');
  if (pod.status.isDeleted) return inTransit('its pod is past its deletion deadline, and the kubelet still lists it');
  // The pod list may still call it running after the runtime has stopped it.
  if (status?.state === 'running' || (lastRun && pod.sandbox?.isReady === false))
    return isRecent(view, lastRun?.finishedAt) || isStarting(view, 'devices')
      ? inTransit(NOT_IN_RUNTIME)
      : outOfStep(NOT_IN_RUNTIME);
  if (!status) return outOfStep("its pod's spec has no such container");
  const isYoung = isRecent(view, pod.status.admittedAt ?? pod.status.createdAt);
  if (pod.problem) return inTransit(NOT_STARTED);
  if (!awaitsItsClaims(pod, view)) return isYoung && isBeingCreated(container) ? inTransit(NOT_STARTED) : HEALTHY;
  // A volume that does not mount delays the claims too. Only the Events show which of the two it is.
  return isYoung ? inTransit(NOT_STARTED) : view.sources.events ? HEALTHY : unknown('events');
}

/** For a container whose pod the kubelet does not list. */
function unlisted(container: ContainerRow, view: NodeView): Health {
  const { pod, given } = container;
  if (!listsEveryPod(view)) return unknown(view.sources.list ? null : 'list');
  const orphan = given.find(({ state }) => state === 'orphaned');
  const attempt = pod.containers.map(runningAttempt).find(Boolean);
  const isEnding = pod.status?.isDeleted || isStatic(pod, null);
  if (!orphan && (isEnding || isRecent(view, pod.status?.createdAt) || isRecent(view, attempt?.startedAt)))
    return inTransit(POD_NOT_LISTED);
  // The kubelet stops the containers of a pod that it has dropped. Until then, only a device in them is a danger.
  const isHarmful = orphan !== undefined || (container.claimed.length > 0 && attempt !== undefined);
  return isHarmful
    ? broken('unaccounted/unlisted', {
        resource: orphan?.resource ?? container.claimed[0]?.allocation.resource,
        witnesses: ['list', 'runtime'],
      })
    : outOfStep(POD_NOT_LISTED);
}

export function containerHealth(container: ContainerRow, view: NodeView): Health {
  const { pod, isRunning, given } = container;
  if (view.filters.length > 0) return unknown(null);

  if (pod.isFinished) {
    if (given.length > 0 || runningAttempt(container))
      return pod.status?.isDeleted || given.length > 0 ? inTransit(RUNS_ON) : outOfStep(RUNS_ON);
    if (isTerminal(pod.phase)) return HEALTHY;
    // Only the pod's status distinguishes a rejected pod from a completed one.
    if (!view.sources.pods) return unknown('pods');
    return inTransit('the kubelet has ended its pod, and the API server does not show that');
  }
  if (!pod.listEntry) return unlisted(container, view);
  if (isRunning === null) return unknown(view.sources.pods ? null : 'pods');
  const health = isRunning ? running(container, view) : waiting(container, view);
  const isGone = pod.goneBy === 'pods' && !isStatic(pod, view.node);
  return isGone ? worstOf([outOfStep(POD_GONE), health]) : health;
}

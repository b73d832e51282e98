// Reduces Pod objects to the few fields that podres keeps.
import * as v from 'valibot';
import { isTree } from '../../formats/tree.ts';
import { validated } from '../../formats/validate.ts';
import { compareText, indexBy, oncePer, sortedText, unique } from '../../model/collections.ts';
import { CONTAINER_STATES, CPU } from '../../model/enums.ts';
import { isAdmissionFailure, isTerminal } from '../../model/pod.ts';
import { parseQuantity } from '../../model/quantity.ts';
import type { ContainerStatus, PodStatus } from '../../model/schema/pod-list.ts';
import { deviceProblemOf } from '../device-problem.ts';
import { type PodObject, podObject } from './pod-object.ts';

type ContainerSpec = PodObject['spec']['containers'][number];
type ReportedStatus = PodObject['status']['containerStatuses'][number];
type Requests = Pick<ContainerStatus, 'requests' | 'claimedResources' | 'milliCpus' | 'memory'>;

function isExtendedResource(name: string): boolean {
  return name.includes('/') && !name.includes('kubernetes.io/');
}

// A cluster has few distinct quantities.
const unitsOf = oncePer((quantity: unknown) => parseQuantity(String(quantity)));
const millisOf = oncePer((quantity: unknown) => parseQuantity(String(quantity), 1000));

/** During a resize the spec has the desired resources, and the status has what the kubelet has admitted. */
function requestsOf(
  { name, resources }: ContainerSpec,
  { spec, status }: PodObject,
  reported?: ReportedStatus,
): Requests {
  // An extended resource that DRA provides is listed among the claims, under the driver's name.
  const claimedResources = status.extendedResourceClaimStatus.requestMappings
    .filter(({ containerName }) => containerName === name)
    .map(({ resourceName }) => resourceName);
  const amounts = Object.entries({ ...resources.limits, ...resources.requests, ...reported?.allocatedResources })
    .map(([resource, quantity]) => ({ resource, count: resource === CPU ? millisOf(quantity) : unitsOf(quantity) }))
    .filter((amount): amount is { resource: string; count: number } => amount.count !== null)
    .sort((a, b) => compareText(a.resource, b.resource));
  // The managers pin nothing for the containers of a pod that has resources of its own.
  const pinnable = Object.keys({ ...spec.resources.limits, ...spec.resources.requests }).length > 0 ? [] : amounts;
  return {
    requests: amounts.filter(({ resource }) => isExtendedResource(resource) && !claimedResources.includes(resource)),
    claimedResources: sortedText(claimedResources),
    milliCpus: pinnable.find(({ resource }) => resource === CPU)?.count ?? null,
    memory: pinnable
      .filter(({ resource }) => /^(memory|hugepages-.*)$/.test(resource))
      .map(({ resource, count }) => ({ type: resource, bytes: count })),
  };
}

/** An extended resource that DRA provides has a claim too, which the pod's spec does not name. */
function claimRequestsOf({ name, resources }: ContainerSpec, { status }: PodObject): ContainerStatus['claimRequests'] {
  const { resourceClaimName: alias, requestMappings } = status.extendedResourceClaimStatus;
  return [
    ...resources.claims.map((claim) => ({ alias: claim.name, request: claim.request || null })),
    ...requestMappings.flatMap(({ containerName, requestName: request }) =>
      alias !== null && containerName === name ? { alias, request } : [],
    ),
  ];
}

function claimNamesOf({ spec, status }: PodObject): PodStatus['claimNames'] {
  const { resourceClaimName: extended } = status.extendedResourceClaimStatus;
  const claims = [
    ...spec.resourceClaims,
    ...status.resourceClaimStatuses,
    { name: extended, resourceClaimName: extended },
  ];
  return claims.flatMap(({ name: alias, resourceClaimName: name }) => (alias && name ? { alias, name } : []));
}

/** A rejected pod's status often has no QoS class. A missing request equals its limit. */
function isGuaranteed({ spec }: PodObject): boolean {
  const isFixed = ({ resources: { limits, requests } }: ContainerSpec, resource: string): boolean =>
    Boolean(millisOf(limits[resource])) &&
    millisOf(requests[resource] ?? limits[resource]) === millisOf(limits[resource]);
  const all = [...spec.initContainers, ...spec.containers];
  return all.length > 0 && all.every((container) => isFixed(container, CPU) && isFixed(container, 'memory'));
}

/** A termination message is the runtime's only if the container never started. Otherwise the container wrote it. */
function waitingOf({ state, lastState: { terminated } }: ReportedStatus): ContainerStatus['waiting'] {
  if (!state.waiting) return null;
  const hasNotRun = /^(StartError|ContainerCannotRun)$/.test(terminated?.reason ?? '');
  const { reason, message } =
    hasNotRun && state.waiting.reason === 'CrashLoopBackOff' && terminated ? terminated : state.waiting;
  return {
    // Old kubelets put a whole error here.
    reason: /^\w{1,64}$/.test(state.waiting.reason ?? '') ? state.waiting.reason : null,
    problem: deviceProblemOf(`${reason}: ${message}`),
  };
}

/** A Deployment's ReplicaSet is named after it, followed by the pods' `pod-template-hash` label. */
function workloadOf({ metadata: { ownerReferences, labels } }: PodObject): PodStatus['workload'] {
  const { kind, name } = ownerReferences.find(({ controller }) => controller) ?? {};
  if (!kind || !name) return null;
  const suffix = `-${labels['pod-template-hash']}`;
  const isDeployment = kind === 'ReplicaSet' && name.endsWith(suffix);
  return isDeployment ? { kind: 'Deployment', name: name.slice(0, -suffix.length) } : { kind, name };
}

/** A CSI driver mounts plugins_registry too, but has no use for CDI or NRI. */
function providesOf({ metadata, spec }: PodObject): PodStatus['provides'] {
  const mounts = (folder: RegExp): boolean => spec.volumes.some(({ hostPath }) => folder.test(hostPath?.path ?? ''));
  if (metadata.name.startsWith('podres-')) return null;
  if (mounts(/\/device-plugins\/?$/)) return 'devices';
  return mounts(/\/plugins_registry\/?$/) && mounts(/\/(cdi|nri)\/?$/) ? 'claims' : null;
}

function unhealthyOf({ allocatedResourcesStatus }: ReportedStatus): ContainerStatus['unhealthy'] {
  return allocatedResourcesStatus
    .flatMap(({ name, resources }) =>
      resources.flatMap(({ resourceID: id, health }) => (health === 'Unhealthy' ? { name, id } : [])),
    )
    .sort((a, b) => compareText(a.name, b.name) || compareText(a.id, b.id));
}

function containersOf(pod: PodObject): ContainerStatus[] {
  const { spec, status } = pod;
  const statuses = indexBy([...status.initContainerStatuses, ...status.containerStatuses], ({ name }) => name);
  const containerOf = (container: ContainerSpec, role: ContainerStatus['role']): ContainerStatus => {
    const reported = statuses.get(container.name);
    const { state, lastState, containerID, restartCount = 0 } = reported ?? {};
    const { claims } = container.resources;
    return {
      name: container.name,
      role,
      state: CONTAINER_STATES.find((each) => state?.[each]) ?? null,
      ...requestsOf(container, pod, reported),
      claims: sortedText(claims.map(({ name }) => name)),
      claimRequests: claimRequestsOf(container, pod),
      id: containerID?.replace(/^.*:\/\//, '') ?? null,
      restartPolicy: role === 'sidecar' ? null : container.restartPolicy,
      restarts: restartCount,
      startedAt: (state?.running ?? state?.terminated)?.startedAt ?? null,
      finishedAt: state?.terminated?.finishedAt ?? null,
      exitCode: state?.terminated?.exitCode ?? null,
      waiting: reported ? waitingOf(reported) : null,
      lastFinishedAt: lastState?.terminated?.finishedAt ?? null,
      lastExitCode: lastState?.terminated?.exitCode ?? null,
      unhealthy: reported ? unhealthyOf(reported) : [],
    };
  };
  return [
    ...spec.initContainers.map((each) => containerOf(each, each.restartPolicy === 'Always' ? 'sidecar' : 'init')),
    ...spec.containers.map((each) => containerOf(each, 'app')),
  ];
}

function statusOf(pod: PodObject): PodStatus {
  const { metadata, spec, status } = pod;
  const containers = containersOf(pod);
  const ends = containers.flatMap(({ finishedAt }) => finishedAt ?? []);
  const isDisrupted = status.conditions.some((each) => each.type === 'DisruptionTarget' && each.status === 'True');
  const staticUid = metadata.annotations['kubernetes.io/config.hash'];
  return {
    namespace: metadata.namespace,
    name: metadata.name,
    uid: staticUid ?? metadata.uid,
    node: spec.nodeName,
    phase: status.phase,
    reason: spec.schedulingGates.length > 0 ? 'SchedulingGated' : status.reason,
    rejection: isAdmissionFailure(status.reason) && status.message !== null ? withoutPluginText(status.message) : null,
    createdAt: metadata.creationTimestamp,
    finishedAt: isTerminal(status.phase) ? (ends.sort().at(-1) ?? null) : null,
    restartPolicy: spec.restartPolicy,
    qosClass: status.qosClass ?? (isGuaranteed(pod) ? 'Guaranteed' : null),
    isDeleted: metadata.deletionTimestamp !== null || isDisrupted,
    deletionDeadline: metadata.deletionTimestamp,
    hasNoGracePeriod: spec.terminationGracePeriodSeconds === 0,
    hasFinalizers: metadata.finalizers.length > 0,
    admittedAt: status.startTime,
    controller: staticUid ? 'Node' : (metadata.ownerReferences.find(({ controller }) => controller)?.kind ?? null),
    workload: staticUid ? null : workloadOf(pod),
    replacedBy: null,
    toleratesTaints: spec.tolerations.some(({ key, effect }) => !key && (!effect || effect === 'NoSchedule')),
    provides: providesOf(pod),
    isFromKubelet: false,
    claimNames: claimNamesOf(pod),
    containers,
  };
}

/** If a pod is malformed, only its metadata and node are kept. Its unknown phase is then reported as a gap. */
function readable(item: unknown): PodObject | undefined {
  const whole = v.safeParse(podObject, item, { abortEarly: true });
  if (whole.success || !isTree(item)) return whole.success ? whole.output : undefined;
  const spec = isTree(item.spec) ? { nodeName: item.spec.nodeName } : null;
  const bare = v.safeParse(podObject, { metadata: item.metadata, spec });
  return bare.success ? bare.output : undefined;
}

export function readPodList(items: unknown): PodStatus[] {
  const pods = Array.isArray(items) ? items.map(readable) : [undefined];
  if (pods.every((pod) => pod !== undefined)) return pods.map(statusOf);
  return validated('pod list', v.object({ items: v.array(podObject) }), { items }).items.map(statusOf);
}

const PLUGIN_ERROR =
  /(rpc error: (?:code = \w+ desc = )?|no containers return in allocation response ?)(.*?)(, which is unexpected)?$/s;

/** From NVML, NVIDIA's plugin, gRPC and the kernel. */
const KNOWN_ERRORS = [
  'GPU is lost',
  'GPU requires (?:reset|restart)',
  'Driver Not Loaded',
  'Driver/library version mismatch',
  'Unknown Error',
  'Insufficient Permissions',
  'unknown device',
  'maximum request size for shared resources is 1',
  'message larger than max',
  'context deadline exceeded',
  'context canceled',
  'connection refused',
  'transport is closing',
  'error reading from server: EOF',
  'no such file or directory',
  'no such device',
  'device or resource busy',
  'permission denied',
];
const KNOWN_ERROR = new RegExp(KNOWN_ERRORS.join('|'), 'gi');

/** Removes a plugin's error from a rejection message. It could contain secrets, and people share snapshots. */
function withoutPluginText(message: string): string {
  return message.replace(PLUGIN_ERROR, (_, opening: string, error: string, closing = '') => {
    const known = unique(error.match(KNOWN_ERROR) ?? []);
    return `${opening}${['[...]', ...known].join(' ')}${closing}`;
  });
}

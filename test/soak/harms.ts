// The harms that one view of the node shows: what containerd gave each container, against what the kubelet records.
import type { Pod } from '../e2e/lab/inside/api.ts';
import type { Given } from '../e2e/lab/inside/runtime.ts';
import { DRA_DRIVER } from '../e2e/lab/names.ts';
import { EXAMPLES, VENDORS } from '../e2e/lab/vendors.ts';
import type { View } from './truth.ts';

export interface Harm {
  /** `stopped` is a pod that ended unasked and was not rejected. `moved` is a pinned container on other CPUs or memory. */
  kind:
    | 'lost'
    | 'double'
    | 'moved'
    | 'orphan'
    | 'on-pinned-cpu'
    | 'rejected'
    | 'stopped'
    | 'blocked'
    | 'unreleased'
    | 'unhealthy'
    | 'plugin-down'
    | 'checkpoint';
  pods: string[];
  /** Of those pods, where they are known. A static pod has two: the kubelet's, and its mirror's. */
  uids: string[];
  /** Null if the whole pod is harmed. */
  resource: string | null;
  ids: string[];
  /** An alarm about it is true, but silence is no miss. The manual lists each of these. */
  isOptional?: boolean;
}

export const HARDWARE = { ...EXAMPLES, ...VENDORS };

export function resourceOf(id: string): string {
  return Object.entries(HARDWARE).find(([, { devices }]) => id in devices)?.[0] ?? DRA_DRIVER;
}

export function hasEnded({ status }: Pod): boolean {
  return status.phase === 'Succeeded' || status.phase === 'Failed';
}

/** By the names that shapes.ts gives: a short job, or a crash loop. */
export function endsByItself(pod: string): boolean {
  return /^(short|looping)/.test(pod);
}

export function isStatic(pod: Pod): boolean {
  return uidOf(pod) !== pod.metadata.uid;
}

/** As the kubelet and the runtime know the pod. */
export function uidOf({ metadata }: Pod): string {
  return metadata.annotations?.['kubernetes.io/config.hash'] ?? metadata.uid;
}

export function podWith(uid: string | undefined, { pods }: View): Pod | undefined {
  return pods.find((pod) => uidOf(pod) === uid);
}

export function asksFor({ spec }: Pod, resource: string): boolean {
  if (resource === DRA_DRIVER) return spec.resourceClaims !== undefined;
  return [...spec.containers, ...(spec.initContainers ?? [])].some(({ resources }) => resources.limits?.[resource]);
}

/** Generously: whatever has made some kubelet reject a running pod at its start, but for a lost device. */
export function mayBeAtRisk({ metadata, spec, status }: Pod): boolean {
  const hasRestarted = status.containerStatuses?.some(({ restartCount }) => restartCount > 0);
  return Boolean(
    spec.initContainers || hasRestarted || status.qosClass === 'Guaranteed' || endsByItself(metadata.name),
  );
}

export function harmOf(kind: Harm['kind'], pods: Pod[], resource: string | null = null, ids: string[] = []): Harm {
  const uids = pods.flatMap((pod) => [uidOf(pod), pod.metadata.uid]);
  return { kind, pods: pods.map(({ metadata }) => metadata.name), uids: [...new Set(uids)], resource, ids };
}

export function optional<Kind extends Harm>(harm: Kind, isOptional = true): Kind {
  return { ...harm, isOptional };
}

export function describeHarm({ kind, pods, resource, ids }: Harm): string {
  return [kind, pods.join('+'), resource, ids.join()].filter(Boolean).join(' ');
}

/** podres's name for why the pod's claim keeps it from starting. */
export function blockedBy(pod: Pod, { containers, facts }: View): string | undefined {
  const { metadata, spec, status } = pod;
  const runs = containers.some(({ uid }) => uid === metadata.uid);
  if (!spec.resourceClaims || !spec.nodeName || runs || hasEnded(pod) || metadata.deletionTimestamp) return undefined;
  if (status.containerStatuses?.[0]?.state.waiting?.reason === 'CreateContainerError') return 'cdi-missing';
  if (facts.driverFault === 'unregistered') return 'driver-unregistered';
  return facts.driverFault === 'refuses-prepare' ? 'prepare-failed' : undefined;
}

export function isUnreleased({ metadata, spec }: Pod, { facts }: View): boolean {
  return Boolean(metadata.deletionTimestamp && spec.resourceClaims) && facts.driverFault === 'refuses-unprepare';
}

/** All but rejections and stops, which take the steps before to judge: see account.ts. */
export function harmsOf(view: View): Harm[] {
  const { containers, pods } = view;
  const ofContainers = (kind: Harm['kind'], given: Given[], resource: string | null, ids: string[]): Harm => ({
    kind,
    pods: given.map(({ pod }) => pod).sort(),
    uids: given.flatMap(({ uid }) => [uid, podWith(uid, view)?.metadata.uid ?? uid]),
    resource,
    ids,
  });
  const usersOf = (id: string) => containers.filter(({ devices }) => devices.includes(id));
  const inUse = [...new Set(containers.flatMap(({ devices }) => devices))];
  return [
    ...containers.flatMap((container) => {
      const pod = podWith(container.uid, view);
      const orphan = ofContainers('orphan', [container], null, container.devices);
      if (!pod) return [orphan];
      const lost = [...lostDevices(container, pod, view), ...lostPinning(container, pod, view)];
      if (!hasEnded(pod)) return lost;
      // 1.25 can leave a rejected pod running, and no longer moves it off the CPUs that it pins for others.
      const onPinned = runsOnPinnedCpu(container, view) ? [ofContainers('on-pinned-cpu', [container], 'cpu', [])] : [];
      return [orphan, ...[...lost, ...onPinned].map((harm) => optional(harm))];
    }),
    ...pods.flatMap((pod) => lostInCrashLoop(pod, view)),
    ...inUse
      .filter((id) => usersOf(id).length > 1)
      .map((id) => ofContainers('double', usersOf(id), resourceOf(id), [id])),
    ...pods.filter((pod) => blockedBy(pod, view)).map((pod) => harmOf('blocked', [pod])),
    ...pods.filter((pod) => isUnreleased(pod, view)).map((pod) => harmOf('unreleased', [pod])),
    ...missingResources(view),
  ];
}

function cpusIn(cpuset = ''): number[] {
  return (cpuset.match(/\d+(-\d+)?/g) ?? []).flatMap((range) => {
    const [first, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

function runsOnPinnedCpu({ uid, cpus }: Given, { containers, cpuState }: View): boolean {
  const pinned = containers.filter((other) => other.uid !== uid && cpuState?.entries?.[other.uid]?.[other.container]);
  return pinned.some((other) => cpusIn(other.cpus).some((cpu) => cpusIn(cpus).includes(cpu)));
}

/** A resource is wanted while a pod that has not ended asks for it, be it scheduled or not. */
function missingResources({ pods, facts }: View): Harm[] {
  const askers = (resource: string) => pods.filter((pod) => asksFor(pod, resource));
  const isWanted = (resource: string) => askers(resource).some((pod) => !hasEnded(pod));

  const down = (resource: string) => harmOf('plugin-down', [], resource);
  return [
    ...facts.unhealthy.map((id) => optional(harmOf('unhealthy', [], resourceOf(id), [id]), !isWanted(resourceOf(id)))),
    ...facts.deadPlugins.map((resource) => optional(down(resource), !isWanted(resource))),

    ...(facts.driverFault === 'unregistered' && isWanted(DRA_DRIVER) ? [optional(down(DRA_DRIVER))] : []),
  ];
}

/** A crash loop whose devices the kubelet lost, and allocated again at once. */
function reallocated(pod: Pod, before: View, after: View): Harm[] {
  if (!pod.metadata.name.startsWith('looping') || !podWith(uidOf(pod), before)) return [];
  const idsIn = (view: View, resource: string) =>
    Object.keys(HARDWARE[resource]?.devices ?? {}).filter((id) => recordOf(pod, 'main', view).includes(`"${id}"`));
  return Object.keys(limitsOf(pod, 'main'))
    .filter((resource) => idsIn(before, resource).join() !== idsIn(after, resource).join())
    .map((resource) => optional(harmOf('lost', [pod], resource)));
}

/** Pinned containers that are now on other CPUs, and crash loops that are now on other devices. */
export function movesBetween(before: View, after: View): Harm[] {
  const ofCpus = after.containers.flatMap(({ id, uid, container, cpus }) => {
    const earlier = before.containers.find((candidate) => candidate.id === id);
    const pod = podWith(uid, after);
    const hasMoved = earlier && before.cpuState?.entries?.[uid]?.[container] && earlier.cpus !== cpus;
    return pod && hasMoved ? [harmOf('moved', [pod], 'cpu')] : [];
  });
  return [...ofCpus, ...after.pods.flatMap((pod) => reallocated(pod, before, after))];
}

function limitsOf({ spec }: Pod, container: string): Record<string, string> {
  return (
    [...spec.containers, ...(spec.initContainers ?? [])].find(({ name }) => name === container)?.resources.limits ?? {}
  );
}

/** All that the kubelet records for a container, as text. */
function recordOf(pod: Pod, container: string, { list, deviceState }: View): string {
  const listed = list.find(({ name }) => name === pod.metadata.name)?.containers.find(({ name }) => name === container);
  // Only the checkpoint has a sidecar on 1.29.
  const entries = deviceState?.Data.PodDeviceEntries?.filter(
    (e) => e.PodUID === uidOf(pod) && e.ContainerName === container,
  );
  return JSON.stringify(listed ?? entries ?? []);
}

function lostDevices({ container, devices, cdi }: Given, pod: Pod, view: View): Harm[] {
  const record = recordOf(pod, container, view);
  const lacks = (text: string) => !record.includes(`"${text}"`);
  const requested = Object.keys(limitsOf(pod, container)).filter((name) => name in HARDWARE);
  const ofPlugins = requested.flatMap((resource) => {
    const ids = devices.filter((id) => resourceOf(id) === resource && lacks(id));
    // A share has no mark in the container.
    return ids.length > 0 || lacks(resource) ? [harmOf('lost', [pod], resource, ids)] : [];
  });
  const hasLostClaim = cdi.some((name) => name.startsWith(DRA_DRIVER) && lacks(name));
  return [...ofPlugins, ...(hasLostClaim ? [harmOf('lost', [pod], DRA_DRIVER)] : [])];
}

/** It runs too briefly to be looked into, and the kubelet allocates again at its next attempt. */
function lostInCrashLoop(pod: Pod, view: View): Harm[] {
  if (!pod.metadata.name.startsWith('looping') || !pod.spec.nodeName || hasEnded(pod)) return [];
  return Object.keys(limitsOf(pod, 'main'))
    .filter((resource) => !recordOf(pod, 'main', view).includes(`"${resource}"`))
    .map((resource) => optional(harmOf('lost', [pod], resource)));
}

/** By its spec, because 1.25 drops the QoS class from a rejected pod's status. The soak's pods have only limits. */
function isGuaranteed({ spec }: Pod): boolean {
  return [...spec.containers, ...(spec.initContainers ?? [])].every(
    ({ resources: { limits } }) => limits?.cpu && limits.memory,
  );
}

function lostPinning({ uid, container, mems }: Given, pod: Pod, view: View): Harm[] {
  if (!isGuaranteed(pod)) return [];

  const harms: Harm[] = [];
  const isWhole = /^\d+$/.test(limitsOf(pod, container).cpu ?? '');
  if (isWhole && !view.cpuState?.entries?.[uid]?.[container]) harms.push(harmOf('lost', [pod], 'cpu'));
  const numaNodes = view.memoryState?.entries?.[uid]?.[container]?.[0]?.numaAffinity;
  if (!numaNodes) harms.push(harmOf('lost', [pod], 'memory'));
  // The kubelet moves a running container to its new CPUs, but not to its new memory.
  else if (mems && numaNodes.join() !== mems.replace('-', ',')) harms.push(harmOf('moved', [pod], 'memory'));
  return harms;
}

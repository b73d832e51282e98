// The oracle: what containerd gave each running container, held against what the kubelet has on record for it.
import type { Pod } from '../e2e/lab/inside/api.ts';
import type { Given } from '../e2e/lab/inside/runtime.ts';
import { DRA_DRIVER } from '../e2e/lab/names.ts';
import { EXAMPLES, VENDORS } from '../e2e/lab/vendors.ts';
import type { View } from './truth.ts';

export interface Harm {
  /** `ended` is a pod that was refused or stopped. `moved` is a change, which one look at a node cannot show. */
  kind:
    | 'lost'
    | 'double'
    | 'moved'
    | 'orphan'
    | 'ended'
    | 'blocked'
    | 'unreleased'
    | 'unhealthy'
    | 'plugin-down'
    | 'checkpoint';
  pods: string[];
  /** Null if the whole pod is harmed. */
  resource: string | null;
  ids: string[];
  /** An alarm about it is true, but silence is no miss. */
  isOptional?: boolean;
}

export const HARDWARE = { ...EXAMPLES, ...VENDORS };

export function resourceOf(id: string): string {
  return Object.entries(HARDWARE).find(([, { devices }]) => id in devices)?.[0] ?? DRA_DRIVER;
}

export function hasEnded({ status }: Pod): boolean {
  return status.phase === 'Succeeded' || status.phase === 'Failed';
}

export function wasRefused({ status }: Pod): boolean {
  return /Admission|^OutOf|Affinity|Alignment/.test(status.reason ?? '');
}

/** By the names that shapes.ts gives: a short job, or a crash loop. */
export function endsByItself(pod: string): boolean {
  return /^(short|looping)/.test(pod);
}

export function podNamed(name: string | undefined, { pods }: View): Pod | undefined {
  return pods.find(({ metadata }) => metadata.name === name);
}

export function harmOf(kind: Harm['kind'], pods: string[], resource: string | null = null, ids: string[] = []): Harm {
  return { kind, pods, resource, ids };
}

export function describeHarm({ kind, pods, resource, ids }: Harm): string {
  return [kind, pods.join('+'), resource, ids.join()].filter(Boolean).join(' ');
}

export function harmsOf(view: View): Harm[] {
  const { containers, pods, facts } = view;
  const usersOf = (id: string) =>
    containers
      .filter(({ devices }) => devices.includes(id))
      .map(({ pod }) => pod)
      .sort();
  const ofDevice = (kind: Harm['kind']) => (id: string) => harmOf(kind, usersOf(id), resourceOf(id), [id]);
  const inUse = [...new Set(containers.flatMap(({ devices }) => devices))];
  const isOrphan = ({ pod }: Given) => facts.orphans.includes(pod);
  const wasMeantToEnd = ({ metadata: { name } }: Pod) => facts.toldToFinish.includes(name) || name.startsWith('short');
  return [
    ...containers
      .filter((each) => !isOrphan(each))
      .flatMap((each) => [...lostDevices(each, view), ...lostPinning(each, view)]),
    ...pods.flatMap((pod) => lostInCrashLoop(pod, view)),
    ...inUse.filter((id) => usersOf(id).length > 1).map(ofDevice('double')),
    ...containers.filter(isOrphan).map(({ pod, devices }) => harmOf('orphan', [pod], null, devices)),
    ...pods
      .filter((pod) => hasEnded(pod) && !wasMeantToEnd(pod) && !pod.metadata.deletionTimestamp)
      .map(({ metadata }) => harmOf('ended', [metadata.name])),
    ...Object.keys(facts.blocked).map((pod) => harmOf('blocked', [pod])),
    ...facts.unreleased.filter((pod) => podNamed(pod, view)).map((pod) => harmOf('unreleased', [pod])),
    ...facts.unhealthy.map((id) => harmOf('unhealthy', [], resourceOf(id), [id])),
    ...facts.deadPlugins.map((resource) => harmOf('plugin-down', [], resource)),
    ...(facts.driverFault === 'unregistered' ? [{ ...harmOf('plugin-down', [], DRA_DRIVER), isOptional: true }] : []),
  ];
}

/** Pinned containers that are now on other CPUs. */
export function movesBetween(before: View, after: View): Harm[] {
  const moved = after.containers.filter(({ id, uid, container, cpus }) => {
    const earlier = before.containers.find((candidate) => candidate.id === id);
    return earlier && before.cpuState?.entries?.[uid]?.[container] && earlier.cpus !== cpus;
  });
  return moved.map(({ pod }) => harmOf('moved', [pod], 'cpu'));
}

function limitsOf(pod: Pod | undefined, container: string): Record<string, string> {
  const containers = [...(pod?.spec.containers ?? []), ...(pod?.spec.initContainers ?? [])];
  return containers.find(({ name }) => name === container)?.resources.limits ?? {};
}

/** All that the kubelet records for a container, as text. */
function recordOf(pod: string, uid: string, container: string, { list, deviceState }: View): string {
  const listed = list.find(({ name }) => name === pod)?.containers.find(({ name }) => name === container);
  // Only the checkpoint has a sidecar on 1.29.
  const entries = deviceState?.Data.PodDeviceEntries?.filter((e) => e.PodUID === uid && e.ContainerName === container);
  return JSON.stringify(listed ?? entries ?? []);
}

function lostDevices({ pod, uid, container, devices, cdi }: Given, view: View): Harm[] {
  const record = recordOf(pod, uid, container, view);
  const lacks = (text: string) => !record.includes(`"${text}"`);
  const requested = Object.keys(limitsOf(podNamed(pod, view), container)).filter((name) => name in HARDWARE);
  const ofPlugins = requested.flatMap((resource) => {
    const ids = devices.filter((id) => resourceOf(id) === resource && lacks(id));
    // A share has no mark in the container.
    return ids.length > 0 || lacks(resource) ? [harmOf('lost', [pod], resource, ids)] : [];
  });
  const hasLostClaim = cdi.some((name) => name.startsWith(DRA_DRIVER) && lacks(name));
  return [...ofPlugins, ...(hasLostClaim ? [harmOf('lost', [pod], DRA_DRIVER)] : [])];
}

/** It runs too briefly to be looked into, and the kubelet allocates anew at its next attempt. */
function lostInCrashLoop(pod: Pod, view: View): Harm[] {
  const { name, uid } = pod.metadata;
  if (!name.startsWith('looping') || hasEnded(pod)) return [];
  return Object.keys(limitsOf(pod, 'main'))
    .filter((resource) => !recordOf(name, uid, 'main', view).includes(`"${resource}"`))
    .map((resource) => ({ ...harmOf('lost', [name], resource), isOptional: true }));
}

function lostPinning({ pod, uid, container, mems }: Given, view: View): Harm[] {
  const inApi = podNamed(pod, view);
  if (inApi?.status.qosClass !== 'Guaranteed') return [];

  const harms: Harm[] = [];
  const isWhole = /^\d+$/.test(limitsOf(inApi, container).cpu ?? '');
  if (isWhole && !view.cpuState?.entries?.[uid]?.[container]) harms.push(harmOf('lost', [pod], 'cpu'));
  const numaNodes = view.memoryState?.entries?.[uid]?.[container]?.[0]?.numaAffinity;
  if (!numaNodes) harms.push(harmOf('lost', [pod], 'memory'));
  // The kubelet moves a running container to its new CPUs, but not to its new memory.
  else if (mems && numaNodes.join() !== mems.replace('-', ',')) harms.push(harmOf('moved', [pod], 'memory'));
  return harms;
}

// The oracle: what the runtime gave each running container, held against what the kubelet has on record for it.
import type { Pod } from '../e2e/lab/inside/api.ts';
import type { Given } from '../e2e/lab/inside/runtime.ts';
import { DEVICE, DRA_DRIVER, GPU } from '../e2e/lab/names.ts';
import type { View } from './truth.ts';

export interface Harm {
  /** `moved` and `stopped` are changes, which one look at a node cannot show. */
  kind: 'lost' | 'double' | 'unhealthy' | 'orphan' | 'refused' | 'moved' | 'stopped';
  pods: string[];
  /** Null if the whole pod is harmed. */
  resource: string | null;
  ids: string[];
}

export function resourceOf(id: string): string {
  return id.startsWith('GPU') ? GPU : DEVICE;
}

export function hasEnded({ status }: Pod): boolean {
  return status.phase === 'Succeeded' || status.phase === 'Failed';
}

export function harmsOf(view: View, minor: number): Harm[] {
  const { containers, pods, orphans, unhealthy } = view;
  const usersOf = (id: string) => containers.filter(({ devices }) => devices.includes(id)).map(({ pod }) => pod);
  const ofDevice = (kind: Harm['kind']) => (id: string) => ({
    kind,
    pods: usersOf(id),
    resource: resourceOf(id),
    ids: [id],
  });
  const inUse = [...new Set(containers.flatMap(({ devices }) => devices))];
  const known = containers.filter(({ pod }) => !orphans.includes(pod));
  return [
    ...known.flatMap((container) => [...lostDevices(container, view), ...lostPinning(container, view, minor)]),
    ...inUse.filter((id) => usersOf(id).length > 1).map(ofDevice('double')),
    ...inUse.filter((id) => unhealthy.includes(id)).map(ofDevice('unhealthy')),
    ...containers.filter(({ pod }) => orphans.includes(pod)).map(({ pod }) => ofPod('orphan', pod)),
    ...pods.filter(wasRefused).map(({ metadata }) => ofPod('refused', metadata.name)),
  ];
}

/** Pinned containers that are now on other CPUs, and pods that ended although nobody told them to. */
export function harmsBetween(before: View, after: View, toldToFinish: string[]): Harm[] {
  const moved = after.containers.filter(({ id, uid, container, cpus }) => {
    const earlier = before.containers.find((candidate) => candidate.id === id);
    return earlier && before.cpuState?.entries?.[uid]?.[container] && earlier.cpus !== cpus;
  });
  const stopped = after.pods.filter(
    (pod) => hasEnded(pod) && !wasRefused(pod) && !wasOver(pod.metadata.name, before, after, toldToFinish),
  );
  return [
    ...moved.map(({ pod }): Harm => ({ kind: 'moved', pods: [pod], resource: 'cpu', ids: [] })),
    ...stopped.map(({ metadata }) => ofPod('stopped', metadata.name)),
  ];
}

/** Whether the pod that now has this name had finished already, or was told to. */
export function wasOver(name: string, before: View, after: View, toldToFinish: string[]): boolean {
  const uid = after.pods.find(({ metadata }) => metadata.name === name)?.metadata.uid;
  return toldToFinish.includes(name) || before.pods.some((pod) => pod.metadata.uid === uid && hasEnded(pod));
}

function wasRefused({ status }: Pod): boolean {
  return /Admission|^OutOf|Affinity|Alignment/.test(status.reason ?? '');
}

function ofPod(kind: Harm['kind'], pod: string): Harm {
  return { kind, pods: [pod], resource: null, ids: [] };
}

function lostDevices({ pod, uid, container, devices, cdi }: Given, { list, deviceState }: View): Harm[] {
  const listed = list.find(({ name }) => name === pod)?.containers.find(({ name }) => name === container);
  // Only the checkpoint has a sidecar on 1.29.
  const entries = deviceState?.Data.PodDeviceEntries?.filter((e) => e.PodUID === uid && e.ContainerName === container);
  const record = JSON.stringify(listed ?? entries ?? []);
  const isLost = (id: string) => !record.includes(`"${id}"`);
  const given: [string, string[]][] = [
    ...[DEVICE, GPU].map((resource): [string, string[]] => [
      resource,
      devices.filter((id) => resourceOf(id) === resource),
    ]),
    [DRA_DRIVER, cdi],
  ];
  return given
    .map(([resource, ids]): Harm => ({ kind: 'lost', pods: [pod], resource, ids: ids.filter(isLost) }))
    .filter(({ ids }) => ids.length > 0);
}

function lostPinning({ pod, uid, container, mems }: Given, view: View, minor: number): Harm[] {
  const inApi = view.pods.find(({ metadata }) => metadata.name === pod);
  const limits = inApi?.spec.containers.find(({ name }) => name === container)?.resources.limits;
  if (inApi?.status.qosClass !== 'Guaranteed' || !limits) return [];

  const harms: Harm[] = [];
  const harm = (kind: Harm['kind'], resource: string) => harms.push({ kind, pods: [pod], resource, ids: [] });
  if (/^\d+$/.test(limits.cpu ?? '') && !view.cpuState?.entries?.[uid]?.[container]) harm('lost', 'cpu');
  const numaNodes = view.memoryState?.entries?.[uid]?.[container]?.[0]?.numaAffinity;
  if (minor >= 22 && !numaNodes) harm('lost', 'memory');
  // The kubelet moves a running container to its new CPUs, but not to its new memory.
  if (numaNodes && mems && numaNodes.join() !== mems.replace('-', ',')) harm('moved', 'memory');
  return harms;
}

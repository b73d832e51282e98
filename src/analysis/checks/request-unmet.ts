import { checkpointOf } from '../../evidence/checkpoints/index.ts';
import { type Finding, holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import type { Container, ContainerStatus, Pod, Snapshot } from '../../model/snapshot.ts';
import type { Question } from '../check.ts';
import { defineCheck } from '../check.ts';
import { mayHaveDevices, type NodeView, viewOf } from '../view.ts';

/** An extended resource can also be a mere number on the Node, for which no device is ever assigned. */
function pluginResources(snapshot: Snapshot): string[] {
  const checkpoint = checkpointOf(snapshot, 'devices');
  const held = [...snapshot.pods, ...(checkpoint?.pods ?? [])].flatMap((pod) => pod.containers);
  return [
    ...(snapshot.allocatable?.devices ?? []),
    ...(checkpoint?.registered ?? []),
    ...held.flatMap((container) => container.devices),
  ].map(({ resource }) => resource);
}

interface Running {
  pod: Pod;
  container: Container;
  status: ContainerStatus;
}

/** The listed containers that the pod list shows as running. */
export function runningContainers({ pods, statusOf, isRunning }: NodeView): Running[] {
  return pods.flatMap((pod) =>
    pod.containers.flatMap((container) => {
      const status = statusOf(pod)?.containers.find(({ name }) => name === container.name);
      return status && isRunning(pod, container.name) && container.listedBy.length > 0
        ? { pod, container, status }
        : [];
    }),
  );
}

function unmetRequestsOf({ pod, container, status }: Running, plugins: Set<string>): Finding[] {
  return status.requests.flatMap(({ resource, count }) => {
    const ids = container.devices.filter((device) => device.resource === resource).map((device) => device.id);
    if (ids.length >= count) return [];
    const holder = holderOf(pod, container.name);
    const isPlugin = plugins.has(resource);
    return newFinding({
      code: 'request-unmet',
      severity: isPlugin ? 'fault' : 'warning',
      ...holder,
      resource,
      ids,
      count: count - ids.length,
      witnesses: ['list', 'pods'],
      message: `${holderLabel(holder)} is running, asks for ${count} of ${resource} and holds ${ids.length}.`,
      hint: isPlugin
        ? 'The kubelet has forgotten the allocation and can give the same devices to another pod. Recreate this pod.'
        : 'If a device plugin provides this resource, the allocation is lost: recreate the pod. Otherwise all is well.',
    });
  });
}

export function unmetRequests(view: NodeView, earlier?: Snapshot): Finding[] {
  if (!view.snapshot.podList) return [];
  const plugins = new Set([view.snapshot, earlier].flatMap((each) => (each ? pluginResources(each) : [])));
  return runningContainers(view).flatMap((running) => unmetRequestsOf(running, plugins));
}

/** A pod's requests never change, so AFTER's pod list also tells what the pods of BEFORE asked for. */
function unmetEarlier(earlier: NodeView, later: NodeView): Finding[] {
  const { snapshot } = earlier;
  if (snapshot.podList) return unmetRequests(earlier);
  const pods = snapshot.pods.map((pod) => ({ ...pod, phase: pod.phase ?? later.statusOf(pod)?.phase ?? null }));
  return unmetRequests(viewOf({ ...snapshot, pods, podList: later.snapshot.podList }, []));
}

export const check = defineCheck({
  codes: ['request-unmet'],
  needs: ['pods'],
  matters: mayHaveDevices,
  inDiff: 'when-new',
  run: (view: NodeView, { earlier }: Question) => unmetRequests(view, earlier?.snapshot),
  known: unmetEarlier,
});

import { checkpointOf } from '../../model/evidence.ts';
import { type Finding, holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { unfinishedPods } from '../../model/pod.ts';
import type { Container, ContainerStatus, Pod, Snapshot } from '../../model/snapshot.ts';
import type { NodeView } from '../node-view.ts';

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

function unmetRequestsOf(pod: Pod, container: Container, status: ContainerStatus, plugins: Set<string>): Finding[] {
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
      message: `${holderLabel(holder)} is running, asks for ${count} of ${resource} and holds ${ids.length}.`,
      hint: isPlugin
        ? 'The kubelet has forgotten the allocation and can give the same devices to another pod. Recreate this pod.'
        : 'If a device plugin provides this resource, the allocation is lost: recreate the pod. Otherwise all is well.',
    });
  });
}

export function unmetRequests({ snapshot, statusOf }: NodeView, earlier?: Snapshot): Finding[] {
  if (!snapshot.podList) return [];
  const plugins = new Set([snapshot, earlier].flatMap((each) => (each ? pluginResources(each) : [])));
  return unfinishedPods(snapshot).flatMap((pod) =>
    pod.containers.flatMap((container) => {
      const status = statusOf(pod)?.containers.find(({ name }) => name === container.name);
      const isRunning = status?.state ? status.state === 'running' : pod.phase === 'Running';
      return status && isRunning && container.listedBy.length > 0
        ? unmetRequestsOf(pod, container, status, plugins)
        : [];
    }),
  );
}

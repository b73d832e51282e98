import { unique } from '../../model/collections.ts';
import { checkpointOf } from '../../model/evidence.ts';
import { type Finding, holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { someOf } from '../../model/phrases.ts';
import { podLabel, unfinishedPods } from '../../model/pod.ts';
import type { Container, ContainerStatus, Pod, Snapshot } from '../../model/snapshot.ts';
import type { NodeView } from '../view.ts';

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
function runningContainers({ snapshot, statusOf }: NodeView): Running[] {
  return unfinishedPods(snapshot).flatMap((pod) =>
    pod.containers.flatMap((container) => {
      const status = statusOf(pod)?.containers.find(({ name }) => name === container.name);
      const isRunning = status?.state ? status.state === 'running' : pod.phase === 'Running';
      return status && isRunning && container.listedBy.length > 0 ? { pod, container, status } : [];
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

/** No finding: behind a closed feature gate, a healthy node looks the same. */
export function unlistedClaimCaveats(view: NodeView): string[] {
  if (!view.snapshot.podList) return [];
  const labels = runningContainers(view)
    .filter(
      ({ container, status }) =>
        container.listedBy.includes('v1') && status.claims.length > 0 && container.claims.length === 0,
    )
    .map(({ pod }) => podLabel(pod));
  if (labels.length === 0) return [];
  return [
    `Running pods ask for DRA claims, and List shows none for them: ${someOf(unique(labels), 3)}. ` +
      'The kubelet has lost its DRA checkpoint, or does not report claims (the default before 1.34).',
  ];
}

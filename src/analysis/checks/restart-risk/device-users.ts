// The containers that a starting kubelet will admit again with a plugin's resource, by the best witness there is.

import { type Allocation, allocationsOf } from '../../../model/allocation.ts';
import { checkpointOf } from '../../../model/checkpoint.ts';
import { groupBy, keyOf } from '../../../model/collections.ts';
import { hasContainer, ownerFinder, type PodIdentity, podFinder, podKey } from '../../../model/identity.ts';
import { isTerminal } from '../../../model/pod.ts';
import type { ContainerStatus, PodStatus } from '../../../model/schema/pod-list.ts';
import type { NodeView } from '../../../view/index.ts';
import { offeredDevices } from '../../../view/offered.ts';

export interface DeviceUser {
  pod: PodIdentity;
  container: string | null;
  resource: string;
  ids: string[];
  state: 'running' | 'restarted' | 'finished-init' | 'not-running';
  /** List has the devices, and the checkpoint that the next kubelet will read does not. */
  isUnsaved: boolean;
}

function stateOf({ role, state, restarts }: ContainerStatus, { phase }: PodStatus): DeviceUser['state'] {
  const isRunning = state ? state === 'running' : phase === 'Running' && role !== 'init';
  if (isRunning) return restarts > 0 ? 'restarted' : 'running';
  return role === 'init' && state !== 'waiting' ? 'finished-init' : 'not-running';
}

function keyOfUse({ pod, container, resource }: Pick<DeviceUser, 'pod' | 'container' | 'resource'>): string {
  return keyOf(podKey(pod), container, resource);
}

/** A pod list can be older than what List and the runtime know. */
export function endFinder(view: NodeView): (status: PodStatus) => boolean {
  const find = podFinder(view.snapshot.pods);
  return (status: PodStatus): boolean => {
    const pod = find(status);
    return isTerminal(status.phase) || status.isDeleted || (pod !== undefined && view.isFinished(pod));
  };
}

export function deviceUsersOf(view: NodeView): DeviceUser[] {
  const { snapshot, evidence } = view;
  const checkpoint = checkpointOf(snapshot, 'devices');
  const findOwner = ownerFinder(view.pods);
  const saved = (checkpoint?.pods ?? []).flatMap((entry) => {
    const pod = findOwner(entry);
    return pod ? allocationsOf(entry).map((allocation) => ({ ...allocation, pod })) : [];
  });
  // A look at the node itself reads /sys, and every checkpoint that is there.
  const isOwnLook = snapshot.capturedAt !== null && evidence.hardware && evidence.checkpoints;
  const isAbsent = Boolean(isOwnLook) && snapshot.gaps.every((gap) => gap.evidence !== 'checkpoints');
  const savedUses = new Set(saved.map(keyOfUse));
  const listed = view.allocations.filter(({ kind }) => kind === 'devices');
  const held = groupBy([...listed, ...saved], keyOfUse);
  const useOf = (use: Pick<DeviceUser, 'pod' | 'container' | 'resource'>): Omit<DeviceUser, 'state'> => {
    const ids = held.get(keyOfUse(use))?.[0].ids ?? [];
    return {
      ...use,
      ids,
      isUnsaved: (checkpoint !== undefined || isAbsent) && ids.length > 0 && !savedUses.has(keyOfUse(use)),
    };
  };

  // An extended resource can also be a mere number on the Node, which no plugin provides.
  const offered = offeredDevices(snapshot);
  const plugins = new Set(
    [...(offered ?? []), ...(checkpoint?.registered ?? []), ...listed].map((each) => each.resource),
  );
  const isPlugin = (resource: string): boolean => plugins.has(resource) || !snapshot.reports.includes('devices');
  const hasEnded = endFinder(view);
  const asked = (evidence.pods ?? [])
    .filter((status) => !hasEnded(status))
    .flatMap((pod) =>
      pod.containers.flatMap((container) =>
        container.requests
          .filter(({ resource }) => isPlugin(resource))
          .map(({ resource }) => ({
            ...useOf({ pod, container: container.name, resource }),
            state: stateOf(container, pod),
          })),
      ),
    );

  const attempts = groupBy(evidence.runtime?.containers ?? [], ({ uid, name }) => keyOf(uid, name));
  const findSandbox = podFinder(evidence.runtime?.pods ?? []);
  const guessState = ({ pod, container }: Allocation): DeviceUser['state'] => {
    const isRunning = view.isRunning(pod, container);
    // v1 lists no init container.
    if (!isRunning && pod.listedBy.includes('v1') && !hasContainer(pod, container)) return 'finished-init';
    if (isRunning === false) return 'not-running';
    const runs = attempts.get(keyOf(findSandbox(pod)?.uid ?? null, container));
    return runs?.some(({ attempt }) => attempt > 0) ? 'restarted' : 'running';
  };
  const others = [...held.values()].flatMap(([allocation]) => (view.statusOf(allocation.pod) ? [] : allocation));
  return [...asked, ...others.map((allocation) => ({ ...useOf(allocation), state: guessState(allocation) }))];
}

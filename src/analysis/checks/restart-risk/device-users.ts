// The containers that a starting kubelet will admit again with a plugin's resource, by the best witness there is.

import { checkpointOf } from '../../../model/checkpoint.ts';
import { flatMapped } from '../../../model/collections.ts';
import type { PodIdentity } from '../../../model/identity.ts';
import { resourcesIn } from '../../../view/awaited.ts';
import { knowsRecord } from '../../../view/given-cell.ts';
import type { NodeView } from '../../../view/index.ts';
import type { ContainerRow } from '../../../view/rows.ts';

export interface DeviceUser {
  pod: PodIdentity;
  container: string | null;
  resource: string;
  ids: string[];
  state: 'running' | 'restarted' | 'finished-init' | 'not-running';
  /** List has the devices, and the checkpoint that the next kubelet will read does not. */
  isUnsaved: boolean;
  /** The kubelet has no record of its devices, so the next one has to allocate them. */
  isForgotten: boolean;
}

function stateOf({ status, isRunning, isFinishedInit, hasRestarted }: ContainerRow): DeviceUser['state'] {
  if (isFinishedInit) return 'finished-init';
  if (!(isRunning ?? status === null)) return 'not-running';
  return hasRestarted ? 'restarted' : 'running';
}

export function deviceUsersOf(view: NodeView): DeviceUser[] {
  const { snapshot, evidence } = view;
  const checkpoint = checkpointOf(snapshot, 'devices');
  // A look at the node itself reads /sys, and every checkpoint that is there.
  const isOwnLook = snapshot.capturedAt !== null && evidence.hardware && evidence.checkpoints;
  const isAbsent = Boolean(isOwnLook) && snapshot.gaps.every((gap) => gap.evidence !== 'checkpoints');
  // An extended resource can also be a mere number on the Node, which no plugin provides.
  const isPlugin = (resource: string): boolean =>
    view.pluginResources.has(resource) || !snapshot.reports.includes('devices');

  return flatMapped(view.containers, (container) => {
    const { pod, name, status, listed, checkpointed } = container;
    if (pod.isFinished || pod.status?.isDeleted || !(pod.status ?? pod.record)) return [];
    const held = [...listed, ...checkpointed].filter(({ kind }) => kind === 'devices');
    const forgotten = container.given.filter(({ kind, record }) => kind === 'devices' && record === 'forgotten');
    const resources = pod.status ? (status?.requests ?? []) : [...held, ...forgotten];
    const wants = (resource: string): boolean =>
      status?.requests.some((each) => each.resource === resource && each.count > 0) ?? true;
    const isOnRecord = pod.record !== null && !container.isFinishedInit && knowsRecord(container, 'devices', snapshot);
    return resourcesIn(resources)
      .filter(isPlugin)
      .map((resource) => {
        const ids = held.find((each) => each.resource === resource)?.ids ?? [];
        const isSaved = checkpointed.some((each) => each.resource === resource);
        const isUnsaved = (checkpoint !== undefined || isAbsent) && ids.length > 0 && !isSaved;
        const isForgotten = isOnRecord && ids.length === 0 && wants(resource);
        return {
          pod: pod.status ?? pod,
          container: name,
          resource,
          ids,
          isUnsaved,
          isForgotten,
          state: stateOf(container),
        };
      });
  });
}

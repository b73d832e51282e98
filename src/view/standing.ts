// What the runtime shows in each running container, held against the kubelet's record.

import { type Allocation, allocationsOf, deviceKey } from '../model/allocation.ts';
import { awaitsApiServer } from '../model/api-server.ts';
import { checkpointOf } from '../model/checkpoint.ts';
import { groupBy, groupsOf, keyOf } from '../model/collections.ts';
import type { Cause } from '../model/finding.ts';
import { hasContainer, podFinder } from '../model/identity.ts';
import { shellWord } from '../model/phrases.ts';
import { isTerminal, podLabel, podOf } from '../model/pod.ts';
import type { RuntimeContainer } from '../model/schema/runtime.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { type GivenDevice, isIdentified } from './given/devices.ts';
import type { NodeView } from './index.ts';

export interface SeenDevice extends GivenDevice {
  /**
   * `forgotten`: the kubelet has the pod, and does not record this for it. `orphaned`: it no longer has the pod.
   * `ending`: it counts the pod as finished. `unknown`: the source cannot say.
   */
  standing: 'recorded' | 'forgotten' | 'orphaned' | 'ending' | 'unknown';
  /** Whether the kubelet lists another pod under its pod's name, as after a StatefulSet's pod was force-deleted. */
  isReplaced: boolean;
}

export function listsEveryPod(snapshot: Snapshot): boolean {
  return snapshot.reports.includes('pods') && snapshot.settled !== false && !awaitsApiServer(snapshot);
}

/** The containers of a pod may swap devices unharmed. What has no ID can be matched only by its resource. */
function recordTest(record: Allocation[]): (device: GivenDevice) => boolean {
  const ids = new Set(record.flatMap(({ resource, ids }) => ids.map((id) => deviceKey({ resource, id }))));
  const resources = new Set(record.map(({ resource, container }) => keyOf(resource, container)));
  return (device: GivenDevice): boolean =>
    isIdentified(device)
      ? ids.has(deviceKey(device))
      : device.resources.some((resource) => resources.has(keyOf(resource, device.container.name)));
}

/** Whether a saved answer is probably about a container that came after List, so that List could not have it. */
export function cameAfterList(container: RuntimeContainer, { snapshot, sight, statusOf }: NodeView): boolean {
  if (sight?.runtime.isWhole) return false;
  const status = statusOf(podOf(container));
  const isMeantToRun = status !== undefined && !status.isDeleted && !isTerminal(status.phase);
  return isMeantToRun || Date.parse(container.startedAt ?? '') > Date.parse(snapshot.capturedAt ?? '');
}

function judge(view: NodeView): SeenDevice[] {
  const { snapshot, isFinished, sight } = view;
  if (!sight) return [];
  const findPod = podFinder(snapshot.pods);
  const entries = groupBy(
    snapshot.checkpoints.flatMap(({ pods }) => pods),
    ({ uid }) => uid,
  );
  const isFromList = snapshot.apis.length > 0;
  const isWhole = listsEveryPod(snapshot);

  /** For the devices of one kind in one container. */
  const standingsIn = ({ container, kind }: GivenDevice): ((device: GivenDevice) => SeenDevice['standing']) => {
    const pod = findPod(podOf(container));
    if (!pod && isFromList) return () => (isWhole && !cameAfterList(container, view) ? 'orphaned' : 'unknown');
    if (pod && isFinished(pod)) return () => 'ending';
    // List never shows an init container, nor before 1.30 a sidecar.
    const isListed = (name: string | null): boolean =>
      isFromList && snapshot.reports.includes(kind) && pod !== undefined && hasContainer(pod, name);
    const unlisted = (entries.get(container.uid) ?? [])
      .flatMap(allocationsOf)
      .filter((allocation) => !isListed(allocation.container));
    const isRecorded = recordTest([...(pod ? allocationsOf(pod) : []), ...unlisted]);
    const isCheckpointWhole = checkpointOf(snapshot, kind) !== undefined && snapshot.filters.length === 0;
    const otherwise = isListed(container.name) || isCheckpointWhole ? 'forgotten' : 'unknown';
    return (device: GivenDevice) => (isRecorded(device) ? 'recorded' : otherwise);
  };
  const groups = groupsOf(sight.devices, ({ container, kind }) => keyOf(container.id, kind));
  const all = groups.flatMap((devices) => {
    const standingOf = standingsIn(devices[0]);
    const pod = podOf(devices[0].container);
    const isReplaced = !findPod(pod) && findPod({ ...pod, uid: null }) !== undefined;
    return devices.map((device) => ({ ...device, standing: standingOf(device), isReplaced }));
  });
  // A saved answer can be older than the pod's end.
  return all.filter(({ standing }) => standing !== 'ending' || sight.runtime.isWhole);
}

const judged = new WeakMap<NodeView, SeenDevice[]>();

/** Worked out once for all the checks of a view. */
export function seenDevices(view: NodeView): SeenDevice[] {
  const devices = judged.get(view) ?? judge(view);
  judged.set(view, devices);
  return devices;
}

export function isUnrecorded({ standing }: SeenDevice): boolean {
  return standing === 'forgotten' || standing === 'orphaned';
}

/** `ml/train-0 (container main)`, and for a pod that has a successor `ml/train-0 (old UID 1a2b3c4d, container main)`. */
export function runnerLabel({ container, isReplaced }: SeenDevice): string {
  const age = isReplaced ? `old UID ${container.uid.slice(0, 8)}, ` : '';
  return `${podLabel(podOf(container))} (${age}container ${container.name})`;
}

/** Null where the API server still has the pod: the kubelet has then dropped it for a reason of its own. */
export function causeOfOrphan(container: RuntimeContainer, view: NodeView): Cause | null {
  return view.statusOf(podOf(container)) ? null : 'force-deleted';
}

/** crictl prints this much of an ID. */
export function stopCommand({ id }: RuntimeContainer): string {
  return `crictl stop ${shellWord(id.slice(0, 13))}`;
}

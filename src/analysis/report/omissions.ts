// What is missing from evidence that was read, such as a pod that the pod list lacks.
import { isStatic } from '../../model/api-server.ts';
import { CHECKPOINT_NAMES } from '../../model/checkpoint.ts';
import { sortedText } from '../../model/collections.ts';
import { type EvidenceName, RESOURCE_KINDS, type ResourceKind } from '../../model/enums.ts';
import { allOf, someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import { INSPECT_ALL } from '../../model/remedy-context.ts';
import { hasDeviceRefs } from '../../model/vendors.ts';
import type { NodeView } from '../../view/node-view.ts';
import { livePods } from '../../view/pods.ts';
import type { ContainerRow } from '../../view/rows.ts';
import { isUninspected, mayBeGivenDevices } from '../../view/runtime/cells.ts';

export interface Omission {
  evidence: EvidenceName;
  /** As a clause: "the pod list lacks ml/a". */
  what: string;
  advice: string;
}

/** The kinds of resource that the node offers, or that a pod holds. */
function kindsInUse(view: NodeView): ResourceKind[] {
  const isOffered = {
    devices: view.sources.allocatable && view.pluginResources().size > 0,
    cpus: view.cpus.allocatable?.length,
    memory: view.memory.allocatable?.length,
    claims: false,
  };
  return RESOURCE_KINDS.filter((kind) => isOffered[kind] || view.allocations.some((each) => each.kind === kind));
}

function showsDevices(view: NodeView): boolean {
  const hasDevices = ({ status, attempts }: ContainerRow): boolean =>
    Boolean(status?.requests.length) || attempts.some(({ given }) => hasDeviceRefs(given));
  return view.usesDra || view.pluginResources().size > 0 || view.containers.some(hasDevices);
}

function ofRuntime(view: NodeView): Omission[] {
  if (!view.runtime || !showsDevices(view)) return [];
  const omission = (containers: ContainerRow[], what: string, advice: string): Omission[] => {
    const pods = sortedText(containers.filter(mayBeGivenDevices).map(({ pod }) => podLabel(pod)));
    return pods.length > 0 ? [{ evidence: 'runtime', what: `${what} ${someOf(pods, 3)}`, advice }] : [];
  };
  const unreported = view.containers.filter(({ attempts }) =>
    attempts.some(({ state, given }) => state === 'unknown' || (state === 'running' && given === null)),
  );
  return [
    ...omission(
      unreported,
      'the container runtime does not report the devices of',
      'podres needs the `info` that `crictl inspect` prints for a running container. cri-dockerd gives none.',
    ),
    ...omission(
      view.containers.filter(isUninspected),
      "the container runtime's answers lack containers of",
      `Save all the containers, at the same moment as the rest:\n  ${INSPECT_ALL}`,
    ),
  ];
}

function ofPodList(view: NodeView): Omission[] {
  if (!view.sources.pods) return [];
  // The API server need not know of a static pod.
  const lacking = livePods(view).filter(
    ({ listEntry, status }) => listEntry.listedBy.length > 0 && !status && !isStatic(listEntry, view.node),
  );
  const what = `the pod list lacks ${someOf(lacking.map(podLabel), 3)}`;
  const advice = 'Take it from all namespaces and without a label selector, at the same moment as the rest.';
  return lacking.length > 0 ? [{ evidence: 'pods', what, advice }] : [];
}

function ofCheckpoints(view: NodeView): Omission[] {
  if (!view.sources.checkpoints) return [];
  const lacking = kindsInUse(view).filter((kind) => !view.checkpoints.includes(kind));
  const what = `this node needs ${allOf(lacking.map((kind) => CHECKPOINT_NAMES[kind]))}, which podres did not read`;
  const advice = "Look in the kubelet's root directory and its device-plugins/. Give a saved one with --with FILE.";
  return lacking.length > 0 ? [{ evidence: 'checkpoints', what, advice }] : [];
}

function ofLog(view: NodeView): Omission[] {
  const advice = 'Take the log from before that start, such as with `journalctl -u kubelet --since -7d`.';
  return view.sources.log && !view.kubelet.start?.isSeen
    ? [{ evidence: 'log', what: "the log lacks the kubelet's start", advice }]
    : [];
}

export function omissionsOf(view: NodeView): Omission[] {
  return [ofRuntime, ofPodList, ofCheckpoints, ofLog].flatMap((omissionsIn) => omissionsIn(view));
}

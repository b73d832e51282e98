// What evidence that was read leaves out, of all that matters on this node.
import { resourcesOf } from '../../model/allocation.ts';
import { listsOnlyStaticPods } from '../../model/api-server.ts';
import { CHECKPOINT_NAMES, checkpointOf } from '../../model/checkpoint.ts';
import { sortedText } from '../../model/collections.ts';
import { asksForClaims } from '../../model/dra.ts';
import type { EvidenceName } from '../../model/evidence.ts';
import { allOf, someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import { INSPECT_ALL } from '../../model/remedy-context.ts';
import type { Runtime } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { RESOURCE_KINDS, type ResourceKind } from '../../model/snapshot.ts';
import { hasDeviceRefs } from '../../model/vendors.ts';
import { isUninspected, mayBeGivenDevices } from '../../view/given-cell.ts';
import { type NodeView, viewOf } from '../../view/index.ts';
import { currentStart } from '../../view/kubelet.ts';
import { livePods } from '../../view/pods.ts';
import type { ContainerRow } from '../../view/rows.ts';

export interface Omission {
  evidence: EvidenceName;
  /** As a clause: "the pod list lacks ml/a". */
  what: string;
  advice: string;
}

/** The kinds of resource that the node offers, or that a pod holds. */
function kindsInUse({ snapshot: { allocatable }, allocations }: NodeView): ResourceKind[] {
  const used = [...allocations, ...(allocatable ? resourcesOf(allocatable) : [])];
  return RESOURCE_KINDS.filter((kind) => used.some((each) => each.kind === kind));
}

function showsDevices(view: NodeView, { containers }: Runtime): boolean {
  const { checkpoints, podList } = view.snapshot;
  return (
    kindsInUse(view).some((kind) => kind === 'devices' || kind === 'claims') ||
    checkpoints.some(({ registered }) => registered.length > 0) ||
    (podList ?? []).some((pod) => pod.containers.some((each) => each.requests.length > 0 || asksForClaims(each))) ||
    containers.some(({ given }) => hasDeviceRefs(given))
  );
}

function ofRuntime(view: NodeView): Omission[] {
  const { runtime } = view.evidence;
  if (!runtime || !showsDevices(view, runtime)) return [];
  const omission = (containers: ContainerRow[], what: string, advice: string): Omission[] => {
    const pods = sortedText(containers.filter(mayBeGivenDevices).map(({ pod }) => podLabel(pod)));
    return pods.length > 0 ? [{ evidence: 'runtime', what: `${what} ${someOf(pods, 3)}`, advice }] : [];
  };
  const untold = view.containers.filter(({ attempts }) =>
    attempts.some(({ state, given }) => state === 'unknown' || (state === 'running' && given === null)),
  );
  return [
    ...omission(
      untold,
      'the container runtime does not tell the devices of',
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
  const { snapshot } = view;
  if (!snapshot.podList) return [];
  // The API server need not know of a static pod.
  const lacking = livePods(view).filter(
    ({ record, status }) =>
      record.listedBy.length > 0 && !status && !listsOnlyStaticPods({ ...snapshot, pods: [record] }),
  );
  const what = `the pod list lacks ${someOf(lacking.map(podLabel), 3)}`;
  const advice = 'Take it from all namespaces and without a label selector, at the same moment as the rest.';
  return lacking.length > 0 ? [{ evidence: 'pods', what, advice }] : [];
}

function ofCheckpoints(view: NodeView): Omission[] {
  const { snapshot } = view;
  if (snapshot.checkpoints.length === 0) return [];
  const lacking = kindsInUse(view).filter((kind) => !checkpointOf(snapshot, kind));
  const what = `this node needs ${allOf(lacking.map((kind) => CHECKPOINT_NAMES[kind]))}, which podres did not read`;
  const advice = "Look in the kubelet's root directory and its device-plugins/. Give a saved one with --with FILE.";
  return lacking.length > 0 ? [{ evidence: 'checkpoints', what, advice }] : [];
}

function ofLog(view: NodeView): Omission[] {
  const advice = 'Take the log from before that start, such as with `journalctl -u kubelet --since -7d`.';
  return view.evidence.log && !currentStart(view)?.isSeen
    ? [{ evidence: 'log', what: "the log lacks the kubelet's start", advice }]
    : [];
}

export function omissionsOf(snapshot: Snapshot, known?: NodeView): Omission[] {
  const { checkpoints, podList, evidence } = snapshot;
  if (checkpoints.length === 0 && !podList && !evidence.runtime && !evidence.log) return [];
  const view = known ?? viewOf(snapshot);
  return [ofRuntime, ofPodList, ofCheckpoints, ofLog].flatMap((omissionsIn) => omissionsIn(view));
}

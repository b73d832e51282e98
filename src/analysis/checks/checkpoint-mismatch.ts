// Fires when a live pod has one thing in List and another in a checkpoint.
import { type Allocation, allocationsOf, assignmentKey, describeResources } from '../../model/allocation.ts';
import { apiServerGap, awaitsApiServer } from '../../model/api-server.ts';
import { indexBy, keyOf, unique } from '../../model/collections.ts';
import { holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { newGap } from '../../model/gap.ts';
import type { Checkpoint } from '../../model/schema/checkpoint.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import type { ResourceKind } from '../../model/snapshot.ts';
import { withClaimsOnPod } from '../../view/claims/on-pod.ts';
import type { NodeView } from '../../view/index.ts';
import { type LivePod, livePods } from '../../view/pods.ts';
import { defineCheck } from './check.ts';

const NAMES: Record<ResourceKind, string> = { devices: 'device', cpus: 'CPU', memory: 'memory', claims: 'DRA' };

function slotOf({ container, resource }: Allocation): string {
  return keyOf(container, resource);
}

function contentOf(allocation: Allocation | undefined): string | undefined {
  return allocation && assignmentKey(allocation);
}

const PROBABLY_FINISHED = {
  severity: 'note',
  certainty: 'probable',
  hint: 'The pod has probably finished: List drops its allocation at once, and the file does so at the next admission.',
} as const;

/** 1.36 lists what a pod holds as a whole only under its containers. From 1.37 it is the other way round. */
function isPodsOwn({ kind, resource, ids, container }: Allocation, pod: Pod): boolean {
  if (kind !== 'cpus' && kind !== 'memory') return false;
  if (container === null) return allocationsOf(pod).some((each) => each.resource === resource);
  if (kind === 'memory') return pod.memory.some(({ type }) => type === resource);
  return ids.every((id) => pod.cpuIds.includes(Number(id)));
}

function judged(
  { record: pod, isRunning }: LivePod,
  listed: Allocation | undefined,
  recorded: Allocation | undefined,
): Finding[] {
  const finding = findingOf(pod, listed, recorded);
  if (listed || !recorded) return [finding];

  // A claim is missing from List until it is prepared.
  if (isRunning === false || isPodsOwn(recorded, pod) || (recorded.kind === 'claims' && !isRunning)) return [];
  return [isRunning ? finding : { ...finding, ...PROBABLY_FINISHED }];
}

function findingOf(pod: Pod, listed: Allocation | undefined, recorded: Allocation | undefined): Finding {
  const { kind, resource, container } = (listed ?? recorded) as Allocation;
  const holder = holderOf(pod, container);
  const show = (allocation: Allocation | undefined): string =>
    allocation ? describeResources(allocation) : `no ${resource}`;
  return newFinding({
    code: 'checkpoint-mismatch',
    ...holder,
    resource,
    ids: listed?.ids ?? [],
    previousIds: recorded?.ids ?? [],
    message: `${holderLabel(holder)} has ${show(listed)} in List and ${show(recorded)} in the ${NAMES[kind]} checkpoint.`,
  });
}

function mismatchesWith({ kind, pods: entries }: Checkpoint, view: NodeView): Finding[] {
  if (kind === 'health') return [];
  const { snapshot } = view;
  // An old kubelet, or a closed feature gate, lists no memory or claims whatever the pods hold.
  const mayBeUnreported =
    (kind === 'memory' || kind === 'claims') && !view.allocations.some((each) => each.kind === kind);
  // The oldest CPU checkpoint has no pod UIDs.
  if (!snapshot.reports.includes(kind) || mayBeUnreported || entries.some(({ uid }) => uid === null)) return [];

  // A recreated pod goes by its old UID until it has a sandbox, and its entry then looks like a stranger's or a namesake's.
  const strangers = view.pods.flatMap(({ record, sandbox, isReplaced, entries: { [kind]: entry } }) => {
    const isStranger = !snapshot.podList && !record?.uid && entry?.name === null;
    return entry && (isStranger || (isReplaced && !sandbox)) ? entry : [];
  });
  const ofStrangers = new Set(strangers.flatMap(allocationsOf).map(contentOf));

  return livePods(view)
    .filter((pod) => pod.uid !== null)
    .flatMap((pod) => {
      const listedNames = new Set(pod.record.containers.map(({ name }) => name));
      const isComparable = (each: Allocation): boolean =>
        each.kind === kind && (each.container === null || listedNames.has(each.container));
      const listed = indexBy(allocationsOf(withClaimsOnPod(pod.record)).filter(isComparable), slotOf);
      const recorded = indexBy(pod.containers.flatMap(({ checkpointed }) => checkpointed).filter(isComparable), slotOf);
      return unique([...listed.keys(), ...recorded.keys()])
        .map((slot) => [listed.get(slot), recorded.get(slot)] as const)
        .filter(([inList, inFile]) => contentOf(inList) !== contentOf(inFile) && !ofStrangers.has(contentOf(inList)))
        .flatMap(([inList, inFile]) => judged(pod, inList, inFile));
    });
}

/** Without its API server, the kubelet does not list the pods that go on running. */
function unlistedRunningPods({ snapshot, containers }: NodeView): Finding[] {
  return containers
    .flatMap(({ pod, checkpointed }) => (pod.phase === 'Running' && !pod.record ? checkpointed : []))
    .map((held) => ({ ...findingOf(held.pod, undefined, held), hint: apiServerGap(snapshot).message }));
}

function checkpointMismatches(view: NodeView): Finding[] {
  const { snapshot } = view;
  return [
    ...(awaitsApiServer(snapshot) ? unlistedRunningPods(view) : []),
    ...snapshot.checkpoints.flatMap((checkpoint) => mismatchesWith(checkpoint, view)),
  ];
}

/** A checkpoint knows pods by UID, and List by name. */
function uncomparedCheckpoints({ snapshot: { pods, checkpoints } }: NodeView): Gap[] {
  const hasEntries = checkpoints.some((checkpoint) => checkpoint.pods.length > 0);
  const lacksUids = pods.length > 0 && pods.every(({ uid }) => uid === null);
  const message = 'The checkpoints were not compared with List: that takes the UIDs of a pod list.';
  return hasEntries && lacksUids ? [newGap('pods-unidentified', message, { skipped: ['checkpoint-mismatch'] })] : [];
}

export const checkpointMismatch = defineCheck({
  needs: ['list', 'checkpoints'],
  appliesTo: ({ allocations }: NodeView) => allocations.length > 0,
  run: checkpointMismatches,
  gaps: uncomparedCheckpoints,
});

// What a repair has to know of a node beyond its findings. It is small, so that no view is kept for the report.
import { isStatic } from '../../model/api-server.ts';
import { groupsOf, keyOf, sortedText, unique } from '../../model/collections.ts';
import type { ResourceKind } from '../../model/enums.ts';
import { holdersOf, isAlarm, podOfHolder } from '../../model/finding.ts';
import type { PodIdentity } from '../../model/identity.ts';
import { podLabel } from '../../model/pod.ts';
import type { DisputedDevice } from '../../model/schema/incident.ts';
import type { Finding, Holder } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/node-view.ts';
import type { GivenUse, PodRow } from '../../view/rows.ts';
import { isForgottenShare } from '../../view/runtime/cells.ts';

export interface PodFacts extends PodIdentity {
  /** `gone`: no witness has it, or its name is another pod's now. */
  state: 'running' | 'waiting' | 'ended' | 'gone' | 'unknown';
  /** As in its status: `Node` for a static pod, null for none, and undefined where that is unknown. */
  controller: string | null | undefined;
  /** What it asks for or has, and so what its replacement will be given. */
  resources: string[];
  /** The IDs of its containers that run with devices although the kubelet is done with the pod. */
  orphans: string[];
  hasForgottenDevices: boolean;
  createdAt: string | null;
}

export interface RepairFacts {
  /** The Node's name, where the API server or the kubelet has told it. A host's name can be another. */
  nodeName: string | null;
  isCordoned: boolean;
  /** False for a snapshot that was saved with a filter. */
  hasAllPods: boolean;
  /** For each holder of a warning or fault. */
  pods: Map<string, PodFacts>;
  devices: DisputedDevice[];
  /** Without a pod list they give no finding, so a repair can leave them out. */
  hasForgottenShares: boolean;
  /** The checkpoints that the kubelet has refused, by its log. */
  refusedCheckpoints: ResourceKind[];
}

export const NO_FACTS: RepairFacts = {
  nodeName: null,
  isCordoned: false,
  hasAllPods: true,
  pods: new Map(),
  devices: [],
  hasForgottenShares: false,
  refusedCheckpoints: [],
};

function keyOfPod({ namespace, name, uid }: PodIdentity): string {
  return keyOf(namespace, name, uid);
}

/** Holders of one pod give the same object, and that once. */
export function podsOf(holders: Holder[], { pods }: RepairFacts): PodFacts[] {
  return unique(holders.flatMap((holder) => pods.get(keyOfPod(podOfHolder(holder))) ?? []));
}

function stateOf({ listEntry, status, isReplaced, isFinished, isRunning }: PodRow): PodFacts['state'] {
  if (isReplaced || (!listEntry && !status && !isRunning)) return 'gone';
  if (isFinished) return 'ended';
  return isRunning === null ? 'unknown' : isRunning ? 'running' : 'waiting';
}

function isOrphaned({ state }: GivenUse): boolean {
  return state === 'orphaned' || state === 'ending';
}

function podFactsOf(pod: PodRow): PodFacts {
  const { namespace, name, uid, status, sandbox, containers } = pod;
  const given = containers.flatMap((container) => container.given);
  const held = containers.flatMap(({ recorded, status }) => [...recorded, ...(status?.requests ?? [])]);
  return {
    namespace,
    name,
    uid,
    state: stateOf(pod),
    controller: isStatic({ namespace, name, uid: uid ?? sandbox?.uid ?? null }, null) ? 'Node' : status?.controller,
    resources: unique([...held, ...given].map(({ resource }) => resource)),
    orphans: unique(given.filter(isOrphaned).map(({ attempt }) => attempt.id)),
    hasForgottenDevices: given.some(({ state }) => state === 'forgotten'),
    createdAt: status?.createdAt ?? sandbox?.createdAt ?? null,
  };
}

/** Those that run in several pods come first. */
function disputedDevices(view: NodeView): DisputedDevice[] {
  const isDisputed = (use: GivenUse): boolean =>
    use.isExclusive !== false && (use.state === 'forgotten' || isOrphaned(use));
  if (!view.given.some(isDisputed)) return [];
  const labelsOf = (uses: Pick<GivenUse, 'container'>[]): string[] =>
    groupsOf(uses, ({ container }) => container.pod).map(([{ container }]) => podLabel(container.pod));
  return view
    .deviceIds()
    .filter(({ given }) => given.some(isDisputed))
    .map(({ resource, id, given, recorded, claimed }) => ({
      resource,
      id,
      given: labelsOf(given).sort(),
      recorded: sortedText(
        labelsOf([...recorded, ...claimed.filter(({ allocation }) => allocation.witness !== 'claims')]),
      ),
    }))
    .sort((a, b) => b.given.length - a.given.length);
}

export function factsOf(view: NodeView, findings: Finding[]): RepairFacts {
  const alarms = findings.filter(isAlarm);
  if (alarms.length === 0) return NO_FACTS;

  const pods = new Map<string, PodFacts>();
  for (const identity of alarms.flatMap(holdersOf).map(podOfHolder)) {
    if (pods.has(keyOfPod(identity))) continue;
    const row = view.podOf(identity);
    const facts = pods.get(keyOfPod(row)) ?? podFactsOf(row);
    pods.set(keyOfPod(row), facts).set(keyOfPod(identity), facts);
  }
  return {
    nodeName: view.nodeName,
    isCordoned: view.nodeObject?.isCordoned ?? false,
    hasAllPods: view.filters.length === 0,
    pods,
    devices: disputedDevices(view),
    hasForgottenShares: view.given.some(isForgottenShare),
    refusedCheckpoints: unique(view.kubelet.refusedCheckpoints.map(({ kind }) => kind)),
  };
}

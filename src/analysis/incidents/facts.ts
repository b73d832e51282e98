// What a repair has to know of a node beyond its findings. It is small, so that no view is kept for the report.

import { kindOfResource, resourcesIn } from '../../model/allocation.ts';
import { msOf } from '../../model/clock.ts';
import { groupsOf, keyOf, oncePer, sortedText, unique } from '../../model/collections.ts';
import type { ResourceKind } from '../../model/enums.ts';
import { holdersOf, isAlarm, podOfHolder } from '../../model/finding.ts';
import type { PodIdentity } from '../../model/identity.ts';
import { podLabel } from '../../model/pod.ts';
import type { DisputedDevice } from '../../model/schema/incident.ts';
import type { PodStatus } from '../../model/schema/pod-list.ts';
import type { Finding, Holder } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/node-view.ts';
import { controllerOf } from '../../view/pods.ts';
import type { GivenUse, PodRow } from '../../view/rows.ts';
import { attemptLeftRunning } from '../../view/runtime/cells.ts';

/** What only the pod list has, such as `controller`, is undefined without it. */
export interface PodFacts extends PodIdentity, Partial<Omit<PodStatus, keyof PodIdentity>> {
  /** `blocked`: its sandbox or a container cannot be made. `gone`: no source has it, or its name is another pod's now. */
  state: 'running' | 'waiting' | 'blocked' | 'ended' | 'gone' | 'unknown';
  isRejected: boolean;
  /** What it asks for or has, and so what its replacement will be given. */
  resources: string[];
  /** The IDs of its containers that run on although the kubelet is done with the pod. */
  orphans: string[];
  hasForgottenDevices: boolean;
  /** For each container that has run, whether it started before the kubelet did. Empty where that time is unknown. */
  predatesKubelet: boolean[];
}

export interface RepairFacts extends Pick<NodeView, 'nodeName' | 'installation' | 'sources'> {
  /** False where a filter, or a pod list of some namespaces, can hide a pod whose devices the kubelet forgot. */
  hasAllPods: boolean;
  /** Whether podres would know of two pods that run with one device. */
  seesSharing: boolean;
  /** False where a diff shows that the kubelet ran throughout. */
  mayHaveRestarted: boolean;
  /** For the holders of warnings and faults. Holders of one pod give the same object, and that once. */
  podsOf(holders: Holder[]): PodFacts[];
  /** The pods of device plugins and DRA drivers. */
  plugins: PodFacts[];
  /** The resources of which the node offers at least one device. */
  offered: string[];
  devices: DisputedDevice[];
  refusedCheckpoints: ResourceKind[];
}

/** The kubelet picks a plugin's devices. The scheduler picks a claim's, by records that a kubelet cannot lose. */
export function isOfPlugin(resource: string | null): boolean {
  return kindOfResource(resource ?? '') === 'devices';
}

function stateOf({
  listEntry,
  status,
  sandbox,
  problem,
  isReplaced,
  isFinished,
  isRunning,
}: PodRow): PodFacts['state'] {
  if (isReplaced || (!listEntry && !status && !isRunning)) return 'gone';
  if (isFinished) return 'ended';
  if (isRunning !== false) return isRunning ? 'running' : 'unknown';
  return problem || sandbox?.isReady === false ? 'blocked' : 'waiting';
}

function isOrphaned({ state }: GivenUse): boolean {
  return state === 'orphaned' || state === 'ending';
}

function podFactsOf(pod: PodRow, view: NodeView): PodFacts {
  const { kubeletStartedAt } = view;
  const { namespace, name, uid, status, containers } = pod;
  const given = containers.flatMap((container) => container.given);
  const leftRunning = containers.flatMap((each) => attemptLeftRunning(each, view) ?? []);
  const orphans = [...given.filter(isOrphaned).map(({ attempt }) => attempt), ...leftRunning];
  const starts = containers.flatMap(({ lastRun }) => (kubeletStartedAt && lastRun?.startedAt) || []);
  return {
    ...status,
    namespace,
    name,
    uid,
    controller: controllerOf(pod),
    isRejected: pod.rejection !== null,
    state: stateOf(pod),
    resources: resourcesIn([
      ...containers.flatMap((each) => [...each.recorded, ...(each.status?.requests ?? [])]),
      ...given,
    ]),
    orphans: unique(orphans.map(({ id }) => id)),
    hasForgottenDevices: given.some(({ state }) => state === 'forgotten'),
    predatesKubelet: starts.map((time) => Date.parse(time) <= msOf(kubeletStartedAt)),
  };
}

/** Those that several pods run with or are recorded for come first. */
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
    .sort((a, b) => b.given.length - a.given.length || b.recorded.length - a.recorded.length);
}

function keyOfHolder({ namespace, pod, uid }: Holder): string {
  return keyOf(namespace, pod, uid);
}

/** Not a closure within `factsOf`, which would keep the view alive. */
function podsIn(pods: Map<string, PodFacts>, holders: Holder[]): PodFacts[] {
  return unique(holders.flatMap((holder) => pods.get(keyOfHolder(holder)) ?? []));
}

/** Undefined where there is nothing to repair. */
export function factsOf(view: NodeView, findings: Finding[], mayHaveRestarted = true): RepairFacts | undefined {
  const alarms = findings.filter(isAlarm);
  if (alarms.length === 0) return undefined;
  const factsFor = oncePer((row: PodRow) => podFactsOf(row, view));
  const pods = new Map(
    alarms.flatMap(holdersOf).map((each) => [keyOfHolder(each), factsFor(view.podOf(podOfHolder(each)))]),
  );
  const { nodeName, installation, sources, filters, hasAllContainers } = view;
  const isKnown = ({ listEntry, status, isFinished }: PodRow): boolean => !listEntry || isFinished || status !== null;
  return {
    nodeName,
    installation,
    sources,
    mayHaveRestarted,
    hasAllPods: filters.length === 0 && (hasAllContainers || view.pods.every(isKnown)),
    seesSharing: view.runtime !== null || !view.allocations.some(({ kind }) => kind === 'devices'),
    podsOf: podsIn.bind(null, pods),
    plugins: view.pods.filter(({ status, isFinished }) => status?.provides && !isFinished).map(factsFor),
    offered: resourcesIn(view.resources().filter(({ offered }) => offered > 0)),
    devices: disputedDevices(view),
    refusedCheckpoints: unique(view.kubelet.refusedCheckpoints.map(({ kind }) => kind)),
  };
}

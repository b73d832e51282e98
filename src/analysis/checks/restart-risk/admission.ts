// Which pods a starting kubelet would reject. It admits every pod again, often before the device plugins are back, and
// rejects each that has a container which asks for a device and is not running. In two cases it also counts a pod's own
// CPUs or memory as taken.
import { resourcesIn } from '../../../model/allocation.ts';
import { common, compareText, groupsOf, keyOf, once, sum, unique, without } from '../../../model/collections.ts';
import { parseCpuSet } from '../../../model/cpu-set.ts';
import { CPU } from '../../../model/enums.ts';
import { recordedIds } from '../../../view/containers.ts';
import { pinnedDemandsOf, podDemandOf } from '../../../view/demand.ts';
import { releaseOf } from '../../../view/kubelet.ts';
import type { NodeView } from '../../../view/node-view.ts';
import type { ContainerRow, PodRow } from '../../../view/rows.ts';
import { knowsRecord } from '../../../view/runtime/cells.ts';
import { SKIPS_FINISHED_FROM } from '../../endings.ts';
import type { FindingData, FindingKey } from '../../words.ts';
import { type Supply, supplyOf } from '../admission-failed/supply.ts';

type Risk = FindingData & { key: FindingKey };

/** By minor version, the first patch that wants a healthy device at admission. It came with 1.28 and was backported. */
const FIRST_STRICT_PATCH: Record<number, number> = { 25: 10, 26: 5, 27: 2 };
/** That patch and the next ones reject running containers too. */
const HARSH_PATCHES = 4;
/** By minor version, the first patch that looks at every attempt of a container (kubernetes/kubernetes#135485). */
const FIRST_THOROUGH_PATCH: Record<number, number> = { 34: 7, 35: 4 };

export function admissionBehaviourOf(version: string | null): 'lenient' | 'strict' | 'harsh' {
  const release = releaseOf(version);
  if (!release || release.minor >= 28) return 'strict';
  const sinceFirst = release.patch - (FIRST_STRICT_PATCH[release.minor] ?? Number.POSITIVE_INFINITY);
  return sinceFirst < 0 ? 'lenient' : sinceFirst < HARSH_PATCHES ? 'harsh' : 'strict';
}

/** Whether this version can mistake a container that has restarted for one that is not running. */
function overlooksRestarted(version: string | null): boolean {
  const { minor, patch } = releaseOf(version) ?? { minor: 0, patch: 0 };
  return minor < 36 && patch < (FIRST_THOROUGH_PATCH[minor] ?? Number.POSITIVE_INFINITY);
}

/** Why the kubelet would need the plugin to admit this container again. */
function needsPlugin(
  { status, isRunning, isFinishedInit, hasRestarted }: ContainerRow,
  version: string | null,
): FindingKey | null {
  if (isFinishedInit) return 'restart-risk/finished-init';
  if (!(isRunning ?? status === null)) return 'restart-risk/not-running';
  if (hasRestarted && overlooksRestarted(version)) return 'restart-risk/restarted';
  return admissionBehaviourOf(version) === 'harsh' ? 'restart-risk/version' : null;
}

function deviceRisks(container: ContainerRow, view: NodeView, isReboot: boolean): Risk[] {
  const { pod, name, status, listed, checkpointed } = container;
  const {
    sources,
    kubelet: { version },
  } = view;
  const held = [...listed, ...checkpointed].filter(({ kind }) => kind === 'devices');
  const forgotten = container.given.filter(({ kind, state }) => kind === 'devices' && state === 'forgotten');
  // An extended resource can also be a mere number on the Node, which no plugin provides.
  const resources = resourcesIn(pod.status ? (status?.requests ?? []) : [...held, ...forgotten]).filter(
    (resource) => view.pluginResources().has(resource) || !view.reports.includes('devices'),
  );
  // On the node itself podres reads /sys, and every checkpoint that is there.
  const readsEveryCheckpoint =
    view.capturedAt !== null &&
    sources.hardware &&
    sources.checkpoints &&
    view.gaps.every(({ evidence }) => evidence !== 'checkpoints');
  return resources.flatMap((resource): Risk[] => {
    const ids = held.find((each) => each.resource === resource)?.ids ?? [];
    const risk = (key: FindingKey, names?: string[]): Risk[] => [{ key, container: name, resource, ids, names }];
    const isSaved = checkpointed.some((each) => each.resource === resource);
    if (ids.length > 0 && !isSaved && (view.checkpoints.includes('devices') || readsEveryCheckpoint))
      return risk('restart-risk/unsaved');
    const wants = status?.requests.some((each) => each.resource === resource && each.count > 0) ?? true;
    const isForgotten = ids.length === 0 && wants && pod.listEntry && knowsRecord(container, 'devices', view);
    if (isForgotten && !container.isFinishedInit) return risk('restart-risk/forgotten');
    const key = isReboot ? 'restart-risk/reboot' : needsPlugin(container, version);
    // A lenient kubelet needs the plugin only for a container that it has no record of.
    if (!key || (admissionBehaviourOf(version) === 'lenient' && !isForgotten)) return [];
    const withdrawn = ids.filter((id) => view.deviceIdOf({ resource, id })?.isOffered === false);
    return withdrawn.length > 0 ? risk('restart-risk/withdrawn', withdrawn) : risk(key);
  });
}

/** 1.36 has CPUs for a pod as a whole in its checkpoint, and not in List. The fix came after 1.37.0. */
function podLevelRisks(pod: PodRow, { kubelet: { minor }, sources }: NodeView): Risk[] {
  const ids = pod.entries.cpus?.cpuIds.map(String) ?? [];
  const isAffected = minor ? minor === 36 || minor === 37 : sources.list && pod.listEntry?.cpuIds.length === 0;
  return ids.length > 0 && isAffected && pod.listEntry
    ? [{ key: 'restart-risk/pod-level', resource: CPU, ids, certainty: minor === 37 ? 'probable' : 'sure' }]
    : [];
}

/** How many CPUs a kubelet before 1.32 pins again for a finished pod. Without the pod list: those that it last ran on. */
function cpusOfFinished({ status, listEntry, entries, containers }: PodRow, { kubelet, cpus }: NodeView): number {
  // From 1.34, v1 does not list a finished pod.
  const isAdmitted = kubelet.minor ? kubelet.minor < SKIPS_FINISHED_FROM : listEntry?.listedBy.includes('v1');
  if (!isAdmitted || entries.cpus || !(status ?? listEntry)) return 0;
  if (status) return podDemandOf(status, kubelet).find(({ kind }) => kind === 'cpus')?.amount ?? 0;
  const ranOn = containers.map(({ attempts }) => parseCpuSet(attempts.at(-1)?.cpuset ?? ''));
  // The shared pool always has a reserved CPU.
  return unique(ranOn.filter((ids) => without(ids, cpus.allocatable ?? []).length === 0).flat()).length;
}

/**
 * From 1.27 to 1.36 the kubelet counts free cores before it reads its checkpoint (kubernetes/kubernetes#129078).
 * `taken` has the CPUs that older, finished pods were given again.
 */
function ownCpuRisks(pod: PodRow, view: NodeView, supply: () => Supply, taken: Map<string, number>): Risk[] {
  const { kubelet, cpus } = view;
  const minor = kubelet.minor ?? 34;
  if (!kubelet.config?.cpuOptions['full-pcpus-only'] || minor < 27 || minor > 36) return [];
  // The CPUs of a deleted pod count as taken for as long as the checkpoint has them.
  const unused =
    cpus.saved && cpus.allocatable ? common(cpus.saved.shared, cpus.allocatable).length : supply().free(CPU);
  if (unused === null) return [];
  const free = unused - (taken.get(CPU) ?? 0);
  if (pod.isFinished) {
    const asked = cpusOfFinished(pod, view);
    if (asked <= free) taken.set(CPU, unused - free + asked);
    return [];
  }
  return pod.containers.flatMap((container): Risk[] => {
    const ids = container.name === null ? [] : recordedIds(container, CPU);
    if (ids.length <= free) return [];
    const counts = { asked: ids.length, before: String(free) };
    return [{ key: 'restart-risk/own-cpus', container: container.name, resource: CPU, ids, ...counts }];
  });
}

/**
 * The memory manager drops an init container's record when the next container starts, and so allocates its memory again
 * (kubernetes/kubernetes#123859). `taken` has what the pods before this one got in that way, by type and NUMA node.
 */
function ownMemoryRisks(pod: PodRow, view: NodeView, supply: () => Supply, taken: Map<string, number>): Risk[] {
  const { status, containers } = pod;
  const inits = containers.filter(
    ({ isFinishedInit, checkpointed }) => isFinishedInit && !checkpointed.some(({ kind }) => kind === 'memory'),
  );
  const needs = inits.flatMap((init) =>
    (status && init.status ? pinnedDemandsOf(status, init.status, view.kubelet) : []).flatMap((demand) =>
      demand.kind === 'memory' ? { demand, container: init.name } : [],
    ),
  );
  // A later init container reuses the memory of an earlier one.
  const largest = groupsOf(
    needs.sort((a, b) => b.demand.amount - a.demand.amount),
    ({ demand }) => demand.resource,
  );
  return largest.flatMap(([{ demand, container }]): Risk[] => {
    const { resource, amount } = demand;
    const free = supply().numaNodes.map((node) => ({
      key: keyOf(resource, String(node)),
      bytes: supply().freeOn(resource, node),
    }));
    if (free.length === 0 || free.some(({ bytes }) => bytes === null)) return [];
    const left = free.map(({ key, bytes }) => ({ key, bytes: (bytes ?? 0) - (taken.get(key) ?? 0) }));
    const home = left.find(({ bytes }) => bytes >= amount);
    if (home) taken.set(home.key, (taken.get(home.key) ?? 0) + amount);
    // A NUMA node that has a block of its own cannot join a group, so the pod's own block rules that out.
    const spans = containers.some(({ listEntry }) => listEntry?.memory.some(({ numaNodes }) => numaNodes.length > 1));
    const fits = home !== undefined || (spans && sum(left.map(({ bytes }) => bytes)) >= amount);
    return fits ? [] : [{ key: 'restart-risk/own-memory', container, resource, demands: [demand] }];
  });
}

function isAdmittedAgain({ isFinished, status, listEntry }: PodRow): boolean {
  return !isFinished && !status?.isDeleted && Boolean(status ?? listEntry);
}

/** Gives a function that finds a pod's main risk. A specific risk is preferred to that of the kubelet's version. */
export function riskFinder(view: NodeView, isReboot: boolean): (pod: PodRow) => Risk | undefined {
  const supply = once(() => supplyOf(view));
  const taken = new Map<string, number>();
  // The kubelet admits the oldest pod first.
  const createdAt = ({ status, sandbox }: PodRow): string | null => (status ?? sandbox)?.createdAt ?? null;
  const byAge = (a: PodRow, b: PodRow): number => compareText(createdAt(a), createdAt(b));
  const { config, memoryPolicy } = view.kubelet;
  const inOrder = config?.cpuOptions['full-pcpus-only'] || memoryPolicy === 'Static' ? view.pods.toSorted(byAge) : [];
  const ownRisks = (pod: PodRow): Risk[] => [
    ...ownCpuRisks(pod, view, supply, taken),
    ...(memoryPolicy === 'Static' && isAdmittedAgain(pod) ? ownMemoryRisks(pod, view, supply, taken) : []),
  ];
  const own = new Map(inOrder.map((pod) => [pod, ownRisks(pod)]));
  return (pod: PodRow): Risk | undefined => {
    if (!isAdmittedAgain(pod)) return undefined;
    const risks = [
      ...(own.get(pod) ?? []),
      ...pod.containers.flatMap((each) => deviceRisks(each, view, isReboot)),
      ...podLevelRisks(pod, view),
    ];
    return risks.find(({ key }) => key !== 'restart-risk/version') ?? risks[0];
  };
}

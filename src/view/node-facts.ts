// The few facts about a node that belong to no pod and no device.

import { awaitsApiServer, failedReadsOf } from '../model/api-server.ts';
import { checkpointOf } from '../model/checkpoint.ts';
import { msOf } from '../model/clock.ts';
import { clusterNameOf, usesDra } from '../model/dra.ts';
import type { EvidenceName, ResourceKind } from '../model/enums.ts';
import { evidenceOf, namesOf } from '../model/evidence.ts';
import { cannotTell, isPartial } from '../model/gap.ts';
import { podCountOf } from '../model/pod.ts';
import type { Checkpoint, NumaMemory } from '../model/schema/checkpoint.ts';
import type { NumaNode } from '../model/schema/hardware.ts';
import type { MemoryBlock } from '../model/schema/list.ts';
import { JOINING_MS, type NodeState, type NodeStatus } from '../model/schema/node.ts';
import type { Runtime } from '../model/schema/runtime.ts';
import type { Gap, Installation, Snapshot } from '../model/schema/snapshot.ts';
import { TRANSIT_MS, UNKNOWN_INSTALLATION } from '../model/snapshot.ts';
import { type KubeletFacts, kubeletOf } from './kubelet.ts';
import { knowsOffer } from './offered.ts';
import { sourceGaps } from './source-gaps.ts';

interface CpuFacts {
  allocatable: number[] | null;
  /** These two are empty where the hardware was not read. */
  online: number[];
  numaNodes: { numaNode: number; cpuIds: number[] }[];
  /** As the checkpoint has them. */
  saved: { policy: string | null; shared: number[] } | null;
}

interface MemoryFacts {
  allocatable: MemoryBlock[] | null;
  /** Empty where the hardware was not read. */
  numaNodes: NumaNode[];
  /** As the checkpoint has it. */
  saved: { policy: string | null; numaNodes: NumaMemory[] } | null;
}

type Origin = 'node' | 'capturedAt' | 'kubeletStartedAt' | 'bootId' | 'apis' | 'reports' | 'filters' | 'settled';

export interface NodeFacts extends Pick<Snapshot, Origin> {
  /** The Node's name, where the API server or the kubelet gave it. `node` may be the host's. */
  nodeName: string | null;
  nodeObject: Omit<NodeStatus, 'resources'> | null;
  /** Null for a node in normal service, and where its Node was not read. */
  nodeState: NodeState | null;
  /** The time that ages are measured against. For a saved node, that is not the present time. */
  moment: number;
  /** The kinds of evidence that were read. */
  sources: Partial<Record<EvidenceName, true>>;
  checkpoints: Checkpoint['kind'][];
  /** What could not be read, and what the source cannot report. */
  gaps: Gap[];
  failedReads: Gap[];
  /** The kubelet lacks the pods that come from the API server. */
  awaitsApiServer: boolean;
  /** Whether the runtime was asked live, so that it has every container. */
  hasAllContainers: boolean;
  runtimeName: Runtime['name'];
  /** Whether the allocatable reply or the device checkpoint says what the plugins offer. */
  knowsOffer: boolean;
  pluginFiles: Checkpoint['plugins'];
  usesDra: boolean;
  podCount: number;
  /** A checkpoint knows pods by UID only, and List by name only. */
  hasNamelessPods: boolean;
  hasPodsWithoutUid: boolean;
  installation: Installation;
  kubelet: KubeletFacts;
  cpus: CpuFacts;
  memory: MemoryFacts;
}

/** The capture or, where the files do not say when that was, the newest time in them. NaN if they have none. */
function momentOf({ capturedAt, podList, evidence: { runtime, events, node } }: Snapshot): number {
  if (capturedAt !== null) return Date.parse(capturedAt);
  const runs = [...(runtime?.containers ?? []), ...(podList ?? []).flatMap(({ containers }) => containers)];
  const times = [
    ...runs.flatMap(({ startedAt, finishedAt }) => [startedAt, finishedAt]),
    ...(podList ?? []).map(({ createdAt }) => createdAt),
    ...(events ?? []).map(({ time }) => time),
    ...(node ?? []).map(({ reportedAt }) => reportedAt),
  ];
  // A cluster has millions of times, and those in UTC sort as text.
  const inUtc = times.map((time) => (!time || time.endsWith('Z') ? time : new Date(time).toJSON()));
  const newest = inUtc.reduce<string>((most, time) => (time && time > most ? time : most), '');
  return Date.parse(newest);
}

/** Whether the node has been Ready for less than two minutes. */
export function isJustReady({ nodeObject, moment }: Pick<NodeFacts, 'nodeObject' | 'moment'>): boolean {
  return isRecent(listedMoment(nodeObject, moment), nodeObject?.readyChangedAt ?? nodeObject?.createdAt);
}

function listedMoment(object: NodeFacts['nodeObject'], moment: number): Pick<NodeFacts, 'moment'> {
  return { moment: Math.max(moment, msOf(object?.listedAt) || 0) };
}

function nodeStateOf(nodeObject: NodeStatus, moment: number): NodeState | null {
  if (nodeObject.isLeaving) return 'leaving';
  if (nodeObject.isReady === false) return 'not-ready';
  const isNew = (ageMs(listedMoment(nodeObject, moment), nodeObject.createdAt) ?? JOINING_MS) < JOINING_MS;
  if (isNew || isJustReady({ nodeObject, moment })) return 'joining';
  return nodeObject.isCordoned ? 'cordoned' : null;
}

export function nodeFactsOf(snapshot: Snapshot): NodeFacts {
  const { node, capturedAt, kubeletStartedAt, bootId, apis, reports, filters, settled, allocatable } = snapshot;
  const { hardware, runtime, node: [nodeObject = null] = [] } = snapshot.evidence;
  const [cpus, memory] = [checkpointOf(snapshot, 'cpus'), checkpointOf(snapshot, 'memory')];
  const kubelet = kubeletOf(snapshot);
  const moment = momentOf(snapshot);
  return {
    node,
    capturedAt,
    kubeletStartedAt,
    bootId,
    apis,
    reports,
    filters,
    settled,
    gaps: sourceGaps(snapshot, 'The source'),
    nodeName: nodeObject?.name ?? clusterNameOf(snapshot) ?? kubelet.start?.node ?? null,
    nodeObject,
    nodeState: nodeObject && nodeStateOf(nodeObject, moment),
    moment,
    sources: Object.fromEntries(namesOf(evidenceOf(snapshot)).map((name) => [name, true])),
    checkpoints: snapshot.checkpoints.map(({ kind }) => kind),
    failedReads: failedReadsOf(snapshot),
    awaitsApiServer: awaitsApiServer(snapshot),
    hasAllContainers: runtime?.isWhole ?? false,
    runtimeName: runtime?.name ?? null,
    knowsOffer: knowsOffer(snapshot),
    pluginFiles: checkpointOf(snapshot, 'devices')?.plugins,
    usesDra: usesDra(snapshot),
    podCount: podCountOf(snapshot),
    hasNamelessPods: snapshot.pods.some((pod) => pod.name === null),
    hasPodsWithoutUid: snapshot.pods.some((pod) => pod.uid === null),
    installation: snapshot.installation ?? UNKNOWN_INSTALLATION,
    kubelet,
    cpus: {
      allocatable: allocatable?.cpuIds ?? null,
      online: hardware?.onlineCpuIds ?? [],
      numaNodes: snapshot.numaCpus,
      saved: cpus ? { policy: cpus.policy, shared: cpus.sharedCpuIds } : null,
    },
    memory: {
      allocatable: allocatable?.memory ?? null,
      numaNodes: hardware?.numaNodes ?? [],
      saved: memory ? { policy: memory.policy, numaNodes: memory.numaMemory } : null,
    },
  };
}

/** Null where either time is unknown. */
export function ageMs({ moment }: Pick<NodeFacts, 'moment'>, time: string | null | undefined): number | null {
  if (!time) return null;
  const age = moment - Date.parse(time);
  return Number.isNaN(age) ? null : age;
}

export function isRecent(node: Pick<NodeFacts, 'moment'>, time: string | null | undefined): boolean {
  return (ageMs(node, time) ?? TRANSIT_MS) < TRANSIT_MS;
}

/** Whether the kubelet's answer has every pod. */
export function listsEveryPod({ reports, settled, awaitsApiServer }: NodeFacts): boolean {
  return reports.includes('pods') && settled !== false && !awaitsApiServer;
}

/** Nothing is free unless the source shows every holder of that kind. */
export function showsEveryHolder(
  { filters, settled, awaitsApiServer, reports }: NodeFacts,
  kind: ResourceKind,
): boolean {
  return filters.length === 0 && settled !== false && !awaitsApiServer && reports.includes(kind);
}

/** Whether the node is leaving, unreachable, or has a paused plugin. A missing resource is then no alarm. */
export function isOutOfService({ nodeState, nodeObject, sources }: NodeFacts): boolean {
  return nodeState === 'leaving' || (nodeState === 'not-ready' && !sources.list) || Boolean(nodeObject?.isPluginPaused);
}

/** Whether the list was read, and nothing shows that a part of it is missing. */
export function hasWholeList({ sources, filters, gaps }: NodeFacts, name: 'pods' | 'claims'): boolean {
  return sources[name] === true && filters.length === 0 && !gaps.some((gap) => isPartial(gap, name));
}

export function notReadyGaps({ nodeObject }: NodeFacts): Gap[] {
  const message = 'The node is not Ready, so its status in the API server may be out of date.';
  return nodeObject?.isReady === false ? [cannotTell('node-not-ready', message)] : [];
}

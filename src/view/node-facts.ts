// The few facts about a node that belong to no pod and no device.

import { awaitsApiServer, failedReadsOf } from '../model/api-server.ts';
import { checkpointOf } from '../model/checkpoint.ts';
import { clusterNameOf, usesDra } from '../model/dra.ts';
import { type EvidenceName, evidenceOf, namesOf } from '../model/evidence.ts';
import { refusedCheckpoints, startsInQuestion } from '../model/kubelet-starts.ts';
import { podCountOf } from '../model/pod.ts';
import type { Checkpoint, NumaMemory } from '../model/schema/checkpoint.ts';
import type { Config } from '../model/schema/config.ts';
import type { NumaNode } from '../model/schema/hardware.ts';
import type { MemoryBlock } from '../model/schema/list.ts';
import type { CheckpointEvent, KubeletStart } from '../model/schema/log.ts';
import type { NodeStatus } from '../model/schema/node.ts';
import type { Runtime } from '../model/schema/runtime.ts';
import type { Gap, Snapshot } from '../model/schema/snapshot.ts';
import { type ResourceKind, TRANSIT_MS } from '../model/snapshot.ts';
import { knowsOffer } from './offered.ts';
import { sourceGaps } from './source-gaps.ts';

export interface KubeletFacts {
  version: string | null;
  /** The 34 of 1.34.3. */
  minor: number | null;
  /** Those in force. The configuration file is that of the next start, and so counts last. */
  cpuPolicy: string | null;
  memoryPolicy: string | null;
  topologyPolicy: string | null;
  config: Config | null;
  /** By its log, oldest first. */
  starts: KubeletStart[];
  /** The start of the kubelet that runs now. */
  start: KubeletStart | null;
  /** The checkpoints that made it give up. */
  refusedCheckpoints: CheckpointEvent[];
}

export interface CpuFacts {
  allocatable: number[] | null;
  /** These two are empty where the hardware was not read. */
  online: number[];
  numaNodes: { numaNode: number; cpuIds: number[] }[];
  /** As the checkpoint has them. */
  saved: { policy: string | null; shared: number[] } | null;
}

export interface MemoryFacts {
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
  /** What ages are measured against. The reader's clock says nothing about a saved node. */
  moment: number;
  /** The kinds of evidence that were read. */
  sources: Partial<Record<EvidenceName, true>>;
  checkpoints: Checkpoint['kind'][];
  /** What could not be read, and what the source cannot report. */ gaps: Gap[];
  failedReads: Gap[];
  /** The kubelet lacks the pods that come from the API server. */
  awaitsApiServer: boolean;
  /** Whether the runtime was asked live, so that it has every container. */
  hasAllContainers: boolean;
  runtimeName: Runtime['name'];
  /** Whether the allocatable reply or the device checkpoint says what the plugins offer. */
  knowsOffer: boolean;
  usesDra: boolean;
  podCount: number;
  /** A checkpoint knows pods by UID only, and List by name only. */
  hasNamelessPods: boolean;
  hasPodsWithoutUid: boolean;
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
  const newest = times.reduce((most, time) => Math.max(most, Date.parse(time ?? '') || 0), 0);
  return newest || Number.NaN;
}

/** Of `v1.34.3-eks-1234`. */
export function releaseOf(version: string | null): { minor: number; patch: number } | null {
  const [, minor, patch] = /^v?1\.(\d+)\.(\d+)/.exec(version ?? '') ?? [];
  return minor ? { minor: Number(minor), patch: Number(patch) } : null;
}

export function kubeletOf(snapshot: Snapshot, log = snapshot.evidence.log): KubeletFacts {
  const {
    allocatable,
    apis,
    evidence: { config = null, node },
  } = snapshot;
  const starts = log?.starts ?? [];
  const start = startsInQuestion(starts, snapshot.kubeletStartedAt).at(-1) ?? null;
  const version = start?.version ?? node?.[0]?.kubeletVersion ?? null;
  return {
    version,
    minor: releaseOf(version)?.minor ?? null,
    cpuPolicy:
      checkpointOf(snapshot, 'cpus')?.policy ??
      start?.cpuPolicy ??
      (allocatable?.cpuIds.length ? 'static' : (config?.cpuPolicy ?? null)),
    memoryPolicy:
      checkpointOf(snapshot, 'memory')?.policy ??
      start?.memoryPolicy ??
      (allocatable?.memory.length ? 'Static' : (config?.memoryPolicy ?? null)),
    topologyPolicy: start?.topologyPolicy ?? config?.topologyPolicy ?? null,
    config,
    starts,
    start,
    // A kubelet that does not answer may have started again since it made its socket.
    refusedCheckpoints: refusedCheckpoints(apis.length > 0 ? (start ?? undefined) : starts.at(-1)),
  };
}

export function nodeFactsOf(snapshot: Snapshot): NodeFacts {
  const { node, capturedAt, kubeletStartedAt, bootId, apis, reports, filters, settled, allocatable } = snapshot;
  const { hardware, runtime, node: [nodeObject = null] = [] } = snapshot.evidence;
  const [cpus, memory] = [checkpointOf(snapshot, 'cpus'), checkpointOf(snapshot, 'memory')];
  const kubelet = kubeletOf(snapshot);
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
    moment: momentOf(snapshot),
    sources: Object.fromEntries(namesOf(evidenceOf(snapshot)).map((name) => [name, true])),
    checkpoints: snapshot.checkpoints.map(({ kind }) => kind),
    failedReads: failedReadsOf(snapshot),
    awaitsApiServer: awaitsApiServer(snapshot),
    hasAllContainers: runtime?.isWhole ?? false,
    runtimeName: runtime?.name ?? null,
    knowsOffer: knowsOffer(snapshot),
    usesDra: usesDra(snapshot),
    podCount: podCountOf(snapshot),
    hasNamelessPods: snapshot.pods.some((pod) => pod.name === null),
    hasPodsWithoutUid: snapshot.pods.some((pod) => pod.uid === null),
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

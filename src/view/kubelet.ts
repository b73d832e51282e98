// The kubelet's version and policies, and what its log says of its starts.

import { checkpointOf } from '../model/checkpoint.ts';
import { refusedCheckpoints, startsInQuestion } from '../model/kubelet-starts.ts';
import type { Config } from '../model/schema/config.ts';
import type { CheckpointEvent, KubeletStart, LogEvent } from '../model/schema/log.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';

export interface KubeletFacts {
  version: string | null;
  /** The 34 of 1.34.3. */
  minor: number | null;
  /** The policies in force. The configuration file counts last, because it may have changed since the start. */
  cpuPolicy: string | null;
  memoryPolicy: string | null;
  topologyPolicy: string | null;
  config: Config | null;
  /** By its log, oldest first. */
  starts: KubeletStart[];
  /** The start of the kubelet that runs now. */
  start: KubeletStart | null;
  /** The checkpoints with which it refused to start. */
  refusedCheckpoints: CheckpointEvent[];
}

/** Parses a version such as `v1.34.3-eks-1234`. */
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

/** What the running kubelet has last logged of the plugin of a resource. */
export function lastPluginEvent({ start }: KubeletFacts, resource: string): LogEvent | undefined {
  return start?.events.findLast((each) => 'resource' in each && each.resource === resource);
}

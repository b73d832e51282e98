// What is known of the kubelet that runs now. Its configuration file tells the next one, and so comes last.

import { checkpointOf } from '../model/checkpoint.ts';
import { startsInQuestion } from '../model/kubelet-starts.ts';
import type { KubeletStart } from '../model/schema/log.ts';
import type { NodeView } from './index.ts';
import type { Run } from './rows.ts';

export interface KubeletSettings {
  version: string | null;
  cpuPolicy: string | null;
  memoryPolicy: string | null;
  topologyPolicy: string | null;
}

export function currentStart({ snapshot, evidence }: NodeView, log = evidence.log): KubeletStart | undefined {
  return startsInQuestion(log?.starts ?? [], snapshot.kubeletStartedAt).at(-1);
}

export function kubeletOf(view: NodeView, log = view.evidence.log): KubeletSettings {
  const { snapshot, evidence } = view;
  const { allocatable, config, node } = evidence;
  const start = currentStart(view, log);
  return {
    version: start?.version ?? node?.[0]?.kubeletVersion ?? null,
    cpuPolicy:
      checkpointOf(snapshot, 'cpus')?.policy ??
      start?.cpuPolicy ??
      (allocatable?.cpuIds.length ? 'static' : (config?.cpuPolicy ?? null)),
    memoryPolicy:
      checkpointOf(snapshot, 'memory')?.policy ??
      start?.memoryPolicy ??
      (allocatable?.memory.length ? 'Static' : (config?.memoryPolicy ?? null)),
    topologyPolicy: start?.topologyPolicy ?? config?.topologyPolicy ?? null,
  };
}

/** Of `v1.34.3-eks-1234`. */
export function releaseOf(version: string | null): { minor: number; patch: number } | null {
  const [, minor, patch] = /^v?1\.(\d+)\.(\d+)/.exec(version ?? '') ?? [];
  return minor ? { minor: Number(minor), patch: Number(patch) } : null;
}

/** A starting kubelet has stopped the pods that it does not admit again within this time. */
export const STOPPING_MS = 30_000;

/** Whether it was running when a kubelet started, and ended soon after. Only the log has the earlier starts. */
export function endedAtStart({ startedAt, finishedAt }: Run, view: NodeView, withinMs = STOPPING_MS): boolean {
  const { kubeletStartedAt } = view.snapshot;
  const end = Date.parse(finishedAt ?? '');
  const start = Date.parse(kubeletStartedAt ?? '');
  if (Number.isNaN(end + start)) return false;
  const from = Math.max(Date.parse(startedAt ?? '') || 0, end - withinMs);
  const startsAfter = (time: number): number =>
    startsInQuestion(view.evidence.log?.starts ?? [], kubeletStartedAt, new Date(time).toISOString()).length;
  return start < end ? from < start : startsAfter(from) > startsAfter(end);
}

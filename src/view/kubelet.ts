// What is known of the kubelet that runs now. Its configuration file tells the next one, and so comes last.

import { checkpointOf } from '../model/checkpoint.ts';
import { startsInQuestion } from '../model/kubelet-starts.ts';
import type { KubeletStart } from '../model/schema/log.ts';
import type { NodeView } from './index.ts';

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

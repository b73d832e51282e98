// Creates snapshots, and says how long a restarted kubelet may take for each step.

import { FORMAT_VERSION } from './enums.ts';
import type { Container, Pod } from './schema/list.ts';
import type { Installation, NodeFailure, Snapshot, SnapshotList } from './schema/snapshot.ts';
import { Trouble } from './trouble.ts';

/** `fleet`: several nodes, or a directory or list that could hold several. */
export type Extent = 'node' | 'fleet';

export function snapshotDocument(items: Snapshot[], failures: NodeFailure[], extent: Extent): Snapshot | SnapshotList {
  return extent === 'node' && items[0]
    ? items[0]
    : { kind: 'SnapshotList', formatVersion: FORMAT_VERSION, items, failures };
}

export function newSnapshot(fields: Partial<Snapshot>): Snapshot {
  return {
    kind: 'Snapshot',
    formatVersion: FORMAT_VERSION,
    node: null,
    capturedAt: null,
    kubeletStartedAt: null,
    bootId: null,
    apis: [],
    settled: null,
    reports: [],
    filters: [],
    gaps: [],
    caveats: [],
    pods: [],
    allocatable: null,
    checkpoints: [],
    podList: null,
    numaCpus: [],
    evidence: {},
    ...fields,
  };
}

export const UNKNOWN_INSTALLATION: Installation = { rootDir: null, unit: null, runtimeSocket: null, kubeconfig: null };

export function newPod(fields: Partial<Pod>): Pod {
  return {
    namespace: null,
    name: null,
    uid: null,
    phase: null,
    listedBy: [],
    cpuIds: [],
    memory: [],
    containers: [],
    ...fields,
  };
}

export function newContainer(fields: Partial<Container>): Container {
  return { name: null, listedBy: [], devices: [], cpuIds: [], memory: [], claims: [], ...fields };
}

/** The longest time for a container to start or end, and for the kubelet to report that. */
export const TRANSIT_MS = 120_000;

/** How long after its start a kubelet may still be busy with each step. */
export const STARTUP_MS = {
  /** Stopping the pods that were deleted while it was down. */
  cleanUp: 5000,
  /** Hearing from the plugins that are running. */
  registration: 10_000,
  /** Stopping the containers of the pods that it has rejected. */
  rejections: 15_000,
  /** Listing all its pods, and applying their CPU pinning. */
  pods: 30_000,
  /** Getting back slow plugins, DRA drivers, and after a reboot the containers. */
  devices: TRANSIT_MS,
  /** Keeping the plugins that have not come back in its checkpoint. */
  checkpoint: 330_000,
};

type Times = Pick<Snapshot, 'capturedAt' | 'kubeletStartedAt'>;

/** Milliseconds from the kubelet's start to the capture, both by the node's own clock. */
export function kubeletAge({ capturedAt, kubeletStartedAt }: Times): number | null {
  return capturedAt && kubeletStartedAt ? Date.parse(capturedAt) - Date.parse(kubeletStartedAt) : null;
}

/** False where the kubelet's age is unknown. */
export function isStarting(node: Times, step: keyof typeof STARTUP_MS): boolean {
  return (kubeletAge(node) ?? Number.POSITIVE_INFINITY) < STARTUP_MS[step];
}

/** An error that a restarting kubelet would explain, so waiting may help. */
export class KubeletUnavailable extends Trouble {
  constructor(
    message: string,
    advice: string | null = null,
    /** What could be read without the kubelet. */
    readonly partialSnapshot: Snapshot | null = null,
  ) {
    super(message, advice);
  }
}

// The running containers that List shows without their claims, and whether it would show them if it had them.

import { claimsOf } from '../../model/allocation.ts';
import { checkpointOf } from '../../model/checkpoint.ts';
import { asksForClaims } from '../../model/dra.ts';
import type { EvidenceName } from '../../model/evidence.ts';
import type { ContainerStatus } from '../../model/schema/pod-list.ts';
import type { NodeView } from '../index.ts';
import { kubeletOf, releaseOf } from '../kubelet.ts';
import type { ContainerRow } from '../rows.ts';

const GATE = 'KubeletPodResourcesDynamicResources';
const GATE_OPEN_FROM = 34;

export type Requesting = ContainerRow & { status: ContainerStatus };

/** A kubelet that lacks one of a container's claims lists none of them. */
export function containersWithoutClaims({ snapshot, containers }: NodeView): Requesting[] {
  if (!snapshot.reports.includes('claims')) return [];
  return containers.filter((container): container is Requesting => {
    const { pod, record, status, isRunning } = container;
    if (!status || !isRunning || !asksForClaims(status) || !record?.listedBy.includes('v1')) return false;
    // Beside a checkpoint, a diff moves a pod's claims from its containers to a nameless one.
    return record.claims.length === 0 && !pod.containers.some((each) => each.name === null && each.record);
  });
}

/** The evidence that List reports claims. Null where its feature gate may be closed. */
export function gateWitness(view: NodeView): EvidenceName | null {
  const { snapshot, evidence } = view;
  if (claimsOf(snapshot.pods).length > 0) return 'list';
  const gate = evidence.config?.gates[GATE];
  if (gate !== undefined) return gate ? 'config' : null;
  // What the checkpoint has, an open gate would show.
  if (checkpointOf(snapshot, 'claims')?.pods.length) return null;
  const { version } = kubeletOf(view);
  if ((releaseOf(version)?.minor ?? 0) < GATE_OPEN_FROM) return null;
  return evidence.node?.[0]?.kubeletVersion === version ? 'node' : 'log';
}

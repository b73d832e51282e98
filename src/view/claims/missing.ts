// The running containers that List shows without their claims, and whether it would show them if it had them.

import { claimsOf } from '../../model/allocation.ts';
import { checkpointOf } from '../../model/checkpoint.ts';
import { asksForClaims } from '../../model/dra.ts';
import type { EvidenceName } from '../../model/evidence.ts';
import { hasContainer } from '../../model/identity.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { ContainerStatus } from '../../model/schema/pod-list.ts';
import type { NodeView } from '../index.ts';
import { kubeletOf, releaseOf } from '../kubelet.ts';

const GATE = 'KubeletPodResourcesDynamicResources';
const GATE_OPEN_FROM = 34;

export interface Bare {
  pod: Pod;
  status: ContainerStatus;
}

/** A kubelet that lacks one of a container's claims lists none of them. */
export function bareContainers({ snapshot, pods, statusOf, isRunning }: NodeView): Bare[] {
  if (!snapshot.reports.includes('claims')) return [];
  // Beside a checkpoint, a diff moves a pod's claims from its containers to a nameless one.
  const told = pods.filter((pod) => !hasContainer(pod, null));
  return told.flatMap((pod) =>
    (statusOf(pod)?.containers ?? []).flatMap((status) => {
      const listed = pod.containers.find(({ name, listedBy }) => name === status.name && listedBy.includes('v1'));
      return listed?.claims.length === 0 && asksForClaims(status) && isRunning(pod, status.name) ? { pod, status } : [];
    }),
  );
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

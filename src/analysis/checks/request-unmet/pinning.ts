// A running container that the static policies should have pinned, and that holds nothing.

import type { Allocation } from '../../../model/allocation.ts';
import { checkpointOf } from '../../../model/checkpoint.ts';
import type { EvidenceName } from '../../../model/evidence.ts';
import { holderLabel, holderOf, newFinding } from '../../../model/finding.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { ResourceKind } from '../../../model/snapshot.ts';
import { type Demand, describeDemands, pinnedDemandsOf } from '../../../view/demand.ts';
import type { NodeView } from '../../../view/index.ts';
import { kubeletOf } from '../../../view/kubelet.ts';
import type { ContainerRow } from '../../../view/rows.ts';
import { defineCheck } from '../check.ts';

/** Each witness that can know of the container, with what it has for it and for its pod as a whole. */
function recordsOf(container: ContainerRow, kind: ResourceKind, view: NodeView): [EvidenceName, Allocation[]][] {
  const { snapshot, evidence } = view;
  const { pod, record } = container;
  // Pod-level CPUs and memory are shared by the containers that have none of their own.
  const owners = [container, view.containerOf(pod, null)];
  const isListed = snapshot.reports.includes(kind) && record?.listedBy.includes('v1');
  const isKeyedByUid = checkpointOf(snapshot, kind)?.pods.every(({ uid }) => uid !== null);
  const records: [EvidenceName, Allocation[]][] = [];
  if (isListed) records.push(['list', owners.flatMap(({ listed }) => listed)]);
  if (isKeyedByUid && pod.status?.uid && (!evidence.list || pod.record))
    records.push(['checkpoints', owners.flatMap(({ checkpointed }) => checkpointed)]);
  return records;
}

function unmetOf(container: ContainerRow, demand: Demand, view: NodeView): Finding[] {
  const records = recordsOf(container, demand.kind, view);
  if (records.length === 0 || records.some(([, held]) => held.some(({ kind }) => kind === demand.kind))) return [];
  const holder = holderOf(container.pod.status ?? container.pod, container.name);
  const effect = demand.kind === 'cpus' ? 'It runs on the shared CPUs' : 'Its memory is tied to no NUMA node';
  return [
    newFinding({
      code: 'request-unmet',
      severity: 'warning',
      ...holder,
      resource: demand.resource,
      count: demand.amount,
      witnesses: [...records.map(([witness]) => witness), 'pods'],
      message: `${holderLabel(holder)} is running, is Guaranteed and asks for ${describeDemands([demand])} under a static policy, and has none pinned.`,
      hint: `${effect}. Recreate the pod to have it pinned.`,
    }),
  ];
}

function run(view: NodeView): Finding[] {
  const kubelet = kubeletOf(view);
  return view.containers.flatMap((container) => {
    const { pod, status, isRunning } = container;
    if (
      !isRunning ||
      pod.phase !== 'Running' ||
      !status ||
      status.role === 'init' ||
      pod.status?.qosClass !== 'Guaranteed' ||
      pod.status.isDeleted
    )
      return [];
    return pinnedDemandsOf(pod.status, status, kubelet).flatMap((demand) => unmetOf(container, demand, view));
  });
}

export const pinningUnmet = defineCheck({ needs: ['pods'], appliesTo: () => false, run });

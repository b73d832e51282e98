// A running container that the static policies should have pinned, and that holds nothing.

import { checkpointOf } from '../../../model/checkpoint.ts';
import type { EvidenceName } from '../../../model/evidence.ts';
import { holderLabel, holderOf, newFinding } from '../../../model/finding.ts';
import { podFinder } from '../../../model/identity.ts';
import type { Pod } from '../../../model/schema/list.ts';
import type { PodStatus } from '../../../model/schema/pod-list.ts';
import type { Finding } from '../../../model/schema/report.ts';
import { type Demand, describeDemands, pinnedDemandsOf } from '../../../view/demand.ts';
import type { NodeView } from '../../../view/index.ts';
import { kubeletOf } from '../../../view/kubelet.ts';
import { defineCheck } from '../check.ts';
import { endFinder } from '../restart-risk/device-users.ts';

type Witness = { name: EvidenceName; holds(status: PodStatus, container: string): boolean | null };

function holds(pod: Pod | undefined, container: string, kind: Demand['kind']): boolean {
  // Pod-level CPUs and memory are shared by the containers that have none of their own.
  const owners = pod ? [pod, ...pod.containers.filter(({ name }) => name === container)] : [];
  return owners.some((owner) => (kind === 'cpus' ? owner.cpuIds : owner.memory).length > 0);
}

/** Each says null of a container that it cannot know. */
function witnessesOf(kind: 'cpus' | 'memory', { snapshot, evidence }: NodeView): Witness[] {
  const listed = podFinder(snapshot.reports.includes(kind) ? (evidence.list ?? []) : []);
  const checkpoint = checkpointOf(snapshot, kind);
  const recorded = podFinder(checkpoint?.pods ?? []);
  const isKeyedByUid = checkpoint?.pods.every(({ uid }) => uid !== null);
  const inList = (status: PodStatus, container: string): boolean | null => {
    const pod = listed(status);
    const isListed = pod?.containers.some(({ name, listedBy }) => name === container && listedBy.includes('v1'));
    return isListed ? holds(pod, container, kind) : null;
  };
  const inCheckpoint = (status: PodStatus, container: string): boolean | null =>
    isKeyedByUid && status.uid !== null && (!evidence.list || listed(status))
      ? holds(recorded(status), container, kind)
      : null;
  return [
    { name: 'list', holds: inList },
    { name: 'checkpoints', holds: inCheckpoint },
  ];
}

function unmetOf(status: PodStatus, container: string, demand: Demand, witnesses: Witness[]): Finding[] {
  const asked = witnesses.filter((witness) => witness.holds(status, container) !== null);
  if (asked.length === 0 || asked.some((witness) => witness.holds(status, container))) return [];
  const holder = holderOf(status, container);
  const effect = demand.kind === 'cpus' ? 'It runs on the shared CPUs' : 'Its memory is tied to no NUMA node';
  return [
    newFinding({
      code: 'request-unmet',
      severity: 'warning',
      ...holder,
      resource: demand.resource,
      count: demand.amount,
      witnesses: [...asked.map(({ name }) => name), 'pods'],
      message: `${holderLabel(holder)} is running, is Guaranteed and asks for ${describeDemands([demand])} under a static policy, and has none pinned.`,
      hint: `${effect}. Recreate the pod to have it pinned.`,
    }),
  ];
}

export const pinningUnmet = defineCheck({
  needs: ['pods'],
  appliesTo: () => false,
  run(view): Finding[] {
    const kubelet = kubeletOf(view);
    const hasEnded = endFinder(view);
    const witnesses = { cpus: witnessesOf('cpus', view), memory: witnessesOf('memory', view) };
    return view.evidence.pods
      .filter((status) => status.qosClass === 'Guaranteed' && status.phase === 'Running' && !hasEnded(status))
      .flatMap((status) =>
        status.containers
          .filter(({ role, state }) => role !== 'init' && (state ?? 'running') === 'running')
          .flatMap((container) =>
            pinnedDemandsOf(status, container, kubelet).flatMap((demand) =>
              unmetOf(status, container.name, demand, witnesses[demand.kind]),
            ),
          ),
      );
  },
});

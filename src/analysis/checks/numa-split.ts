// Fires when what is `recorded` for a container lies on more than one NUMA node.
import { describeResources, holdsAnything, type Resources } from '../../model/allocation.ts';
import { common, flatMapped, groupsOf, keyOf, sortedNumbers } from '../../model/collections.ts';
import { holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { witnessOf } from '../../model/pod.ts';
import type { Container, Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/index.ts';
import { kubeletOf, releaseOf } from '../../view/kubelet.ts';
import { type Placed, placer } from '../../view/numa.ts';
import { livePods } from '../../view/pods.ts';
import { defineCheck } from './check.ts';

const DESPITE_POLICY = {
  severity: 'warning',
  hint: 'The policy single-numa-node should prevent this. The pod is probably older than the policy, or the kubelet lost a checkpoint: recreate the pod.',
} as const;

function nodesOf(items: Placed[]): number[] {
  return sortedNumbers(flatMapped(items, (item) => item.numaNodes));
}

function isSplit(items: Placed[]): boolean {
  const first = items[0]?.numaNodes[0];
  return items.some(({ numaNodes }) => numaNodes.length > 1 || numaNodes[0] !== first);
}

/** Where its memory is pinned. Without that, the NUMA node with most of its devices, and then most of its CPUs. */
function homeOf(items: Placed[]): number[] {
  const memory = nodesOf(items.filter(({ kind }) => kind === 'memory'));
  if (memory.length > 0) return memory;
  const count = (kind: Placed['kind'], node: number): number =>
    items.filter((item) => item.kind === kind && item.numaNodes.includes(node)).length;
  return nodesOf(items)
    .map((node) => ({ node, devices: count('devices', node), cpus: count('cpus', node) }))
    .sort((a, b) => b.devices - a.devices || b.cpus - a.cpus)
    .slice(0, 1)
    .map(({ node }) => node);
}

function byResource(items: Placed[]): (Resources & { numaNodes: number[] })[] {
  return groupsOf(items, ({ kind, resource }) => keyOf(kind, resource)).map((group) => ({
    ...group[0],
    ids: group.map(({ id }) => id),
    numaNodes: nodesOf(group),
  }));
}

function splitsOf(pod: Pod, container: string | null, items: Placed[]): Finding[] {
  const holder = holderOf(pod, container);
  const home = homeOf(items);
  const isNear = (item: Placed): boolean => common(item.numaNodes, home).length > 0;
  const hasMemory = items.some(({ kind }) => kind === 'memory');
  const near = hasMemory ? 'its memory' : byResource(items.filter(isNear)).map(describeResources).join(', ');
  return byResource(items.filter((item) => !isNear(item))).map((far) =>
    newFinding({
      code: 'numa-split',
      ...holder,
      resource: far.resource,
      ids: far.ids,
      witnesses: [witnessOf(pod)],
      message: `${holderLabel(holder)} has ${describeResources(far)} on NUMA node ${far.numaNodes} and ${near} on ${home}.`,
    }),
  );
}

function run(view: NodeView): Finding[] {
  const place = placer(view);
  const { topologyPolicy, version } = kubeletOf(view);
  // Through 1.22, a device without topology can be listed on node 0.
  const isPromised = topologyPolicy === 'single-numa-node' && (releaseOf(version)?.minor ?? 23) >= 23;
  const placesOf = (pod: Pod, container: Container): Placed[] =>
    place(container.memory.length > 0 ? container : { ...container, memory: pod.memory }).filter(
      ({ numaNodes }) => numaNodes.length > 0,
    );
  const splits = flatMapped(livePods(view), ({ record: pod }) =>
    flatMapped(pod.containers, (each) => {
      const items = holdsAnything(each) || pod.memory.length > 0 ? placesOf(pod, each) : [];
      return isSplit(items) ? splitsOf(pod, each.name, items) : [];
    }),
  );
  return isPromised ? splits.map((split) => ({ ...split, ...DESPITE_POLICY })) : splits;
}

export const numaSplit = defineCheck({ needs: [], run });

// Fires when what is `recorded` for a container lies on more than one NUMA node.
import { describeResources, holdsAnything, type Resources, witnessOf } from '../../model/allocation.ts';
import { common, flatMapped, groupsOf, keyOf, sortedNumbers } from '../../model/collections.ts';
import { holderOf } from '../../model/finding.ts';
import type { Container, Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/node-view.ts';
import { type Placed, placer } from '../../view/numa.ts';
import { livePods } from '../../view/pods.ts';
import { type FindingKey, newFinding } from '../words.ts';
import type { Check } from './check.ts';

function nodesOf(items: Placed[]): number[] {
  return sortedNumbers(flatMapped(items, (item) => item.numaNodes));
}

function isSplit(items: Placed[]): boolean {
  const first = items[0]?.numaNodes[0];
  return items.some(({ numaNodes }) => numaNodes.length > 1 || numaNodes[0] !== first);
}

/** The container's main NUMA node: that of its memory, or else that with most of its devices and CPUs. */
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

function splitsOf(pod: Pod, container: string | null, items: Placed[], key: FindingKey): Finding[] {
  const home = homeOf(items);
  const isNear = (item: Placed): boolean => common(item.numaNodes, home).length > 0;
  const hasMemory = items.some(({ kind }) => kind === 'memory');
  const names = hasMemory ? [] : byResource(items.filter(isNear)).map(describeResources);
  return byResource(items.filter((item) => !isNear(item))).map((far) =>
    newFinding(key, { ...far, ...holderOf(pod, container), names, homeNumaNodes: home, witnesses: [witnessOf(pod)] }),
  );
}

function run(view: NodeView): Finding[] {
  const place = placer(view);
  const { topologyPolicy, minor } = view.kubelet;
  // Through 1.22, a device without topology can be listed on node 0.
  const isPromised = topologyPolicy === 'single-numa-node' && (minor ?? 23) >= 23;
  const placesOf = (pod: Pod, container: Container): Placed[] =>
    place(container.memory.length > 0 ? container : { ...container, memory: pod.memory }).filter(
      ({ numaNodes }) => numaNodes.length > 0,
    );
  return flatMapped(livePods(view), ({ listEntry: pod }) =>
    flatMapped(pod.containers, (each) => {
      const items = holdsAnything(each) || pod.memory.length > 0 ? placesOf(pod, each) : [];
      return isSplit(items)
        ? splitsOf(pod, each.name, items, isPromised ? 'numa-split/despite-policy' : 'numa-split')
        : [];
    }),
  );
}

export const numaSplit: Check = { run };

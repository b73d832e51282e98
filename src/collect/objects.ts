// Splits the API server's objects by node. Saved lists and every live read come through here.
import { withEvidence } from '../evidence/join.ts';
import { type EvidenceValue, evidenceIn } from '../evidence/table.ts';
import { groupBy, indexBy, sortedText } from '../model/collections.ts';
import { EVIDENCE_NAMES, EVIDENCE_TITLES } from '../model/enums.ts';
import { withGaps } from '../model/gap.ts';
import { nameKey } from '../model/identity.ts';
import { allOf } from '../model/phrases.ts';
import type { PodStatus } from '../model/schema/pod-list.ts';
import type { Evidence, Gap, Snapshot } from '../model/schema/snapshot.ts';
import { newSnapshot } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import type { Dump } from './file/dump.ts';
import { askForObjects } from './file/foreign.ts';
import { evidenceValuesOf } from './file/to-snapshot.ts';
import type { ReadOptions } from './request.ts';
import { type Needs, type Source, savedNode } from './source.ts';

export interface ClusterObjects {
  /** Every object that was read, before it is split by node. */
  all: Partial<Evidence>;
  /** Sorted. */
  names: string[];
  /** In these three, null stands for the pods that have no node yet. */
  podsOn(node: string | null): PodStatus[];
  evidenceOf(node: string | null): EvidenceValue[];
  snapshotOf(node: string | null): Snapshot;
}

/** A slice or claim of another node may be among one node's objects, so they name nodes only if nothing else does. */
function namesIn({ node = [], pods = [], slices = [], claims = [] }: Partial<Evidence>): string[] {
  const named = [...node.map(({ name }) => name), ...pods.flatMap((pod) => pod.node ?? [])];
  return sortedText(named.length > 0 ? named : [...slices, ...claims].flatMap((each) => each.node ?? []));
}

/** `values` has one value for each kind that was read. `gaps` are about every node. */
export function clusterObjects(values: EvidenceValue[], gaps: Gap[], capturedAt: string | null): ClusterObjects {
  const all = evidenceIn(values);
  const podsByNode = groupBy(all.pods ?? [], ({ node }) => node);
  const nodesByName = indexBy(all.node ?? [], ({ name }): string | null => name);
  const eventsByPod = groupBy(all.events ?? [], nameKey);
  const podsOn = (name: string | null): PodStatus[] => podsByNode.get(name) ?? [];

  function evidenceOf(name: string | null): EvidenceValue[] {
    const node = nodesByName.get(name);
    const own: { [Name in keyof Evidence]?: Evidence[Name] | undefined } = {
      pods: all.pods && podsOn(name),
      node: node && [node],
      slices: name === null ? undefined : all.slices,
      taints: all.taints,
      claims: all.claims,
      events: all.pods ? all.events && podsOn(name).flatMap((pod) => eventsByPod.get(nameKey(pod)) ?? []) : all.events,
    };
    return EVIDENCE_NAMES.flatMap((kind) => (own[kind] ? { name: kind, value: own[kind] } : []));
  }

  function snapshotOf(name: string | null): Snapshot {
    const bare = newSnapshot({ node: name, capturedAt, bootId: nodesByName.get(name)?.bootId ?? null });
    return withEvidence(withGaps(bare, gaps), evidenceOf(name));
  }

  return { all, names: namesIn(all), podsOn, evidenceOf, snapshotOf };
}

/** A pod that has no node yet is in no node's snapshot. If `get` asks for one, it gets a snapshot of its own. */
export function asksForUnscheduled({ podsOn }: ClusterObjects, { pod }: Needs): boolean {
  return pod !== undefined && podsOn(null).some(({ name, uid }) => name === pod.name || uid?.startsWith(pod.name));
}

/** Saved API objects as a source. */
export function objectsSource(dumps: Dump[], gaps: Gap[], readOptions: ReadOptions): Source {
  const evidenceValues = evidenceValuesOf(dumps);
  const objects = clusterObjects(evidenceValues, gaps, null);
  if (readOptions.needs.pod && !objects.all.pods)
    throw new Trouble('the source has no pod list, so it cannot show a pod', askForObjects(false));
  const extent = objects.names.length > 1 ? 'fleet' : 'node';
  const nodes = [
    ...objects.names.map((name) => savedNode(extent === 'fleet' ? name : null, () => objects.snapshotOf(name))),
    ...(asksForUnscheduled(objects, readOptions.needs) ? [savedNode(null, () => objects.snapshotOf(null))] : []),
  ];
  if (nodes.length > 0) return { sourceKind: 'file', extent, nodes };
  const read = allOf(evidenceValues.map(({ name }) => EVIDENCE_TITLES[name]));
  const cause =
    objects.podsOn(null).length > 0 ? 'none of its pods is on a node yet' : `there is no node in ${read || 'it'}`;
  throw new Trouble(cause, [...gaps.map(({ message }) => message), askForObjects(false)].join('\n'));
}

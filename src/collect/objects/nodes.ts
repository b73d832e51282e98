// The API server's objects, from a cluster or from files, as one snapshot for each node.
import { withEvidence } from '../../evidence/join.ts';
import type { EvidenceValue } from '../../evidence/table.ts';
import { groupBy, indexBy, sortedText } from '../../model/collections.ts';
import { EVIDENCE_NAMES } from '../../model/evidence.ts';
import { withGaps } from '../../model/gap.ts';
import { nameKey } from '../../model/identity.ts';
import type { PodStatus } from '../../model/schema/pod-list.ts';
import type { Evidence, Gap, Snapshot } from '../../model/schema/snapshot.ts';
import { newSnapshot } from '../../model/snapshot.ts';
import type { Needs } from '../reader.ts';

export interface ClusterObjects {
  /** Sorted. */
  names: string[];
  unscheduled: PodStatus[];
  /** Null stands for the pods that have no node yet. */
  snapshotOf(node: string | null): Snapshot;
}

/** A slice or claim of another node may lie among one node's objects, so they name nodes only where nothing else does. */
function namesIn({ node = [], pods = [], slices = [], claims = [] }: Partial<Evidence>): string[] {
  const named = [...node.map(({ name }) => name), ...pods.flatMap((pod) => pod.node ?? [])];
  return sortedText(named.length > 0 ? named : [...slices, ...claims].flatMap((each) => each.node ?? []));
}

/** `evidenceValues` has one value for each kind that was read. `gaps` are about every node. */
export function clusterObjects(
  evidenceValues: EvidenceValue[],
  gaps: Gap[],
  capturedAt: string | null,
): ClusterObjects {
  const all: Partial<Evidence> = Object.fromEntries(evidenceValues.map(({ name, value }) => [name, value]));
  const podsOn = groupBy(all.pods ?? [], ({ node }) => node);
  const nodeNamed = indexBy(all.node ?? [], ({ name }): string | null => name);
  const eventsOf = groupBy(all.events ?? [], nameKey);

  // The name is the API server's own here, so nothing has to be guessed, or searched for again at each node.
  function snapshotOf(name: string | null): Snapshot {
    const pods = podsOn.get(name) ?? [];
    const node = nodeNamed.get(name);
    const own: { [Name in keyof Evidence]?: Evidence[Name] | undefined } = {
      pods: all.pods && pods,
      node: node && [node],
      slices: name === null ? undefined : all.slices,
      claims: all.claims,
      events: all.pods ? all.events && pods.flatMap((pod) => eventsOf.get(nameKey(pod)) ?? []) : all.events,
    };
    const values = EVIDENCE_NAMES.flatMap((kind) => (own[kind] ? { name: kind, value: own[kind] } : []));
    const bare = newSnapshot({ node: name, capturedAt, bootId: node?.bootId ?? null });
    return withEvidence(withGaps(bare, gaps), values);
  }

  return { names: namesIn(all), unscheduled: podsOn.get(null) ?? [], snapshotOf };
}

/** A pod that has no node yet is in no node's snapshot. If `get` asks for one, it is given a snapshot of its own. */
export function asksForUnscheduled({ unscheduled }: ClusterObjects, { pod }: Needs): boolean {
  return pod !== undefined && unscheduled.some(({ name, uid }) => name === pod.name || uid?.startsWith(pod.name));
}

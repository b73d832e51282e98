// Adds evidence to a snapshot, fills in each pod's name and UID from the other sources, and filters a snapshot.
import { msOf } from '../model/clock.ts';
import { indexBy } from '../model/collections.ts';
import { EVIDENCE_NAMES, EVIDENCE_TITLES, type EvidenceName } from '../model/enums.ts';
import { evidenceOf, namesOf, replaceEvidence } from '../model/evidence.ts';
import { isActive, selectorOf } from '../model/filter.ts';
import { unreadEvidence, withGaps } from '../model/gap.ts';
import { type KnownPod, nameKey, type PodIdentity, podFinder } from '../model/identity.ts';
import { normalisePods } from '../model/normalise.ts';
import type { Pod } from '../model/schema/list.ts';
import type { Evidence, Filter, Snapshot } from '../model/schema/snapshot.ts';
import { type EvidenceValue, evidenceKind } from './table.ts';

/** Without an answer from the kubelet, the checkpoints' entries are the pods. */
function withPodsOfCheckpoints(snapshot: Snapshot): Snapshot {
  const { apis, checkpoints } = snapshot;
  if (apis.length > 0 || checkpoints.length === 0) return snapshot;
  const pods = normalisePods(checkpoints.flatMap((checkpoint) => checkpoint.pods));
  return { ...snapshot, reports: checkpoints.flatMap(({ kind }) => (kind === 'health' ? [] : kind)), pods };
}

function withDerivedKeys(snapshot: Snapshot): Snapshot {
  const numaCpus = snapshot.evidence.hardware?.numaNodes.map(({ numaNode, cpuIds }) => ({ numaNode, cpuIds }));
  return {
    ...snapshot,
    node: snapshot.node ?? snapshot.podList?.[0]?.node ?? null,
    numaCpus: numaCpus ?? snapshot.numaCpus,
  };
}

function mapPods(snapshot: Snapshot, change: (pod: Pod) => Pod): Snapshot {
  const checkpoints = snapshot.checkpoints.map((each) => ({ ...each, pods: normalisePods(each.pods.map(change)) }));
  const pods = snapshot.pods.map(change);
  return { ...snapshot, checkpoints, pods: snapshot.apis.length > 0 ? pods : normalisePods(pods) };
}

/** Fills in the names, UIDs and phases that are missing. Of two known pods with one name, the later counts. */
export function withIdentities(snapshot: Snapshot, known: KnownPod[]): Snapshot {
  if (known.length === 0) return snapshot;
  const find = podFinder(known);
  return mapPods(snapshot, (pod) => {
    const match = find(pod);
    if (!match) return pod;
    const { namespace, name } = pod.name === null ? match : pod;
    return { ...pod, namespace, name, uid: pod.uid ?? match.uid, phase: match.phase ?? pod.phase };
  });
}

/** Names the pods that have only a UID. It never does the reverse, because the pod may have been recreated since. */
export function withNames(snapshot: Snapshot, known: PodIdentity[]): Snapshot {
  const names = indexBy(
    known.filter((pod) => pod.name !== null && pod.uid !== null),
    (pod) => pod.uid,
  );
  return mapPods(snapshot, (pod) => {
    const match = pod.name === null ? names.get(pod.uid) : undefined;
    return match ? { ...pod, namespace: match.namespace, name: match.name } : pod;
  });
}

function identitiesBy<Name extends EvidenceName>(name: Name, snapshot: Snapshot): KnownPod[] {
  const value = evidenceOf(snapshot)[name];
  return (value && evidenceKind(name).identities?.(value)) ?? [];
}

/**
 * A listed pod gets the UID of the runtime's latest pod with its name. That UID is wrong while a recreated pod has no
 * container yet, so this corrects it from the pod list. The pod list may be from another time, so it is used only where
 * a checkpoint shows that the new pod was admitted.
 */
function withSuccessors(snapshot: Snapshot): Snapshot {
  const { apis, checkpoints, podList, evidence } = snapshot;
  if (!evidence.runtime || !podList || apis.length === 0) return snapshot;
  const admitted = new Set(checkpoints.flatMap(({ pods }) => pods.map(({ uid }) => uid)));
  const sandboxOf = podFinder(evidence.runtime.pods);
  const successors = indexBy(
    podList.filter((pod) => admitted.has(pod.uid) && !sandboxOf(pod)),
    nameKey,
  );
  const pods = snapshot.pods.map((pod) => {
    const next = successors.get(nameKey(pod));
    const isLater = msOf(next?.createdAt) > msOf(sandboxOf(pod)?.createdAt);
    return next && isLater ? { ...pod, uid: next.uid, phase: next.phase } : pod;
  });
  return { ...snapshot, pods };
}

function withEvidenceValue<Name extends EvidenceName>(
  snapshot: Snapshot,
  { name, value }: EvidenceValue<Name>,
): Snapshot {
  const kind = evidenceKind(name);
  const own = kind.forNode ? kind.forNode(value, snapshot) : value;
  const earlier = evidenceOf(snapshot)[name];
  if (own === null) {
    const gap = unreadEvidence(name, `Nothing in ${EVIDENCE_TITLES[name]} is about this node, so it was not used.`);
    return withGaps(snapshot, [{ ...gap, reason: 'witnesses-differ' }]);
  }
  const joined = replaceEvidence(snapshot, { [name]: earlier ? kind.merge([earlier, own]) : own });
  return withDerivedKeys(name === 'checkpoints' ? withPodsOfCheckpoints(joined) : joined);
}

/** `evidenceValues` must be in the order of `EVIDENCE_NAMES`. */
export function withEvidence(snapshot: Snapshot, evidenceValues: EvidenceValue[]): Snapshot {
  if (evidenceValues.length === 0) return snapshot;
  const joined = evidenceValues.reduce(withEvidenceValue, snapshot);
  return withSuccessors(
    EVIDENCE_NAMES.reduce((known, name) => withIdentities(known, identitiesBy(name, known)), joined),
  );
}

/** The filter is recorded, so that a later diff does not report the hidden pods as lost. */
export function filterSnapshot(snapshot: Snapshot, filter: Filter, selects = selectorOf(filter)): Snapshot {
  if (!isActive(filter)) return snapshot;
  // `pods` is filtered also where it holds the checkpoints' entries.
  const evidence = { ...evidenceOf(snapshot), list: snapshot.pods };
  const selected = <Name extends EvidenceName>(name: Name): [Name, Evidence[Name]] => {
    const value = evidence[name] as Evidence[Name];
    return [name, evidenceKind(name).select?.(value, selects) ?? value];
  };
  return {
    ...replaceEvidence(snapshot, Object.fromEntries(namesOf(evidence).map(selected))),
    reports: snapshot.reports.filter((topic) => topic !== 'pods' || selects.takesIdle),
    filters: [...indexBy([...snapshot.filters, filter], (each) => JSON.stringify(each)).values()],
  };
}

import { withEvidence } from '../../evidence/join.ts';
import { podsFromWire } from '../../evidence/list/from-wire.ts';
import { type EvidenceValue, mergeEvidence } from '../../evidence/table.ts';
import type { WirePod } from '../../formats/wire/schema.ts';
import { EVIDENCE_TITLES } from '../../model/evidence.ts';
import { NO_FILTER } from '../../model/filter.ts';
import { unknownFieldGaps, withGaps } from '../../model/gap.ts';
import { refusedCheckpoints } from '../../model/kubelet-starts.ts';
import { asSeenBy, listingSnapshot, withListing } from '../../model/listing.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import { type Api, newSnapshot } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import type { Dump } from './dump.ts';
import { describeDump } from './pick.ts';

function podsOf(wirePods: WirePod[], api: Api): Pod[] {
  const hasV1Fields = wirePods.some(({ containers }) =>
    containers.some((each) => each.cpuIds.length + each.memory.length + each.dynamicResources.length > 0),
  );
  if (api === 'v1' || !hasV1Fields) return podsFromWire(wirePods, api);
  throw new Trouble('it has CPUs, memory or claims, so it cannot come from v1alpha1', 'Read it as FILE@v1.');
}

function savedSnapshot(snapshot: Snapshot, api: Api | null): Snapshot {
  if (api === null) return snapshot;
  if (snapshot.apis.includes(api)) return asSeenBy(api, snapshot);
  throw new Trouble(`the snapshot has no answer of ${api}`, `It has: ${snapshot.apis.join(', ') || 'no List answer'}.`);
}

/** A log alone would pass for a node without pods, unless it ends with a kubelet that refuses its checkpoint. */
function standsForNode(evidenceValue: EvidenceValue): boolean {
  if (evidenceValue.name !== 'log') return evidenceValue.name === 'allocatable' || evidenceValue.name === 'checkpoints';
  return refusedCheckpoints((evidenceValue as EvidenceValue<'log'>).value.starts.at(-1)).length > 0;
}

function sourceOf(dump: Dump, pickedApi: Api | null): Snapshot {
  const api = dump.api ?? 'v1';
  switch (dump.kind) {
    case 'snapshot':
      return savedSnapshot(dump.snapshot, pickedApi);
    case 'empty':
      return listingSnapshot(api, []);
    case 'listReply':
      return listingSnapshot(api, podsOf(dump.pods, api));
    case 'lonePod': {
      const [{ namespace, name }] = dump.pods;
      return { ...listingSnapshot(api, podsOf(dump.pods, api)), filters: [{ ...NO_FILTER, namespace, pod: name }] };
    }
    default:
      if (dump.kind !== 'evidence' || standsForNode(dump.evidenceValue)) return withDump(newSnapshot({}), dump);
      throw new Trouble(
        `it is ${EVIDENCE_TITLES[dump.evidenceValue.name]}, which does not say what the kubelet records`,
        `Give it as evidence, with --with. On its node:\n  podres check --with FILE\nOr beside what the API server has of that node:\n  podres check --node NODE --no-agent --with FILE`,
      );
  }
}

export function snapshotOf(dump: Dump, pickedApi: Api | null): Snapshot {
  return withGaps(sourceOf(dump, pickedApi), unknownFieldGaps(dump.unknownFields));
}

/** Null for what is no evidence, or is evidence only beside the right source. */
export function evidenceValueOf(dump: Dump): EvidenceValue | null {
  if (dump.kind === 'evidence') return dump.evidenceValue;
  return dump.kind === 'empty' && dump.isArray && dump.api === null ? { name: 'pods', value: [] } : null;
}

function joined(snapshot: Snapshot, dump: Dump): Snapshot {
  const api = dump.api ?? 'v1';
  const isOtherApi = snapshot.apis.length > 0 && !snapshot.apis.includes(api);
  const evidenceValue = evidenceValueOf(dump);
  if (evidenceValue) return withEvidence(snapshot, [evidenceValue]);
  if (dump.kind === 'broken') throw dump.trouble;
  if (dump.kind === 'empty' && isOtherApi && dump.api !== null) return withListing(snapshot, api, []);
  if (dump.kind === 'empty') return { ...snapshot, allocatable: { devices: [], cpuIds: [], memory: [] } };
  if (dump.kind === 'listReply' && isOtherApi) return withListing(snapshot, api, podsOf(dump.pods, api));
  throw new Trouble(
    `it cannot be added to a node (${describeDump(dump)})`,
    'Give a reply or a snapshot as the SOURCE. --with takes evidence such as a pod list or a checkpoint, or the List of the other API as FILE@v1alpha1.',
  );
}

export function withDump(snapshot: Snapshot, dump: Dump): Snapshot {
  return withGaps(joined(snapshot, dump), unknownFieldGaps(dump.unknownFields));
}

/** Pieces of one kind are merged first: they are one value, and joining each by itself would take quadratic time. */
export function withDumps(snapshot: Snapshot, dumps: Dump[]): Snapshot {
  const listed = dumps.filter((dump) => !evidenceValueOf(dump)).reduce(joined, snapshot);
  return withEvidence(withGaps(listed, unknownFieldsIn(dumps)), evidenceValuesOf(dumps));
}

export function evidenceValuesOf(dumps: Dump[]): EvidenceValue[] {
  return mergeEvidence(dumps.flatMap((dump) => evidenceValueOf(dump) ?? []));
}

export function unknownFieldsIn(dumps: Dump[]): Gap[] {
  return unknownFieldGaps(new Set(dumps.flatMap((dump) => [...dump.unknownFields])));
}

// A dump as the source of a node, or as evidence about one.

import { podsFromWire } from '../../evidence/list/from-wire.ts';
import { unknownFieldsNote, type WirePod } from '../../formats/wire/schema.ts';
import { withCheckpoints, withPodList } from '../../model/evidence.ts';
import { NO_FILTER } from '../../model/filter.ts';
import { asSeenBy, listingSnapshot, withListing } from '../../model/listing.ts';
import { type Api, newSnapshot, type Pod, type Snapshot, withCaveats } from '../../model/snapshot.ts';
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

function sourceOf(dump: Dump, pickedApi: Api | null): Snapshot {
  const api = dump.api ?? 'v1';
  switch (dump.kind) {
    case 'snapshot':
      return savedSnapshot(dump.snapshot, pickedApi);
    case 'empty':
      return listingSnapshot(api, []);
    case 'list':
      return listingSnapshot(api, podsOf(dump.pods, api));
    case 'pod': {
      const [{ namespace, name }] = dump.pods;
      return { ...listingSnapshot(api, podsOf(dump.pods, api)), filters: [{ ...NO_FILTER, namespace, pod: name }] };
    }
    case 'podList':
      throw new Trouble(
        'it is a pod list, which does not say who holds which device',
        'Give it as evidence, with --with FILE, beside a live node, a reply or a checkpoint.',
      );
    default:
      return withEvidence(newSnapshot({}), dump);
  }
}

export function snapshotOf(dump: Dump, pickedApi: Api | null): Snapshot {
  return withCaveats(sourceOf(dump, pickedApi), unknownFieldsNote(dump.unknownFields));
}

function join(snapshot: Snapshot, dump: Dump): Snapshot {
  const api = dump.api ?? 'v1';
  const isOtherApi = snapshot.apis.length > 0 && !snapshot.apis.includes(api);
  if (dump.kind === 'broken') throw dump.trouble;
  if (dump.kind === 'podList') return withPodList(snapshot, dump.statuses);
  if (dump.kind === 'checkpoint') return withCheckpoints(snapshot, [dump.checkpoint]);
  if (dump.kind === 'allocatable') return { ...snapshot, allocatable: dump.allocatable };
  if (dump.kind === 'empty' && isOtherApi && dump.api !== null) return withListing(snapshot, api, []);
  if (dump.kind === 'empty' && dump.isArray) return withPodList(snapshot, []);
  if (dump.kind === 'empty') return { ...snapshot, allocatable: { devices: [], cpuIds: [], memory: [] } };
  if (dump.kind === 'list' && isOtherApi) return withListing(snapshot, api, podsOf(dump.pods, api));
  throw new Trouble(
    `it cannot be added to a node (${describeDump(dump)})`,
    '--with takes a pod list, an allocatable reply, a checkpoint, or the List of the other API as FILE@v1alpha1.',
  );
}

export function withEvidence(snapshot: Snapshot, dump: Dump): Snapshot {
  return withCaveats(join(snapshot, dump), unknownFieldsNote(dump.unknownFields));
}

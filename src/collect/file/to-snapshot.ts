// From dumps to the snapshot of a node.
import { withEvidence } from '../../evidence/join.ts';
import { podsFromWire } from '../../evidence/list.ts';
import { type EvidenceValue, mergeEvidence } from '../../evidence/table.ts';
import type { WirePod } from '../../formats/wire/messages.ts';
import { claimsOf } from '../../model/allocation.ts';
import { compareText, indexBy, without } from '../../model/collections.ts';
import type { Api } from '../../model/enums.ts';
import { NO_FILTER } from '../../model/filter.ts';
import { withGaps } from '../../model/gap.ts';
import { refusedCheckpoints } from '../../model/kubelet-starts.ts';
import { asSeenBy, listingSnapshot, withListing } from '../../model/listing.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Gap, NodeFailure, Snapshot } from '../../model/schema/snapshot.ts';
import { newSnapshot } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import type { ReadOptions } from '../request.ts';
import { failedNode, type NodeSource, type Source } from '../source.ts';
import { type Dump, describeDump, evidenceNameOf, gapsOfDumps, pickDump, valuesIn } from './dump.ts';
import { FROM_KUBECTL } from './foreign.ts';
import { type FileName, labelOf } from './name.ts';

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

/** The node, as far as this dump alone describes it. */
function bareSnapshot(dump: Dump, pickedApi: Api | null): Snapshot {
  const api = dump.api ?? 'v1';
  if (dump.kind === 'broken') throw dump.trouble;
  if (dump.kind === 'snapshot') return savedSnapshot(dump.snapshot, pickedApi);
  if (dump.kind === 'empty') return listingSnapshot(api, []);
  if ('pods' in dump) {
    const [pod] = dump.kind === 'lonePod' ? dump.pods : [];
    const filters = pod ? [{ ...NO_FILTER, namespace: pod.namespace, pod: pod.name }] : [];
    return { ...listingSnapshot(api, podsOf(dump.pods, api)), filters };
  }
  // A log alone would pass for a node without pods, unless it ends with a kubelet that refuses its checkpoint.
  const isRefusal = valuesIn('log', [dump]).some(({ starts }) => refusedCheckpoints(starts.at(-1)).length > 0);
  const name = evidenceNameOf(dump);
  if (isRefusal || name === 'allocatable' || name === 'checkpoints') return withDumps(newSnapshot({}), [dump]);
  throw new Trouble(
    `it is ${describeDump({ ...dump, api: null, line: null })}, which does not say what the kubelet records`,
    `Give it as evidence, with --with. On its node:\n  podres check --with FILE\nOr beside what the API server has of that node:\n  podres check --node NODE --no-agent --with FILE`,
  );
}

/** Nothing says what an empty list or array is a list of. */
export function addsNothing(dump: Dump): boolean {
  return dump.kind === 'sign' || (dump.kind === 'empty' && dump.isArray === true && dump.api === null);
}

/** Passes over evidence. Of other dumps, only the other API's List, or an empty allocatable reply, can be added to a node. */
export function withReply(snapshot: Snapshot, dump: Dump): Snapshot {
  const api = dump.api ?? 'v1';
  const isOtherApi = snapshot.apis.length > 0 && !snapshot.apis.includes(api);
  if (dump.kind === 'evidence' || addsNothing(dump)) return snapshot;
  if (dump.kind === 'broken') throw dump.trouble;
  if (dump.kind === 'empty' && isOtherApi && dump.api !== null) return withListing(snapshot, api, []);
  if (dump.kind === 'empty') return { ...snapshot, allocatable: { devices: [], cpuIds: [], memory: [] } };
  if (dump.kind === 'listReply' && isOtherApi) return withListing(snapshot, api, podsOf(dump.pods, api));
  throw new Trouble(
    `it cannot be added to a node (${describeDump(dump)})`,
    'Give a reply or a snapshot as the SOURCE. --with takes evidence such as a pod list or a checkpoint, or the List of the other API as FILE@v1alpha1.',
  );
}

/** One value for each kind. Joining each piece by itself would take quadratic time. */
export function evidenceValuesOf(dumps: Dump[]): EvidenceValue[] {
  return mergeEvidence(dumps.flatMap((dump) => (dump.kind === 'evidence' ? dump.evidenceValue : [])));
}

export function withDumps(snapshot: Snapshot, dumps: Dump[]): Snapshot {
  return withEvidence(withGaps(dumps.reduce(withReply, snapshot), gapsOfDumps(dumps)), evidenceValuesOf(dumps));
}

const MUST_GATHER_REPLY = /\/nodes\/[^/]+\/podresources\.json$/;

/** The picked dump, with the evidence of the same file and, if both APIs are asked for, the other List. */
export function snapshotIn(dumps: Dump[], name: FileName, { request: { api }, environment }: ReadOptions): Snapshot {
  const pick = name.pick ?? (api === 'v1' || api === 'v1alpha1' ? api : null);
  const chosen = pickDump(dumps, pick);
  const wantsAlpha = api === 'both' && pick === null && chosen.kind === 'listReply' && chosen.api !== 'v1alpha1';
  const alpha = dumps.filter((dump) => wantsAlpha && dump.kind === 'listReply' && dump.api === 'v1alpha1').slice(-1);
  const others = typeof pick === 'number' ? [] : [...alpha, ...dumps.filter(({ kind }) => kind === 'evidence')];
  const bare = bareSnapshot(chosen, typeof pick === 'string' ? pick : null);
  const snapshot = withDumps(withGaps(bare, gapsOfDumps([chosen])), others);
  if (pick === null && dumps.length > new Set([chosen, ...others]).size) {
    const taken = `Taking @${dumps.indexOf(chosen) + 1} (${describeDump(chosen)}); FILE@v1alpha1 or FILE@1 picks another`;
    environment.notify(`${labelOf(name.path)} has ${dumps.length} dumps. ${taken}.`);
  }
  return snapshot;
}

/** must-gather's collector never writes claims. A file in its place that has a time or a claim is another program's. */
export function withoutUnwrittenClaims(snapshot: Snapshot, absolutePath: string): Snapshot {
  const isGathered =
    MUST_GATHER_REPLY.test(absolutePath) && !snapshot.capturedAt && claimsOf(snapshot.pods).length === 0;
  return isGathered ? { ...snapshot, reports: without(snapshot.reports, ['claims']) } : snapshot;
}

const WHAT_HOLDS_NODES =
  "podres reads a folder of NODE.json files or of API objects, a copy of the kubelet's directory or of a node's root, and support bundles. " +
  `To start from kubectl alone:\n  ${FROM_KUBECTL}`;

/** A node's file counts before its failure, because every node is listed as failed until the run ends. */
export function savedFleet(nodes: NodeSource[], failures: NodeFailure[], gaps: Gap[] = []): Source {
  const failed = failures.map(({ node, error }) => failedNode(node, new Trouble(error)));
  const all = [...indexBy([...failed, ...nodes], ({ name }) => name).values()];
  if (all.length === 0)
    throw new Trouble('it holds no node', [...gaps.map(({ message }) => message), WHAT_HOLDS_NODES].join('\n'));
  return { sourceKind: 'file', extent: 'fleet', nodes: all.sort((a, b) => compareText(a.name, b.name)), gaps };
}

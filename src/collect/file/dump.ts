// A dump is one thing that a file holds, such as a reply or a list of pods. `FILE@v1` and `FILE@2` pick one.
import { type EvidenceValue, evidenceKind } from '../../evidence/table.ts';
import type { WirePod } from '../../formats/wire/messages.ts';
import { groupsOf } from '../../model/collections.ts';
import { type Api, EVIDENCE_NAMES, EVIDENCE_TITLES, type EvidenceName } from '../../model/enums.ts';
import { partialEvidence, unknownFieldGaps } from '../../model/gap.ts';
import { counted } from '../../model/phrases.ts';
import type { Evidence, Gap, Snapshot, SnapshotList } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';

export type DumpChoice = Api | number;

export type Content =
  | { kind: 'listReply'; pods: WirePod[] }
  | { kind: 'lonePod'; pods: [WirePod] }
  /** `{}` or `[]`. As a source it is an empty List reply. As evidence, `{}` is an empty allocatable reply. */
  | { kind: 'empty'; isArray?: true }
  /** The pages of one list from the API server have the same `version`. */
  | { kind: 'evidence'; evidenceValue: EvidenceValue; page?: { version: string; isLast: boolean } }
  | { kind: 'snapshot'; snapshot: Snapshot }
  | { kind: 'snapshotList'; list: SnapshotList }
  /** It has nothing to read, but may show that the rest of the file is incomplete. */
  | { kind: 'sign'; of: 'empty-list' | 'namespace' | 'cut-in-log' | 'abrupt-end' }
  /** It is an error only if it is the one picked. A dump that may be a fragment can still be picked by its number. */
  | { kind: 'broken'; trouble: Trouble; asItStands?: Dump };

export type Dump = Content & {
  /** What the dump, or the text before it, says of its API version. */
  api: Api | null;
  /** Null in a binary or streamed file. */
  line: number | null;
  unknownFields: Set<string>;
  /** Why it may be only a part of a list. */
  gap?: Gap;
};

const KIND_NAMES = {
  lonePod: 'one pod',
  empty: 'an empty reply',
  snapshot: 'a snapshot',
  snapshotList: 'a list of snapshots',
  sign: 'a list without pods or Nodes',
  broken: 'unreadable',
};

export function evidenceNameOf(dump: Content): EvidenceName | null {
  return dump.kind === 'evidence' ? dump.evidenceValue.name : null;
}

export function valuesIn<Name extends EvidenceName>(name: Name, dumps: Dump[]): Evidence[Name][] {
  const values = dumps.flatMap((dump) => (dump.kind === 'evidence' ? dump.evidenceValue : []));
  return values.filter((each) => each.name === name).map(({ value }) => value as Evidence[Name]);
}

export function isFromApiServer(dump: Dump): boolean {
  return (
    dump.kind === 'sign' || (dump.kind === 'evidence' && evidenceKind(dump.evidenceValue.name).scope === 'cluster')
  );
}

/** What reading these dumps left out. A list is whole if its last page is among them. */
export function gapsOfDumps(dumps: Dump[]): Gap[] {
  const pages = dumps.flatMap((dump) =>
    dump.kind === 'evidence' && dump.page ? { ...dump.page, name: dump.evidenceValue.name } : [],
  );
  const lists = groupsOf(pages, ({ name, version }) => `${name} ${version}`);
  const unfinished = lists.flatMap((list) => (list.some(({ isLast }) => isLast) ? [] : list[0].name));
  return [
    ...unknownFieldGaps(new Set(dumps.flatMap((dump) => [...dump.unknownFields]))),
    ...unfinished.map((name) => partialEvidence(name, `The later pages of ${EVIDENCE_TITLES[name]} are missing.`)),
    ...dumps.flatMap(({ gap }) => gap ?? []),
  ];
}

function nameOf(dump: Dump): string {
  if (dump.kind === 'evidence') return EVIDENCE_TITLES[dump.evidenceValue.name];
  if (dump.kind === 'broken' && dump.asItStands) return `${nameOf(dump.asItStands)}, perhaps a fragment`;
  return dump.kind === 'listReply' ? counted(dump.pods.length, 'pod') : KIND_NAMES[dump.kind];
}

export function describeDump(dump: Dump): string {
  return [dump.api, nameOf(dump), dump.line && `line ${dump.line}`].filter(Boolean).join(', ');
}

/** Lower is better: a whole node, and then v1, which reports more than v1alpha1. */
function rank(dump: Dump): number {
  const name = evidenceNameOf(dump);
  if (name) return name === 'checkpoints' ? 3 : 4 + EVIDENCE_NAMES.indexOf(name);
  return dump.kind === 'lonePod' ? 2 : Number(dump.api === 'v1alpha1');
}

function candidatesFor(dumps: Dump[], pick: DumpChoice | null): Dump[] {
  if (pick === null) return dumps;
  if (typeof pick === 'number') return dumps.filter((_, index) => index + 1 === pick);
  const labelled = dumps.filter((dump) => dump.api === pick);
  if (labelled.length > 0) return labelled;
  // Beside a labelled dump, one without a label counts as v1.
  const mayRelabel = pick === 'v1' || dumps.every((dump) => dump.api === null);
  return mayRelabel ? dumps.filter((dump) => dump.api === null) : [];
}

/** The last of the best. */
export function pickDump(dumps: Dump[], pick: DumpChoice | null): Dump {
  const dump = candidatesFor(dumps, pick)
    .toSorted((a, b) => rank(b) - rank(a))
    .at(-1);
  if (dump?.kind === 'broken' && typeof pick === 'number') return dump.asItStands ?? dump;
  if (dump) return typeof pick === 'string' ? { ...dump, api: pick } : dump;
  const found = dumps.slice(0, 30).map((each, index) => `  @${index + 1}  ${describeDump(each)}`);
  throw new Trouble(`it has no dump @${pick}`, [`It has ${counted(dumps.length, 'dump')}:`, ...found].join('\n'));
}

// Choosing one of a file's dumps, as in `FILE@v1` and `FILE@2`.
import { unique } from '../../model/collections.ts';
import { EVIDENCE_NAMES, EVIDENCE_TITLES } from '../../model/evidence.ts';
import { nameKey } from '../../model/identity.ts';
import { counted } from '../../model/phrases.ts';
import { APIS, type Api } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import type { Dump } from './dump.ts';

export type DumpChoice = Api | number;

export function parsePick(text: string): DumpChoice {
  const api = APIS.find((each) => each === text);
  if (api) return api;
  if (/^\d+$/.test(text)) return Number(text);
  throw new Trouble(`@${text} picks nothing`, "After the @ comes v1, v1alpha1 or a dump's number.");
}

const KIND_NAMES = {
  lonePod: 'one pod',
  empty: 'an empty reply',
  snapshot: 'a snapshot',
  snapshotList: 'a list of snapshots',
  broken: 'unreadable',
};

function nameOf(dump: Dump): string {
  if (dump.kind === 'evidence') return EVIDENCE_TITLES[dump.evidenceValue.name];
  if (dump.kind === 'broken' && dump.asItStands) return `${nameOf(dump.asItStands)}, perhaps a fragment`;
  return dump.kind === 'listReply' ? counted(dump.pods.length, 'pod') : KIND_NAMES[dump.kind];
}

export function describeDump(dump: Dump): string {
  return [dump.api, nameOf(dump), dump.line && `line ${dump.line}`].filter(Boolean).join(', ');
}

/** `jq '.podResources[]'` and a loop over the pods print one node as a row of pods. */
export function joinLonePods(dumps: Dump[]): Dump[] {
  const replies = dumps.filter((dump) => dump.kind !== 'evidence');
  const pods = replies.flatMap((dump) => (dump.kind === 'lonePod' ? dump.pods : []));
  const [first] = replies;
  if (!first || replies.length < 2 || unique(pods.map(nameKey)).length < replies.length) return dumps;
  const unknownFields = new Set(replies.flatMap((dump) => [...dump.unknownFields]));
  return [{ ...first, kind: 'listReply', pods, unknownFields }, ...dumps.filter((dump) => dump.kind === 'evidence')];
}

/** Lower is better: a whole node, then v1, which tells more than v1alpha1. */
function rank(dump: Dump): number {
  if (dump.kind === 'evidence')
    return dump.evidenceValue.name === 'checkpoints' ? 3 : 4 + EVIDENCE_NAMES.indexOf(dump.evidenceValue.name);
  if (dump.kind === 'lonePod') return 2;
  return dump.api === 'v1alpha1' ? 1 : 0;
}

function lastOfBest(dumps: Dump[]): Dump | undefined {
  return dumps.reduce<Dump | undefined>((best, dump) => (best && rank(best) < rank(dump) ? best : dump), undefined);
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

export function pickDump(dumps: Dump[], pick: DumpChoice | null): Dump {
  const dump = lastOfBest(candidatesFor(dumps, pick));
  if (dump?.kind === 'broken' && typeof pick === 'number') return dump.asItStands ?? dump;
  if (dump) return typeof pick === 'string' ? { ...dump, api: pick } : dump;
  const found = dumps.slice(0, 30).map((each, index) => `  @${index + 1}  ${describeDump(each)}`);
  throw new Trouble(`it has no dump @${pick}`, [`It has ${counted(dumps.length, 'dump')}:`, ...found].join('\n'));
}

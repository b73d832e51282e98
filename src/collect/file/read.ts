// A file or a stream to its dumps, whatever its format. The result is never empty.
import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { readHealthCheckpoint } from '../../evidence/checkpoints.ts';
import { isKubeletLog, readLog } from '../../evidence/log/log.ts';
import { gunzipIfNeeded, linesOf, type Peeked, peekBytes, peekExpanded, readStream } from '../../formats/bytes.ts';
import { DESCRIPTION } from '../../formats/finders.ts';
import { documentsOf, startsWithApiObjects } from '../../formats/object-stream.ts';
import { decoderFor, toCleanText } from '../../formats/text.ts';
import { CHECKPOINT_NAMES } from '../../model/checkpoint.ts';
import { unique } from '../../model/collections.ts';
import { partialEvidence } from '../../model/gap.ts';
import { nameKey } from '../../model/identity.ts';
import { STDIN_PATH } from '../../model/limits.ts';
import { Trouble } from '../../model/trouble.ts';
import { chunksOfFile, headOfFile, isRegularFile, orElse, readFileBytes } from '../../store/files.ts';
import type { Environment } from '../request.ts';
import { isRawReply, readDocument, readRawReply } from './documents.ts';
import { type Content, type Dump, evidenceNameOf, valuesIn } from './dump.ts';
import { refuseForeignBytes, UnrelatedDocument, whyUnknown } from './foreign.ts';
import { type PlacedDump, scanText, withoutFragments } from './scan.ts';

/** From this size on, API objects are streamed. A log is recognised by this much of it. */
export const HEAD_BYTES = 1024 * 1024;
export const SOME_NAMESPACES = 'The dump may have the pods of some namespaces only, and others may hold devices too.';

/** The first line of any document of several lines, even one that podres does not know. */
const OPENING = new RegExp(`^[{[]$|^apiVersion:|${DESCRIPTION.source}`, 'm');

function unplaced(content: Content, unknownFields = new Set<string>()): Dump {
  return { ...content, api: null, line: null, unknownFields };
}

/** Null, with nothing more of the stream read, unless it is a kubelet's log. A log has no size limit. */
async function readAsLog(peeked: Peeked): Promise<Dump[] | null> {
  const text = toCleanText(peeked.head.subarray(0, HEAD_BYTES));
  // The last line of a head may be a document that the head cuts short.
  const head = peeked.head.length < HEAD_BYTES ? text : text.slice(0, text.lastIndexOf('\n') + 1);
  if (!isKubeletLog(head)) return null;
  // A pod's status can quote the log, so only what stands before the first document counts.
  const { placed, damaged } = scanText(head);
  const firstLine = Math.min(placed[0]?.dump.line ?? Infinity, damaged?.line ?? Infinity);
  const lead = (head.split(OPENING, 1)[0] ?? '').split('\n').slice(0, firstLine - 1);
  if (!isKubeletLog(lead.join('\n'))) return null;
  const log = unplaced({ kind: 'evidence', evidenceValue: { name: 'log', value: await readLog(linesOf(peeked)) } });
  return [log, ...placed.flatMap(({ dump }) => (dump.kind === 'evidence' ? dump : []))];
}

/** YAML that is cut at the end of a line shows it only in that its last pod or device is unfinished. */
function endsInsidePod({ dump, format, end }: PlacedDump, text: string): boolean {
  const containers = format === 'yaml' && end === text.length && 'pods' in dump ? dump.pods.at(-1)?.containers : null;
  return containers?.length === 0 || containers?.at(-1)?.devices.at(-1)?.deviceIds.length === 0;
}

async function dumpsInText(bytes: Buffer): Promise<Dump[]> {
  const scan = scanText(toCleanText(bytes));
  const { text, placed, signs, damaged, unrelatedLine } = scan;
  // A kubelet's log can quote anything, such as a probe's JSON.
  const hasDumps = placed.some(({ format, dump }) => format === 'log' || !['empty', 'broken'].includes(dump.kind));
  const log = hasDumps ? null : await readAsLog(peekBytes(bytes));
  if (log) return log;
  const isGoLog = placed.some(({ format, dump }) => format === 'log' && dump.kind !== 'broken');
  if (isGoLog) return withoutFragments(scan, ({ format, dump }) => format === 'log' || dump.kind !== 'empty');
  // The damaged document comes last, so that it is the one taken unless an earlier, whole dump is picked.
  if (damaged) return [...withoutFragments(scan, ({ dump }) => dump.kind !== 'broken'), damaged];
  if (placed.some((each) => endsInsidePod(each, text))) signs.push(unplaced({ kind: 'sign', of: 'abrupt-end' }));
  if (placed.length > 0 || signs.some((dump) => dump.kind === 'sign' && dump.of !== 'abrupt-end'))
    return [...withoutFragments(scan, () => true), ...signs];
  throw whyUnknown(text, unrelatedLine);
}

/** Gives a gap to each dump that the file's signs show to be incomplete. The signs stay only if there is nothing else. */
function applySigns(all: Dump[]): Dump[] {
  const dumps = all.filter(({ kind }) => kind !== 'sign');
  if (dumps.length === 0 || dumps.length === all.length) return all;
  const count = (sign: string): number => all.filter((dump) => dump.kind === 'sign' && dump.of === sign).length;
  const emptyLists = valuesIn('pods', dumps).filter(({ length }) => length === 0);
  // A dump of all namespaces has kube-public and kube-node-lease, in which no pod runs.
  const lacksNamespaces = count('namespace') > 0 && (count('namespace') < 3 || emptyLists.length < 2);
  const doubts = [
    count('abrupt-end') > 0 && 'The YAML ends inside a line or a pod, so it may be cut short. JSON always shows a cut.',
    count('cut-in-log') > 0 && "The dump ends inside a container's log, so the pods of later namespaces are missing.",
    lacksNamespaces && SOME_NAMESPACES,
  ];
  const doubt = doubts.find(Boolean);
  return dumps.map((dump) => {
    const name = evidenceNameOf(dump) ?? 'list';
    // People write a configuration by hand, and often without the last line end.
    const isAffected = doubts[0] ? dump === dumps.at(-1) && name !== 'config' : name === 'pods';
    return doubt && isAffected ? { ...dump, gap: partialEvidence(name, doubt) } : dump;
  });
}

/** `jq '.podResources[]'` and a loop over the pods print one node as a row of pods. */
function joinLonePods(dumps: Dump[]): Dump[] {
  const replies = dumps.filter((dump) => dump.kind !== 'evidence');
  const pods = replies.flatMap((dump) => (dump.kind === 'lonePod' ? dump.pods : []));
  const [first] = replies;
  if (!first || replies.length < 2 || unique(pods.map(nameKey)).length < replies.length) return dumps;
  const unknownFields = new Set(replies.flatMap((dump) => [...dump.unknownFields]));
  const joined: Dump = { ...replies.at(-1), ...first, kind: 'listReply', pods, unknownFields };
  return [joined, ...dumps.filter((dump) => dump.kind === 'evidence')];
}

/** Only the fields in use are kept as the objects arrive, so there is no size limit. */
async function streamObjects(peeked: Peeked): Promise<Dump[]> {
  const unknownFields = new Set<string>();
  const dumps: Dump[] = [];
  for await (const document of documentsOf(peeked))
    for (const content of readDocument(document, unknownFields)) dumps.push(unplaced(content, unknownFields));
  if (dumps.length === 0) throw new UnrelatedDocument(1);
  return applySigns(dumps);
}

/** Text that an editor or a web page has changed is cleaned as a whole, and so is not streamed. */
export function hasManyObjects(head: Buffer): boolean {
  if (head.length < HEAD_BYTES || !startsWithApiObjects(head)) return false;
  const start = head.subarray(0, 200);
  return toCleanText(start) === decoderFor(start).decode(start).replaceAll('\r\n', '\n');
}

export async function dumpsOfBytes(fileBytes: Buffer): Promise<Dump[]> {
  const bytes = await gunzipIfNeeded(fileBytes);
  refuseForeignBytes(bytes);
  if (hasManyObjects(bytes)) return streamObjects(peekBytes(bytes));
  if (!isRawReply(bytes)) return joinLonePods(applySigns(await dumpsInText(bytes)));
  const unknownFields = new Set<string>();
  return [unplaced(readRawReply(bytes, unknownFields), unknownFields)];
}

/** As evidence, a kubelet's log is streamed. As a source, it is searched for replies first. */
export async function dumpsOfStream(stream: AsyncIterable<Buffer>, use: 'source' | 'evidence'): Promise<Dump[]> {
  const peeked = await peekExpanded(stream, HEAD_BYTES);
  refuseForeignBytes(peeked.head);
  if (hasManyObjects(peeked.head)) return streamObjects(peeked);
  return (use === 'evidence' ? await readAsLog(peeked) : null) ?? dumpsOfBytes(await readStream(peeked.chunks));
}

export async function dumpsOfFile(path: string): Promise<Dump[]> {
  const isStreamed = statSync(path).size >= HEAD_BYTES && startsWithApiObjects(headOfFile(path));
  return isStreamed ? dumpsOfStream(chunksOfFile(path), 'source') : dumpsOfBytes(readFileBytes(path));
}

/** Without a driver the health checkpoint is `{}`. Only its name distinguishes it from an empty reply. */
export function asNamed(path: string, dumps: Dump[]): Dump[] {
  if (basename(path) !== CHECKPOINT_NAMES.health) return dumps;
  const evidenceValue = { name: 'checkpoints' as const, value: [readHealthCheckpoint({})] };
  return dumps.map((dump) => (dump.kind === 'empty' ? { ...dump, kind: 'evidence', evidenceValue } : dump));
}

const withStdinRead = new WeakSet<Environment>();

/** Of a path that the user named, which may be standard input or a pipe. */
export async function dumpsAt(path: string, use: 'source' | 'evidence', environment: Environment): Promise<Dump[]> {
  if (path === STDIN_PATH) {
    if (withStdinRead.has(environment)) throw new Trouble('it can be read only once', 'Save one input in a file.');
    withStdinRead.add(environment);
    return dumpsOfStream(environment.stdin(), use);
  }
  if (orElse(false, () => statSync(path).isSocket())) throw new Trouble('it is a socket', 'Dial it with --socket.');
  const isWhole = use === 'source' && isRegularFile(path);
  return asNamed(path, await (isWhole ? dumpsOfFile(path) : dumpsOfStream(chunksOfFile(path), use)));
}

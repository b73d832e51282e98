// One pass over a text, which collects every dump and passes over prompts, fences and log lines.
// A fragment must not pass for the node, so the text around a dump that does not mark its own bounds is checked too.
import { FINDERS, type Finder } from '../../formats/finders.ts';
import { apiInLabel } from '../../formats/go-logs.ts';
import { endOfLine, lineCounter } from '../../formats/text.ts';
import { isTree, TextTrouble } from '../../formats/tree.ts';
import { common } from '../../model/collections.ts';
import { nameKey } from '../../model/identity.ts';
import { Trouble } from '../../model/trouble.ts';
import { readDocument } from './documents.ts';
import { type Dump, valuesIn } from './dump.ts';

const LONGEST_LABEL = 2000;
const MOST_DUMPS = 200_000;

/** A dump, and where it stands in the text. */
export interface PlacedDump {
  dump: Dump;
  format: Finder['format'];
  start: number;
  end: number;
  /** Whether nothing in it marks where the reply begins, or where it ends. */
  isOpen: { start: boolean; end: boolean };
}

interface Scan {
  text: string;
  placed: PlacedDump[];
  signs: Dump[];
  /** The first document that failed. In a log it is noise; anywhere else it counts. */
  damaged: Dump | null;
  /** The line of the first document that is about something else. */
  unrelatedLine: number | null;
}

interface Scanning extends Scan {
  lineAt(offset: number): number;
  /** Where the last dump ended. */
  labelStart: number;
}

const CLOSED = { start: false, end: false };

/** A log labels a dump on its own line, grpcurl and a shell prompt on the lines above. */
function labelBefore({ text, labelStart }: Scanning, start: number, format: Finder['format']): string {
  const before = text.slice(Math.max(labelStart, start - LONGEST_LABEL), start);
  const ownLine = before.slice(before.lastIndexOf('\n') + 1);
  return format === 'log' && ownLine.trim() !== '' ? ownLine : before;
}

/** The line of a JSON log is a document about something else, and can have a reply inside. */
function resumeAfterUnrelated({ text }: Scanning, start: number, end: number): number {
  const document = text.slice(start + 1, end);
  const inside = document.includes('\n') ? -1 : document.search(IN_LOGS);
  return inside < 0 ? end : start + 1 + inside;
}

/** Returns the offset at which to go on, or null if nothing could be read here. */
function readAt(scan: Scanning, { format, read }: Finder, start: number): number | null {
  const label = apiInLabel(labelBefore(scan, start, format));
  const line = scan.lineAt(start);
  const known = scan.placed.length;
  try {
    const { documents, end, api, isOpen = CLOSED } = read(scan.text, start);
    for (const value of documents) {
      const unknownFields = new Set<string>();
      const contents = readDocument(value, unknownFields);
      for (const content of contents) {
        const dump = { ...content, api: api ?? label, line, unknownFields };
        if (content.kind === 'sign') scan.signs.push(dump);
        else scan.placed.push({ format, start, end, isOpen, dump });
      }
      if (contents.length === 0) scan.unrelatedLine ??= line;
    }
    const hasObjects = documents.some((each) => isTree(each) && 'apiVersion' in each);
    if (scan.placed.length === known && format === 'yaml' && !hasObjects) return null;
    scan.labelStart = scan.placed.length === known && format === 'json' ? resumeAfterUnrelated(scan, start, end) : end;
    return scan.labelStart;
  } catch (error) {
    if (!(error instanceof Trouble)) throw error;
    const offset = error instanceof TextTrouble ? error.offset : start;
    const trouble = new Trouble(`line ${scan.lineAt(offset)}: ${error.message}`, error.advice);
    const api = format === 'log' ? label : null;
    const dump: Dump = { kind: 'broken', trouble, api, line, unknownFields: new Set() };
    // The pods inside a broken dump are no dumps of their own.
    const end = endOfLine(scan.text, offset);
    if (format === 'log') scan.placed.push({ format, start, end, isOpen: { start: true, end: true }, dump });
    else scan.damaged ??= dump;
    return format === 'yaml' ? null : end;
  }
}

function anchorsOf(finders: Finder[]): RegExp {
  return new RegExp(finders.map(({ anchor }) => `(${anchor.source})`).join('|'), 'gm');
}

const LOG_FINDERS = FINDERS.filter(({ format }) => format === 'log');
const IN_LOGS = anchorsOf(LOG_FINDERS);
const ANYWHERE = anchorsOf(FINDERS);

export function scanText(text: string): Scan {
  const lineAt = lineCounter(text);
  const scan: Scanning = { text, placed: [], signs: [], damaged: null, unrelatedLine: null, lineAt, labelStart: 0 };
  let [finders, anchors] = [FINDERS, ANYWHERE];
  for (let at = 0; at < text.length; ) {
    anchors.lastIndex = at;
    const match = anchors.exec(text);
    const finder = finders.find((_, index) => match?.[index + 1] !== undefined);
    if (!match || !finder) break;
    const end = readAt(scan, finder, match.index);
    at = Math.max(end ?? 0, match.index + 1);
    if (scan.placed.length > MOST_DUMPS)
      throw new Trouble('it has more than the limit of 200,000 dumps', 'Keep the part of it that you need.');
    // After one failed document only a log can still be read, and a log is no place to try YAML line by line.
    if (end === null || scan.damaged) [finders, anchors] = [LOG_FINDERS, IN_LOGS];
  }
  return scan;
}

/** How much of the text around a dump is checked. */
const NEAR = 2000;

/** The inside of a reply, in a Go log, protobuf text or YAML. */
const INSIDE_OF_REPLY =
  /\b(?:resource_name|device_ids|cpu_ids|memory_type):|^[ -]*(?:resourceName|deviceIds|cpuIds|containers):|\bcontainers: ?[{<]|\*(?:PodResources|ContainerResources|ContainerDevices)\{/m;
const LINE_THAT_CLOSES = /(?:^|\s)[\]}>][\]}>,]*$/;
const LINE_OF_YAML = /^\s+\S|^- |^[\w-]*: \S+$/;

const FENCE = /^\s*(?:```|~~~)/;
const PROMPT = /^\s*(?:\S*[$#>%❯]|\[.*\][$#]|PS .*>)(?:\s|$)/;
const NOTICE =
  /^\s*(?:Default(?:ed|ing) container|Use 'kubectl|Warning:|Unable to use a TTY|If you don't see|Creating debugging|pod ".*" deleted|Connection to|Script (?:started|done)|---|\/\/)/;
const CALL = /(Lister[./]List|ListPodResources)|Allocatable/gi;

interface Around {
  before: string;
  after: string;
}

function filledLines(text: string): string[] {
  return text.split('\n').flatMap((line) => line.trimEnd() || []);
}

function followsFragment({ format, start, end }: PlacedDump, { before }: Around, text: string): boolean {
  const lineStart = before.lastIndexOf('\n') + 1;
  const prefix = before.slice(lineStart).trim();
  if (INSIDE_OF_REPLY.test(before) || /\},?$/.test(prefix)) return true;
  const above = filledLines(before.slice(0, lineStart)).at(-1) ?? '';
  if (format === 'yaml') return LINE_OF_YAML.test(above);
  return LINE_THAT_CLOSES.test(above) && (prefix === '' || text.slice(start, end).includes('\n'));
}

function precedesFragment({ format }: PlacedDump, { after }: Around): boolean {
  if (INSIDE_OF_REPLY.test(after) || /^(?:,?\]|,\})/.test(after)) return true;
  if (format === 'yaml') return /^ {2,}(?:- |\w+: )\S+$/m.test(after);
  // klog closes a value of several lines with one such line. What encloses a device needs two.
  const [first = '', second = ''] = filledLines(after);
  return LINE_THAT_CLOSES.test(first) && LINE_THAT_CLOSES.test(second);
}

/** What two answers of one kubelet would have in common. */
function membersOf(dump: Dump): string[] | null {
  if (dump.kind === 'listReply') return dump.pods.map(nameKey);
  return valuesIn('allocatable', [dump])[0]?.devices.map(({ resource, id }) => `${resource} ${id}`) ?? null;
}

/** A line that came between them, or a line that was folded, makes two dumps of one reply. */
function mayBeOneReply(first: PlacedDump | undefined, second: PlacedDump | undefined): boolean {
  if (!first?.isOpen.end || !second?.isOpen.start || second.start - first.end > NEAR) return false;
  if (second.dump.api !== null && second.dump.api !== first.dump.api) return false;
  const [earlier, later] = [membersOf(first.dump), membersOf(second.dump)];
  if (first.dump.kind === 'broken') return later !== null;
  if (!earlier?.length || !later?.length || first.dump.kind !== second.dump.kind) return false;
  return common(later, earlier).length === 0;
}

function doubted(dump: Dump, cause: string, advice: string): Dump {
  const { api, line, unknownFields } = dump;
  const trouble = new Trouble(`line ${line}: ${cause}`, advice);
  return { kind: 'broken', trouble, asItStands: dump, api, line, unknownFields };
}

function standsAlone({ before, after }: Around): boolean {
  const [above, below] = [filledLines(before), filledLines(after)];
  if (FENCE.test(above.at(-1) ?? '') && FENCE.test(below[0] ?? '')) return true;
  return [...above, ...below].every((line) => [FENCE, PROMPT, NOTICE].some((pattern) => pattern.test(line)));
}

/** `{}` or `[]` counts only if nothing else could have printed it. A call that is named before it says which reply it is. */
function judgeEmpty(dump: Dump & { kind: 'empty' }, around: Around, isOnlyReply: boolean, number: number): Dump {
  const call = dump.isArray ? undefined : [...around.before.matchAll(CALL)].at(-1);
  const evidenceValue = { name: 'allocatable' as const, value: { devices: [], cpuIds: [], memory: [] } };
  if (call && !call[1] && !isOnlyReply) return { ...dump, kind: 'evidence', evidenceValue };
  if (call || (isOnlyReply && standsAlone(around))) return dump;
  const cause = `nothing says that the ${dump.isArray ? '[]' : '{}'} here is the kubelet's list of pods`;
  return doubted(dump, cause, `Keep the reply alone in the file. If the node had no pods, read FILE@${number}.`);
}

/** The dumps that count. Each that may be a fragment becomes a broken one. */
export function withoutFragments(
  { text, unrelatedLine, placed: all }: Scan,
  counts: (each: PlacedDump) => boolean,
): Dump[] {
  const placed = all.filter(counts);
  const isOnlyReply = unrelatedLine === null && placed.every(({ dump }) => ['empty', 'evidence'].includes(dump.kind));
  return placed.map((each, index) => {
    const { dump, start, end } = each;
    const isPart = dump.kind === 'empty' || (dump.kind === 'lonePod' && each.format === 'json');
    const isOpen = { start: isPart || each.isOpen.start, end: isPart || each.isOpen.end };
    if (!(isOpen.start || isOpen.end) || !(isPart || dump.kind === 'lonePod' || membersOf(dump))) return dump;
    const [previous, next] = [placed[index - 1], placed[index + 1]];
    const around = {
      before: text.slice(Math.max(previous?.end ?? 0, start - NEAR), start),
      after: text.slice(end, Math.min(next?.start ?? text.length, end + NEAR)),
    };
    const advice = `Lines may have been folded, cut off or mixed with others: save it again. FILE@${index + 1} reads this part alone.`;
    if ((isOpen.start && followsFragment(each, around, text)) || (isOpen.end && precedesFragment(each, around)))
      return doubted(dump, 'this is only a part of a reply: another part stands beside it and cannot be read', advice);
    if (mayBeOneReply(previous, each) || mayBeOneReply(each, next))
      return doubted(dump, 'this may be only a part of a reply, with the dump beside it as another part', advice);
    return dump.kind === 'empty' && each.format !== 'log' ? judgeEmpty(dump, around, isOnlyReply, index + 1) : dump;
  });
}

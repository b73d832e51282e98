// A fragment must not pass for the node. A dump that does not mark its own bounds counts only if the text around it
// has no other part of the same reply, and `{}` or `[]` only if nothing else could have printed it.
import type { EvidenceValue } from '../../evidence/table.ts';
import { nameKey } from '../../model/identity.ts';
import { Trouble } from '../../model/trouble.ts';
import type { Dump } from './dump.ts';
import type { PlacedDump, Scan } from './scan.ts';

/** How far the text around a dump is looked at. */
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

function linesOf(text: string): string[] {
  return text.split('\n').flatMap((line) => line.trimEnd() || []);
}

function followsFragment({ format, start, end }: PlacedDump, { before }: Around, text: string): boolean {
  const lineStart = before.lastIndexOf('\n') + 1;
  const prefix = before.slice(lineStart).trim();
  if (INSIDE_OF_REPLY.test(before) || /\},?$/.test(prefix)) return true;
  const above = linesOf(before.slice(0, lineStart)).at(-1) ?? '';
  if (format === 'yaml') return LINE_OF_YAML.test(above);
  return LINE_THAT_CLOSES.test(above) && (prefix === '' || text.slice(start, end).includes('\n'));
}

function precedesFragment({ format }: PlacedDump, { after }: Around): boolean {
  if (INSIDE_OF_REPLY.test(after) || /^(?:,?\]|,\})/.test(after)) return true;
  if (format === 'yaml') return /^ {2,}(?:- |\w+: )\S+$/m.test(after);
  // klog closes a value of several lines with one such line. What encloses a device needs two.
  const [first = '', second = ''] = linesOf(after);
  return LINE_THAT_CLOSES.test(first) && LINE_THAT_CLOSES.test(second);
}

/** What two answers of one kubelet would have in common. */
function membersOf(dump: Dump): string[] | null {
  if (dump.kind === 'listReply') return dump.pods.map(nameKey);
  if (dump.kind !== 'evidence' || dump.evidenceValue.name !== 'allocatable') return null;
  return (dump.evidenceValue as EvidenceValue<'allocatable'>).value.devices.map(
    ({ resource, id }) => `${resource} ${id}`,
  );
}

/** A line that came between them, or a line that was folded, makes two dumps of one reply. */
function mayBeOneReply(first: PlacedDump | undefined, second: PlacedDump | undefined): boolean {
  if (!first?.isOpen.end || !second?.isOpen.start || second.start - first.end > NEAR) return false;
  if (second.dump.api !== null && second.dump.api !== first.dump.api) return false;
  const [earlier, later] = [membersOf(first.dump), membersOf(second.dump)];
  if (first.dump.kind === 'broken') return later !== null;
  if (!earlier?.length || !later?.length || first.dump.kind !== second.dump.kind) return false;
  const known = new Set(earlier);
  return !later.some((member) => known.has(member));
}

function doubted(dump: Dump, cause: string, advice: string): Dump {
  const { api, line, unknownFields } = dump;
  const trouble = new Trouble(`line ${line}: ${cause}`, advice);
  return { kind: 'broken', trouble, asItStands: dump, api, line, unknownFields };
}

function standsAlone({ before, after }: Around): boolean {
  const [above, below] = [linesOf(before), linesOf(after)];
  if (FENCE.test(above.at(-1) ?? '') && FENCE.test(below[0] ?? '')) return true;
  return [...above, ...below].every((line) => [FENCE, PROMPT, NOTICE].some((pattern) => pattern.test(line)));
}

/** The call that is named before `{}` says which reply it is. */
function judgeEmpty(dump: Dump & { kind: 'empty' }, around: Around, isOnlyReply: boolean, number: number): Dump {
  const call = dump.isArray ? undefined : [...around.before.matchAll(CALL)].at(-1);
  if (call && !call[1] && !isOnlyReply)
    return {
      ...dump,
      kind: 'evidence',
      evidenceValue: { name: 'allocatable', value: { devices: [], cpuIds: [], memory: [] } },
    };
  if (call || (isOnlyReply && standsAlone(around))) return dump;
  return doubted(
    dump,
    `nothing says that the ${dump.isArray ? '[]' : '{}'} here is the kubelet's list of pods`,
    `Keep the reply alone in the file. If the node had no pods, read FILE@${number}.`,
  );
}

function isReply({ dump }: PlacedDump): boolean {
  return dump.kind === 'lonePod' || dump.kind === 'empty' || membersOf(dump) !== null;
}

/** The dumps of `placed`, with a broken one in the place of each that may be a fragment. */
export function completeDocuments({ text, unrelatedLine }: Scan, placed: PlacedDump[]): Dump[] {
  const isOnlyReply = unrelatedLine === null && placed.every(({ dump }) => ['empty', 'evidence'].includes(dump.kind));
  return placed.map((each, index) => {
    const { dump, start, end } = each;
    const isPart = dump.kind === 'empty' || (dump.kind === 'lonePod' && each.format === 'json');
    const isOpen = { start: isPart || each.isOpen.start, end: isPart || each.isOpen.end };
    if (!(isOpen.start || isOpen.end) || !isReply(each)) return dump;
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

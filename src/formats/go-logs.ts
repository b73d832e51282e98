// A reply as Go programs print it: gogo's %v, protobuf text, JSON, and the YAML of a gomega failure.
import { withItem } from '../model/collections.ts';
import type { Api } from '../model/enums.ts';
import { MAX_NESTING } from '../model/limits.ts';
import { parseJsonText } from './json.ts';
import { endOfLine, findQuote, type Line, linesFrom, startOfLine, unescapeGo } from './text.ts';
import { checkEscapes, TextTrouble, TOO_DEEP, type Tree } from './tree.ts';
import { fieldNamed, type Messages, type MessageType, messageType } from './wire/messages.ts';
import { parseYaml } from './yaml.ts';

interface Cursor {
  text: string;
  at: number;
}

export interface Found {
  documents: unknown[];
  end: number;
  /** Set where the dump itself shows it. */
  api?: Api | null;
  /** Whether nothing marks where the reply begins, or where it ends. By default both are marked. */
  isOpen?: { start: boolean; end: boolean };
}

/** Consumes what a sticky pattern matches here. */
function take(cursor: Cursor, pattern: RegExp): RegExpExecArray | null {
  pattern.lastIndex = cursor.at;
  const match = pattern.exec(cursor.text);
  if (match) cursor.at = pattern.lastIndex;
  return match;
}

function unreadable(cursor: Cursor, expected: string): TextTrouble {
  return new TextTrouble(`the dump is cut short or damaged: expected ${expected}`, cursor.at);
}

function expect(cursor: Cursor, pattern: RegExp, expected: string): RegExpExecArray {
  const match = take(cursor, pattern);
  if (!match) throw unreadable(cursor, expected);
  return match;
}

function checkDepth(cursor: Cursor, depth: number): void {
  if (depth > MAX_NESTING) throw new TextTrouble(TOO_DEEP, cursor.at);
}

const LONGEST_PREFIX = 300;

/** Time stamps and severities differ from line to line, so only the prefix's shape is matched. */
function shapeOf(prefix: string): RegExp {
  const pattern = prefix.replaceAll(/[A-Za-z0-9]+|\s+|./g, (token) => {
    if (/^\s/.test(token)) return '\\s+';
    return /^[A-Za-z0-9]/.test(token) ? '[A-Za-z0-9]+' : `\\u{${token.charCodeAt(0).toString(16)}}`;
  });
  return new RegExp(`^${pattern}`, 'u');
}

interface Block {
  /** The column of the dump's first character, after the prefix. */
  indent: number;
  /** The lines after the first, without the prefix where they have it. */
  lines: Generator<Line>;
  strip(line: string): string;
}

/** For a dump of several lines that starts at `start`, behind whatever a CI system puts before each line. */
function blockAt(text: string, start: number): Block {
  const before = text.slice(startOfLine(text, start), start);
  const prefix = before.trimEnd();
  const shape = shapeOf(prefix.length > LONGEST_PREFIX ? '' : prefix);
  const strip = (line: string): string => line.replace(shape, '');
  function* lines(): Generator<Line> {
    for (const line of linesFrom(text, endOfLine(text, start) + 1)) yield { ...line, text: strip(line.text) };
  }
  return { indent: before.length - prefix.length, lines: lines(), strip };
}

/** `v1PodResources.`, `expected v1alpha pod resources`, `v1.PodResourcesLister/List`, `api="v1alpha1"`. */
const LABEL =
  /(?<![a-z0-9])v1(alpha1?)?(?=[ .]?(?:list ?|get)?pod ?resources|\W{0,4}$)|\b(?:api|version)[=:] ?"?v1(alpha1?)?\b(?!\.\d)/gi;

/** The API version named last in the text before a dump. */
export function apiInLabel(text: string): Api | null {
  if (!text.toLowerCase().includes('v1')) return null;
  const match = [...text.matchAll(LABEL)].at(-1);
  return match ? (match[1] || match[2] ? 'v1alpha1' : 'v1') : null;
}

const MESSAGE_FIELDS = ['Topology', 'PodResources'];

function readGogoMessage(cursor: Cursor, depth: number): Tree {
  checkDepth(cursor, depth);
  expect(cursor, /&[\w.]+\{/y, 'a message');
  const tree: Tree = Object.create(null);
  while (!take(cursor, /\}/y)) {
    const [, name = ''] = expect(cursor, /(\w+):/y, 'a field or "}"');
    tree[name] = MESSAGE_FIELDS.includes(name) && take(cursor, /nil/y) ? null : readGogoValue(cursor, depth);
    expect(cursor, /,/y, '","');
  }
  return tree;
}

function readGogoValue(cursor: Cursor, depth: number): unknown {
  if (cursor.text[cursor.at] === '&') return readGogoMessage(cursor, depth + 1);
  if (take(cursor, /\[\]\*?[\w.]+\{/y)) {
    const messages: Tree[] = [];
    while (!take(cursor, /\}/y)) {
      messages.push(readGogoMessage(cursor, depth + 1));
      expect(cursor, /,/y, '","');
    }
    return messages;
  }
  if (!take(cursor, /\[/y)) return expect(cursor, /[^,\n]*/y, 'a value')[0];
  const [, items = ''] = expect(cursor, /([^\]\n]*)\]/y, '"]"');
  return items === '' ? [] : items.split(' ');
}

function readGogoSlice(cursor: Cursor): Tree[] {
  expect(cursor, /\[/y, '"["');
  const messages: Tree[] = [];
  while (!take(cursor, / *\]/y)) {
    take(cursor, / */y);
    messages.push(readGogoMessage(cursor, 1));
  }
  return messages;
}

/** A reply, one pod or a slice of pods, before k8s.io/kubelet v0.34: `&PodResources{Name:p,Containers:[]*…{…},}`. */
export function readGogo(text: string, start: number): Found {
  const cursor = { text, at: start };
  const isSlice = text[start] === '[' && !text.startsWith('[]*', start);
  const value = isSlice ? readGogoSlice(cursor) : readGogoValue(cursor, 0);
  const dump = text.slice(start, cursor.at);
  // Every field is always printed, and only v1 has CpuIds.
  const api = dump.includes('&ContainerResources{') ? (dump.includes(',CpuIds:') ? 'v1' : 'v1alpha1') : null;
  // One pod may be out of a slice, and `[]` may be the start of one.
  const isOpen = { start: dump.startsWith('&Pod'), end: /^(&Pod|\[\]$)/.test(dump) };
  return { documents: [Array.isArray(value) ? { PodResources: value } : value], end: cursor.at, api, isOpen };
}

const MATCHER = /^\s*(?:not )?to\b/;

function gatherYaml(text: string, block: Block): { yaml: string; end: number } {
  const lines: string[] = [];
  for (const line of block.lines) {
    if (line.text.includes('Gomega truncated this representation'))
      throw new TextTrouble('gomega cut this dump short (format.MaxLength)', line.start);
    const indent = line.text.search(/\S/);
    if (indent < 0 || indent > block.indent) lines.push(line.text);
    else if (MATCHER.test(line.text) || line.end < text.length) return { yaml: lines.join('\n'), end: line.start };
  }
  throw new TextTrouble('the gomega dump is cut short: no line such as "to be empty" follows it', text.length);
}

/** The YAML under a header such as `<[]*v1.PodResources | len:2, cap:2>:`. */
export function readGomega(text: string, start: number): Found {
  const [lineStart, headerEnd, block] = [startOfLine(text, start), endOfLine(text, start), blockAt(text, start)];
  // The block under a matcher's line is what the test wanted, and not what the kubelet said.
  if (lineStart > 0 && MATCHER.test(block.strip(text.slice(startOfLine(text, lineStart - 1), lineStart))))
    return { documents: [], end: start + 1 };
  const header = text.slice(start, headerEnd);
  const api = apiInLabel(header.slice(0, header.indexOf('|')));
  const length = /^<[^>]*len:(\d+)/.exec(header)?.[1];
  if (length === '0') return { documents: [{ pod_resources: [] }], end: headerEnd, api };
  const { yaml, end } = gatherYaml(text, block);
  const [value] = parseYaml(`${header.replace(/^[^>]*>:?/, '')}\n${yaml}`, headerEnd);
  if (length !== undefined && !(Array.isArray(value) && value.length === Number(length)))
    throw new TextTrouble(`the gomega dump is cut short or damaged: its header announces ${length} pods`, start);
  return { documents: [value], end, api };
}

/** Go varies the space between fields, so any white space will do. */
const SPACE = /\s*/y;
const FIELD = /(\w+)(?::\s*|\s*(?=[{<]))/y;
const NEXT_FIELD = /\s*(?=\w+(?::\s?[{<"\d]|\s?[{<]))/y;

function readValue(cursor: Cursor, type: MessageType | undefined, depth: number): unknown {
  const opener = take(cursor, /[{<]/y)?.[0];
  if (opener) {
    checkDepth(cursor, depth);
    const closer = opener === '{' ? /\s*\}/y : /\s*>/y;
    const tree: Tree = Object.create(null);
    while (!take(cursor, closer)) readField(cursor, type, tree, depth + 1);
    return tree;
  }
  if (!take(cursor, /"/y)) return expect(cursor, /[\w.+-]+/y, 'a value')[0];
  const start = cursor.at;
  const end = findQuote(cursor.text, start);
  if (end < 0) throw unreadable(cursor, 'the end of a string');
  cursor.at = end + 1;
  const escaped = cursor.text.slice(start, end);
  checkEscapes(escaped, start);
  return unescapeGo(escaped);
}

function readField(cursor: Cursor, type: MessageType | undefined, tree: Tree, depth: number): void {
  take(cursor, SPACE);
  const [, name = ''] = expect(cursor, FIELD, 'a field or a closing bracket');
  const field = type && fieldNamed(type, name);
  const value = readValue(cursor, typeof field?.type === 'object' ? field.type : undefined, depth);
  if (field && !field.repeated && name in tree)
    throw new TextTrouble(`the dump is damaged: ${type.name} has two of ${name}`, cursor.at);
  tree[name] = field?.repeated ? withItem((tree[name] ?? []) as unknown[], value) : value;
}

/** A printed slice has no brackets around its pods: each begins at its `name`. */
function readSlice(cursor: Cursor): Tree {
  const pods: Tree[] = [];
  while (!take(cursor, /\s*\]/y)) {
    if (take(cursor, /\s*(?=name:)/y) || pods.length === 0) pods.push(Object.create(null));
    readField(cursor, messageType('PodResources'), pods.at(-1) as Tree, 1);
  }
  return { pod_resources: pods };
}

function rootType(text: string): keyof Messages {
  if (text.startsWith('pod_resources')) return 'ListPodResourcesResponse';
  return text.startsWith('name') ? 'PodResources' : 'AllocatableResourcesResponse';
}

function isStartOfField(type: MessageType, text: string): boolean {
  const word = /^(\w+):?$/.exec(text.trim())?.[1];
  return word !== undefined && [...type.bySpelling.keys()].some((name) => name.startsWith(word));
}

/** A whole message has no closing bracket either: it ends where no further field follows. */
function readRoot(cursor: Cursor): Tree {
  if (take(cursor, /\[/y)) return readSlice(cursor);
  const type = messageType(rootType(cursor.text));
  const tree: Tree = Object.create(null);
  do readField(cursor, type, tree, 1);
  while (take(cursor, NEXT_FIELD));
  const rest = cursor.text.slice(cursor.at);
  if (isStartOfField(type, rest) || /^\s*[}>]|^\S*\s*(pod_resources|containers):/.test(rest))
    throw unreadable(cursor, 'a field');
  return tree;
}

/** The lines of a dump that takes several, as one text. */
function gatherLines(text: string, start: number): { source: string; end: number } {
  let end = endOfLine(text, start);
  const lines = [text.slice(start, end)];
  const type = messageType(rootType(text.slice(start, end)));
  let depth = 1;
  for (const line of blockAt(text, start).lines) {
    const content = line.text.trim();
    if (content === '') continue;
    if (depth === 0 && !isStartOfField(type, /^\w+(?=\s*[:{<]|$)/.exec(content)?.[0] ?? '')) break;
    if (/^\w+:?\s*[{<]$/.test(content)) depth++;
    else if (/^[}>]$/.test(content)) depth--;
    else if (!/^\w+:?(\s|$)/.test(content)) break;
    lines.push(content);
    end = line.end;
  }
  return { source: lines.join('\n'), end };
}

/** Go's %v from k8s.io/kubelet v0.34, the same inside a klog string, and `grpcurl -format text`. */
export function readProtobufText(text: string, start: number): Found {
  const line = text.slice(start, endOfLine(text, start));
  let copy = { source: line, end: start + line.length };
  if (/^\w+:?\s*[{<]\s*$/.test(line)) copy = gatherLines(text, start);
  else if (line[line.indexOf('"') - 1] === '\\') {
    const closingQuote = findQuote(line, 0);
    if (closingQuote < 0) throw unreadable({ text, at: copy.end }, 'the end of the quoted dump');
    copy = { source: unescapeGo(line.slice(0, closingQuote)), end: start + closingQuote };
  }
  const cursor = { text: copy.source, at: 0 };
  const documents = [withErrorsAt(copy.end, () => readRoot(cursor))];
  // Another dump may follow on the same line.
  const end = copy.source === line ? start + cursor.at : copy.end;
  const isOpen = { start: text[start - 1] !== '"', end: text[end] !== '"' };
  return text[start] === '[' ? { documents, end } : { documents, end, isOpen };
}

/** For parsing a copy, whose offsets are not those of the log. */
function withErrorsAt(offset: number, parse: () => unknown): unknown {
  try {
    return parse();
  } catch (error) {
    throw error instanceof TextTrouble ? new TextTrouble(error.message, offset) : error;
  }
}

/** Indented JSON, with a log's prefix before each line. */
export function readPrefixedJson(text: string, start: number): Found {
  const block = blockAt(text, start);
  const lines = ['{'];
  for (const { text: line, end } of block.lines) {
    lines.push(line);
    const isLast = line.trim() !== '' && line.search(/\S/) <= block.indent;
    if (isLast) return { documents: [withErrorsAt(end, () => parseJsonText(lines.join('\n')))], end };
  }
  throw new TextTrouble('the JSON is cut short', text.length);
}

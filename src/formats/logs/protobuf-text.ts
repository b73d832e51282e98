// Protobuf text: Go's %v from k8s.io/kubelet v0.34, the same inside a klog string, and `grpcurl -format text`.
import { endOfLine, findQuote } from '../text.ts';
import { checkEscapes, TextTrouble, type Tree } from '../tree.ts';
import { fieldNamed, type MessageType } from '../wire/message-types.ts';
import { type Messages, messageType } from '../wire/schema.ts';
import { type Cursor, checkDepth, expect, type Parsed, take, unreadable } from './cursor.ts';
import { unescapeGo } from './go-string.ts';
import { blockAt } from './prefix.ts';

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
  if (field?.repeated) {
    tree[name] ??= [];
    (tree[name] as unknown[]).push(value);
  } else if (field && name in tree) {
    throw new TextTrouble(`the dump is damaged: ${type.name} has two of ${name}`, cursor.at);
  } else {
    tree[name] = value;
  }
}

/** A printed slice has no brackets around its pods: each begins at its `name`. */
function readSlice(cursor: Cursor): Tree {
  const pods: Tree[] = [];
  let pod: Tree = Object.create(null);
  while (!take(cursor, /\s*\]/y)) {
    if (take(cursor, /\s*(?=name:)/y) || pods.length === 0) {
      pod = Object.create(null);
      pods.push(pod);
    }
    readField(cursor, messageType('PodResources'), pod, 1);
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
  if (isStartOfField(type, rest) || /^\s*[}>]|^\S*\s*(pod_resources|containers):/.test(rest)) {
    throw unreadable(cursor, 'a field');
  }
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

/** Parses a copy of the dump, whose offsets are not the log's. */
function parseCopy(copy: Cursor, end: number): Parsed {
  try {
    return { value: readRoot(copy), end };
  } catch (error) {
    throw error instanceof TextTrouble ? new TextTrouble(error.message, end) : error;
  }
}

export function parseProtobufText(text: string, start: number): Parsed {
  const line = text.slice(start, endOfLine(text, start));
  if (/^\w+:?\s*[{<]\s*$/.test(line)) {
    const { source, end } = gatherLines(text, start);
    return parseCopy({ text: source, at: 0 }, end);
  }
  const isInsideString = line[line.indexOf('"') - 1] === '\\';
  if (!isInsideString) {
    // Another dump may follow on the same line.
    const copy = { text: line, at: 0 };
    return { ...parseCopy(copy, start + line.length), end: start + copy.at };
  }
  const closingQuote = findQuote(line, 0);
  if (closingQuote < 0) throw unreadable({ text, at: start + line.length }, 'the end of the quoted dump');
  return parseCopy({ text: unescapeGo(line.slice(0, closingQuote)), at: 0 }, start + closingQuote);
}

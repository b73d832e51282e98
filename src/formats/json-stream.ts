// JSON of any size, as kubectl prints it: one document after another, and a list a few items at a time.
// This only finds where each item ends. Parsers that go token by token take several times as long as JSON.parse.
import { Trouble } from '../model/trouble.ts';
import { endOfJson, parseJson } from './json.ts';
import type { Peeked } from './streams.ts';
import { decoderFor } from './text.ts';
import { TextTrouble } from './tree.ts';

/** etcd takes no object of more than 1.5 MiB. */
const LONGEST_OBJECT = 32 * 1024 * 1024;
/** Enough to see a list's opening, or a marker of a log, as a whole. */
const LOOKAHEAD = 4096;
const BATCH = 100;

const LIST_OPENING =
  /\[|\{(?:\s*"(?:kind|apiVersion)":\s*"[^"]*",|\s*"metadata":\s*\{[^{}]*\},)*\s*"items":\s*\[(?=\s*(?:\{|\]))/y;
const KUBERNETES_JSON =
  /^\s*(?:\[\s*)?\{\s*"(?:apiVersion":|items":|kind":\s*"\w+",\s*"(?:apiVersion|metadata|items)":)/;

/** `kubectl cluster-info dump` prints every container's log between its lists, and a log can have anything in it. */
export const LOG_START = /^==== START logs for container /m;
export const LOG_END = /==== END logs for container .*/;

/** The text that has arrived, and how far it has been read. */
interface Input {
  text: string;
  at: number;
  /** The characters before `text`. */
  passed: number;
  /** At least doubles what is left to read, so that trying again stays linear. False at the end of the stream. */
  more(): Promise<boolean>;
}

function inputOf({ head, chunks }: Peeked): Input {
  const decoder = decoderFor(head);
  const iterator = chunks[Symbol.asyncIterator]();
  const input: Input = { text: '', at: 0, passed: 0, more };
  async function more(): Promise<boolean> {
    const left = input.text.slice(input.at);
    if (left.length > LONGEST_OBJECT) throw new TextTrouble('one object is larger than the limit of 32 MiB', input.at);
    let added = '';
    while (added.length <= left.length) {
      const { done, value } = await iterator.next();
      if (done) break;
      added += decoder.decode(value, { stream: true });
    }
    if (added === '') return false;
    input.passed += input.at;
    [input.text, input.at] = [left + (added.includes('\r') ? added.replaceAll('\r', '') : added), 0];
    return true;
  }
  return input;
}

/** Moves to the next match, and gives it. */
async function skipTo(input: Input, pattern: RegExp): Promise<string | null> {
  for (;;) {
    pattern.lastIndex = input.at;
    const match = pattern.exec(input.text);
    if (match && match.index + LOOKAHEAD < input.text.length) {
      input.at = match.index;
      return match[0];
    }
    input.at = Math.max(input.at, input.text.length - 2 * LOOKAHEAD);
    if (await input.more()) continue;
    input.at = match?.index ?? input.text.length;
    return match?.[0] ?? null;
  }
}

/** In indented JSON a value ends at the first brace in its own column. Parsing it proves the guess. */
function indentedValue(input: Input): unknown {
  const { text, at } = input;
  const closing = text.startsWith('{\n', at) && /\n *$/.exec(text.slice(Math.max(0, at - 40), at))?.[0];
  const found = closing ? text.indexOf(`${closing}}`, at) : -1;
  if (!closing || found < 0) return undefined;
  try {
    const value: unknown = JSON.parse(text.slice(at, found + closing.length + 1));
    input.at = found + closing.length + 1;
    return value;
  } catch {
    return undefined;
  }
}

async function nextValue(input: Input): Promise<unknown> {
  for (;;) {
    const value = indentedValue(input);
    if (value !== undefined) return value;
    try {
      const start = input.at;
      const end = endOfJson(input.text, start);
      const parsed = parseJson(input.text, start, end);
      input.at = end;
      return parsed;
    } catch (error) {
      if (!(error instanceof TextTrouble && error.offset >= input.text.length && (await input.more()))) throw error;
    }
  }
}

/** Each batch is a list of its own. One with no item stands for a list that has none. */
async function* batchesOf(input: Input, opening: string, withListMeta: boolean): AsyncGenerator<unknown> {
  const kind = /"kind":\s*"(\w+)"/.exec(opening)?.[1];
  const nextMark = /[^\s,]/g;
  let items: unknown[] = [];
  let count = 0;
  input.at += opening.length;
  for (let mark = await skipTo(input, nextMark); mark !== ']'; mark = await skipTo(input, nextMark)) {
    if (mark !== '{') throw new TextTrouble(`the JSON is cut short${mark === null ? '' : ' or damaged'}`, input.at);
    items.push(await nextValue(input));
    if (++count % BATCH > 0) continue;
    yield { kind, items };
    items = [];
  }
  if (items.length > 0) yield { kind, items };
  // What is left of the list has to be whole too.
  [input.text, input.passed] = [opening + input.text.slice(input.at), input.passed + input.at - opening.length];
  input.at = 0;
  const rest = await nextValue(input);
  if ((count === 0 || withListMeta) && opening !== '[') yield rest;
}

export function isKubernetesJson(head: Buffer): boolean {
  return KUBERNETES_JSON.test(decoderFor(head).decode(head.subarray(0, LOOKAHEAD)));
}

/** Lines between the documents are passed over. `withListMeta` ends each list with one that has its metadata. */
export async function* documentsOf(peeked: Peeked, withListMeta = false): AsyncGenerator<unknown> {
  const input = inputOf(peeked);
  const start = new RegExp(`${LOG_START.source}|(?:\\{|\\[(?=\\s*\\{))(?<=(?:^|\\})[ \\t]*.)`, 'gm');
  try {
    for (let mark = await skipTo(input, start); mark !== null; mark = await skipTo(input, start)) {
      LIST_OPENING.lastIndex = input.at;
      const opening = LIST_OPENING.exec(input.text)?.[0];
      if (opening) yield* batchesOf(input, opening, withListMeta);
      else if (mark === '{') yield await nextValue(input);
      else if (!(await skipTo(input, new RegExp(LOG_END, 'g'))))
        throw new TextTrouble('the dump is cut short', input.at);
    }
  } catch (error) {
    if (!(error instanceof TextTrouble)) throw error;
    throw new Trouble(`character ${(input.passed + error.offset).toLocaleString('en')}: ${error.message}`);
  }
}

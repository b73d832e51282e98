// API objects of any size, as kubectl prints them in JSON or YAML: one document after another, and a list in batches.
// This only finds where each item ends. Parsers that go token by token take several times as long as JSON.parse.
import { Trouble } from '../model/trouble.ts';
import type { Peeked } from './bytes.ts';
import { endOfJson, JSON_START, parseJson, refuseFragment } from './json.ts';
import { decoderFor, toCleanText } from './text.ts';
import { TextTrouble } from './tree.ts';
import { endOfYaml, endsAbruptly, parseYaml, YAML_START } from './yaml.ts';

/** etcd takes no object of more than 1.5 MiB. */
const LONGEST_OBJECT = 32 * 1024 * 1024;
/** Enough to see a list's opening, or a marker of a log, as a whole. */
const LOOKAHEAD = 4096;
const BATCH = 100;

const LIST_OPENING =
  /\[(?=\s*\{)|\{(?:\s*"(?:kind|apiVersion)":\s*"[^"]*",|\s*"metadata":\s*\{[^{}]*\},)*\s*"items":\s*\[(?=\s*(?:\{|\]))/y;
const YAML_LIST_OPENING = /^(?:---.*\n)?(?:(?:kind|apiVersion|metadata):.*\n(?: .*\n)*)*items:\n(?=( *)- )/;
/** Prompts, notices and fences may come first. A snapshot has `kind` too, but `formatVersion` follows that. */
const API_OBJECTS =
  /^(?:(?:Warning:|(?!\w+:)[^\s{["]).*\n|\s){0,20}(?:(?:\[\s*)?\{\s*"|- )?(?:kind"?:\s*"?\w+(?:",\s*"|\n *))?(?:apiVersion|items|metadata)"?:/;

/** These stand in for a document where the text ends inside a container's log, or its YAML ends abruptly. */
export const CUT_IN_LOG = {};
export const ABRUPT_END = {};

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

/** Puts a list's opening in front of what is left of the list, which makes that a document. */
function reopen(input: Input, opening: string): void {
  [input.text, input.passed] = [opening + input.text.slice(input.at), input.passed + input.at - opening.length];
  input.at = 0;
}

/** Moves to the next match, and returns it. */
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

/** Each batch is a list of its own. The last has the list's other keys. */
async function* jsonBatches(input: Input, opening: string): AsyncGenerator<unknown> {
  const kind = /"kind":\s*"(\w+)"/.exec(opening)?.[1];
  const nextMark = /[^\s,]/g;
  let items: unknown[] = [];
  input.at += opening.length;
  for (let mark = await skipTo(input, nextMark); mark !== ']'; mark = await skipTo(input, nextMark)) {
    if (mark !== '{') throw new TextTrouble(`the JSON is cut short${mark === null ? '' : ' or damaged'}`, input.at);
    if (items.length === BATCH) {
      yield { kind, items };
      items = [];
    }
    items.push(await nextValue(input));
  }
  reopen(input, opening);
  yield { ...((await nextValue(input)) as object), items };
}

/** Cuts between two documents or two items, so that no more is parsed at once than has arrived. */
async function* yamlBatches(input: Input): AsyncGenerator<unknown> {
  for (let isLast = false; ; isLast = !(await input.more())) {
    let text = input.text.slice(input.at);
    const end = endOfYaml(text, 0);
    const isOver = isLast || end + LOOKAHEAD < text.length;
    const whole = isOver ? end : text.lastIndexOf('\n---', end - 4) + 1;
    yield* parseYaml(text.slice(0, whole), input.at);
    input.at += whole;
    if (isLast && end === text.length && endsAbruptly(text)) yield ABRUPT_END;
    if (isOver) return;
    text = text.slice(whole, end);
    const [opening, indent] = YAML_LIST_OPENING.exec(text) ?? [];
    const cut = text.lastIndexOf(`\n${indent}- `) + 1;
    if (!opening || cut <= opening.length) continue;
    yield* parseYaml(text.slice(0, cut) + (/^kind:/m.test(opening) ? '' : 'kind: List\n'), input.at);
    input.at += cut;
    reopen(input, opening);
  }
}

export function startsWithApiObjects(head: Buffer): boolean {
  return API_OBJECTS.test(toCleanText(head.subarray(0, LOOKAHEAD)));
}

/** Lines that begin no document are passed over. */
export async function* documentsOf(peeked: Peeked): AsyncGenerator<unknown> {
  const input = inputOf(peeked);
  const start = new RegExp([LOG_START, JSON_START, YAML_START].map(({ source }) => source).join('|'), 'gm');
  try {
    for (let mark = await skipTo(input, start); mark !== null; mark = await skipTo(input, start)) {
      if (LOG_START.test(mark)) {
        if (!(await skipTo(input, new RegExp(LOG_END, 'g')))) yield CUT_IN_LOG;
      } else if (mark === '{' || mark === '[') {
        LIST_OPENING.lastIndex = input.at;
        const opening = LIST_OPENING.exec(input.text)?.[0];
        if (opening) yield* jsonBatches(input, opening);
        else yield await nextValue(input);
        if (input.text.length - input.at < LOOKAHEAD) await input.more();
        refuseFragment(input.text, input.at);
      } else yield* yamlBatches(input);
    }
  } catch (error) {
    if (!(error instanceof TextTrouble)) throw error;
    throw new Trouble(`character ${(input.passed + error.offset).toLocaleString('en')}: ${error.message}`);
  }
}

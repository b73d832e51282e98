// Bytes to text, undoing what terminals, editors and Windows do to a file.
import { stripVTControlCharacters } from 'node:util';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';

/** PowerShell saves UTF-16. */
export function decoderFor(head: Buffer): InstanceType<typeof TextDecoder> {
  return new TextDecoder(getBOMEncoding(head) ?? 'utf-8');
}

export function withoutColours(text: string): string {
  return text.includes('\x1b') ? stripVTControlCharacters(text) : text;
}

/** Chats let a fence touch the text inside it. */
const TOUCHING_FENCE = /^```(?:(?:json|ya?ml) )?(?![\w-]* *$)|(?<=[^\s`])```(?= *$)/gm;

/** Pasted text is often indented as a whole. */
function dedent(text: string): string {
  const indent = /^\n*( +)\S/.exec(text.slice(0, 1000))?.[1];
  if (!indent || new RegExp(`^(?!${indent}) *\\S`, 'm').test(text)) return text;
  return text.replaceAll(new RegExp(`^${indent}`, 'gm'), '');
}

export function toCleanText(bytes: Buffer): string {
  let text = withoutColours(decoderFor(bytes).decode(bytes));
  if (text.includes('\ufeff')) text = text.replaceAll(/^\ufeff+|(?<=\})\ufeff/gm, '');
  // Among other line ends, a lone carriage return is a progress bar's, and an editor counts no line for it.
  if (text.includes('\r')) text = text.replaceAll(text.includes('\n') ? /\r{1,2}\n/g : /\r/g, '\n');
  if (text.includes('```')) text = text.replaceAll(TOUCHING_FENCE, '');
  // Web pages and chats turn spaces into no-break spaces.
  if (text.includes('\u00a0')) text = text.replaceAll(/(?<=^|[:,-])[ \u00a0]+/gm, (gap) => ' '.repeat(gap.length));
  return dedent(text);
}

export function startOfLine(text: string, at: number): number {
  return at === 0 ? 0 : text.lastIndexOf('\n', at - 1) + 1;
}

export function endOfLine(text: string, at: number): number {
  const end = text.indexOf('\n', at);
  return end < 0 ? text.length : end;
}

/** The next quote on this line that is not escaped, or -1. */
export function findQuote(text: string, from: number): number {
  for (let at = from; at < text.length && text[at] !== '\n'; at++) {
    if (text[at] === '"') return at;
    if (text[at] === '\\') at++;
  }
  return -1;
}

export interface Line {
  text: string;
  start: number;
  end: number;
}

export function* linesFrom(text: string, from: number): Generator<Line> {
  for (let start = from; start < text.length; ) {
    const end = endOfLine(text, start);
    yield { text: text.slice(start, end), start, end };
    start = end + 1;
  }
}

/** Line numbers for offsets. It counts on from the last offset, so a pass over a file stays linear. */
export function lineCounter(text: string): (offset: number) => number {
  let [line, start, end] = [1, 0, endOfLine(text, 0)];
  return (offset: number): number => {
    for (; offset < start; line--) [start, end] = [startOfLine(text, start - 1), start - 1];
    for (; offset > end && end < text.length - 1; line++) [start, end] = [end + 1, endOfLine(text, end + 1)];
    return line;
  };
}

const SIMPLE_ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
const ESCAPE = /\\(?:x([0-9a-fA-F]{2})|([0-7]{1,3})|u([0-9a-fA-F]{4})|U(00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|(.))/gu;

/** The inside of a Go or protobuf text string, without its escapes. It is built as bytes, since byte escapes spell UTF-8. */
export function unescapeGo(text: string): string {
  if (!text.includes('\\')) return text;
  const bytes = Buffer.allocUnsafe(Buffer.byteLength(text));
  let size = 0;
  let at = 0;
  for (const { 0: whole, 1: hex, 2: octal, 3: short, 4: long, 5: simple = '', index } of text.matchAll(ESCAPE)) {
    if (index > at) size += bytes.write(text.slice(at, index), size);
    at = index + whole.length;
    const codePoint = short ?? long;
    if (hex) bytes[size++] = Number.parseInt(hex, 16);
    else if (octal) bytes[size++] = Number.parseInt(octal, 8);
    else if (codePoint) size += bytes.write(String.fromCodePoint(Number.parseInt(codePoint, 16)), size);
    else size += bytes.write(SIMPLE_ESCAPES[simple] ?? simple, size);
  }
  return bytes.toString('utf8', 0, size) + text.slice(at);
}

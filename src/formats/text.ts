// Bytes to text, undoing what terminals, editors and Windows do to a file.
import { stripVTControlCharacters } from 'node:util';

/** PowerShell saves UTF-16, and a pipe can drop its byte-order mark. */
export function decoderFor([first, second, third, fourth]: Buffer): InstanceType<typeof TextDecoder> {
  const isLittleEndian = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0 && fourth === 0);
  const isBigEndian = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0 && third === 0);
  return new TextDecoder(isLittleEndian ? 'utf-16le' : isBigEndian ? 'utf-16be' : 'utf-8');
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
  if (text.includes('\r')) text = text.replaceAll(/\r{1,2}\n|\r/g, '\n');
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

/** Line numbers for offsets. It goes on from the last offset asked for, so a pass over a file stays linear. */
export function lineCounter(text: string): (offset: number) => number {
  let line = 1;
  let start = 0;
  let end = endOfLine(text, 0);
  return (offset: number): number => {
    for (; offset < start; line--) {
      end = start - 1;
      start = startOfLine(text, end);
    }
    for (; offset > end && end < text.length - 1; line++) {
      start = end + 1;
      end = endOfLine(text, start);
    }
    return line;
  };
}

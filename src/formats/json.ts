// JSON as people paste it: inside other text, with comments and trailing commas.
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { MAX_NESTING } from '../model/limits.ts';
import { endOfLine, findQuote } from './text.ts';
import { checkEscapes, TextTrouble, TOO_DEEP } from './tree.ts';

/** At the start of a line, or right after another document. Go prints a slice of structs as `[{A:1} {A:2}]`. */
export const JSON_START =
  /\{(?:(?<=^[ \t]*\{)|(?<=\}[ \t]*\{)(?=\s*["}]))|\[(?<=^[ \t]*\[)(?=\s*(?:[{[\]/#]|(?![\s\S])))/;

const CUT_SHORT = 'the JSON is cut short';

/** Space, punctuation, numbers, literals and simple strings. The bound keeps the engine's own stack small. */
const PLAIN_RUN = /(?:[ \t\r\n,:\d+\-.Eetrufalsn]+|"[^"\\\n]*"){0,1000}/y;

function closingQuote(text: string, start: number): number {
  const quote = findQuote(text, start + 1);
  // A checkpoint keeps JSON of any size inside a string, with every quote escaped.
  checkEscapes(text.slice(start, quote + 1), start, '"');
  if (quote >= 0) return quote;
  const end = endOfLine(text, start);
  throw new TextTrouble(end < text.length ? 'a JSON string is cut short or broken across lines' : CUT_SHORT, end);
}

function endOfComment(text: string, start: number): number {
  const isBlock = text.startsWith('/*', start);
  const end = isBlock ? text.indexOf('*/', start + 2) : text.indexOf('\n', start);
  if (end < 0) throw new TextTrouble(CUT_SHORT, text.length);
  return isBlock ? end + 1 : end;
}

function causeAt(character: string): string {
  if (/[“”„]/.test(character)) return 'the JSON has curly quotes, as an editor or a chat makes them';
  return `the JSON is cut short or damaged at "${character}"`;
}

/** Where the object or array at `start` ends, within the nesting limit. jsonc-parser's scanner takes 7 times as long. */
export function endOfJson(text: string, start: number): number {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    PLAIN_RUN.lastIndex = at;
    PLAIN_RUN.test(text);
    const isStuck = PLAIN_RUN.lastIndex === at;
    at = PLAIN_RUN.lastIndex;
    const character = text.charAt(at);
    if (character === '{' || character === '[') depth++;
    else if (character === '}' || character === ']') depth--;
    else if (character === '"') at = closingQuote(text, at);
    else if (character === '/' || character === '#') at = endOfComment(text, at);
    else if (isStuck) throw new TextTrouble(causeAt(character), at);
    else at--;
    if (depth === 0) return at + 1;
    if (depth > MAX_NESTING) throw new TextTrouble(TOO_DEEP, at);
  }
  throw new TextTrouble(CUT_SHORT, text.length);
}

/** jsonc-parser knows `//` comments but not `#`. Offsets stay as they are. */
function blankHashComments(json: string): string {
  return json.replaceAll(/"[^"\\\n]*(?:\\.[^"\\\n]*)*"|\/\/.*|\/\*[\s\S]*?\*\/|#.*/g, (token) =>
    token.startsWith('#') ? ' '.repeat(token.length) : token,
  );
}

/** A piece of a larger document must not pass for a whole one. What follows the piece gives it away. */
export function refuseFragment(text: string, end: number): void {
  if (/^\s*(?:[\]}]|,\s*[{["\]}])/.test(text.slice(end, end + 200)))
    throw new TextTrouble('the JSON is damaged, or its beginning is missing', end);
}

export function parseJson(text: string, start: number, end: number): unknown {
  const json = text.slice(start, end);
  try {
    return JSON.parse(json);
  } catch {
    checkEscapes(json, start);
    const errors: ParseError[] = [];
    const value: unknown = parse(blankHashComments(json), errors, { allowTrailingComma: true });
    if (!errors[0]) return value;
    const cause = printParseErrorCode(errors[0].error).replaceAll(/\B[A-Z]/g, ' $&');
    throw new TextTrouble(`invalid JSON: ${cause.toLowerCase()}`, start + errors[0].offset);
  }
}

/** For a text that is one object or array and nothing else. */
export function parseJsonText(text: string): unknown {
  endOfJson(text, 0);
  return parseJson(text, 0, text.length);
}

const MOST_UNSCANNED_LENGTH = 4 * 1024 * 1024;

function isDeeperThan(limit: number, value: object): boolean {
  if (limit === 0) return true;
  for (const part of Array.isArray(value) ? value : Object.values(value))
    if (typeof part === 'object' && part !== null && isDeeperThan(limit - 1, part)) return true;
  return false;
}

/** Most files are one small, clean document, and `endOfJson` takes as long as parsing it. Null for any other text. */
export function parseCleanJson(text: string): unknown {
  if (text.length > MOST_UNSCANNED_LENGTH || text.includes('\\')) return null;
  try {
    const value: unknown = JSON.parse(text);
    return isDeeperThan(MAX_NESTING + 1, [value]) ? null : value;
  } catch {
    return null;
  }
}

// JSON as people paste it: inside other text, with comments and trailing commas.
import { MAX_NESTING } from '../model/limits.ts';
import { TextTrouble, TOO_DEEP } from './tree.ts';

const QUOTE = 34;
const BACKSLASH = 92;
const NEWLINE = 10;
const CUT_SHORT = 'the JSON is cut short';

const OPEN = 1;
const CLOSE = 2;
const PLAIN = 3;
const COMMENT = 4;
const CHARACTER_KINDS = new Uint8Array(128);
for (const [kind, characters] of [
  [OPEN, '{['],
  [CLOSE, '}]'],
  [PLAIN, ' \t\n,:0123456789+-.Eetrufalsn'],
  [COMMENT, '/#'],
] as const) {
  for (const character of characters) CHARACTER_KINDS[character.charCodeAt(0)] = kind;
}

function closingQuote(text: string, start: number): number {
  for (let at = start + 1; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) return at;
    if (code === BACKSLASH) at++;
    else if (code === NEWLINE) throw new TextTrouble('a JSON string is cut short or broken across lines', at);
  }
  throw new TextTrouble(CUT_SHORT, text.length);
}

function endOfComment(text: string, start: number): number {
  const isBlock = text.startsWith('/*', start);
  const end = isBlock ? text.indexOf('*/', start + 2) : text.indexOf('\n', start);
  if (end < 0) throw new TextTrouble(CUT_SHORT, text.length);
  return isBlock ? end + 1 : end;
}

/** Where the object or array at `start` ends. This runs before any parser, and so enforces the nesting limit. */
export function endOfJson(text: string, start: number): number {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const kind = CHARACTER_KINDS[code];
    if (kind === PLAIN) continue;
    if (code === QUOTE) at = closingQuote(text, at);
    else if (kind === COMMENT) at = endOfComment(text, at);
    else if (kind === OPEN) depth++;
    else if (kind !== CLOSE) throw new TextTrouble(`the JSON is cut short or damaged at "${text.charAt(at)}"`, at);
    else if (--depth === 0) return at + 1;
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

export async function parseJson(text: string, start: number, end: number): Promise<unknown> {
  const json = text.slice(start, end);
  try {
    return JSON.parse(json);
  } catch {
    const { parse, printParseErrorCode } = await import('jsonc-parser');
    const errors: import('jsonc-parser').ParseError[] = [];
    const value: unknown = parse(blankHashComments(json), errors, { allowTrailingComma: true });
    if (!errors[0]) return value;
    const cause = printParseErrorCode(errors[0].error).replaceAll(/\B[A-Z]/g, ' $&');
    throw new TextTrouble(`invalid JSON: ${cause.toLowerCase()}`, start + errors[0].offset);
  }
}

/** For a text that is one object or array and nothing else. */
export async function parseJsonText(text: string): Promise<unknown> {
  endOfJson(text, 0);
  return parseJson(text, 0, text.length);
}

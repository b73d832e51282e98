const SIMPLE_ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
const BYTE_ESCAPE = /\\(?:x([0-9a-fA-F]{2})|([0-7]{1,3}))/g;
const ESCAPE = /((?:\\x[0-9a-fA-F]{2}|\\[0-7]{1,3})+)|\\(?:u([0-9a-fA-F]{4})|U(00(?:0.|10)[0-9a-fA-F]{4})|(.))/g;

/** A run of byte escapes spells UTF-8. */
function decodeBytes(run: string): string {
  const bytes = [...run.matchAll(BYTE_ESCAPE)].map(([, hex, octal = '']) =>
    hex ? Number.parseInt(hex, 16) : Number.parseInt(octal, 8),
  );
  return Buffer.from(bytes).toString();
}

/** The inside of a Go or protobuf text string, without its escapes. */
export function unescapeGo(text: string): string {
  if (!text.includes('\\')) return text;
  return text.replaceAll(ESCAPE, (_, bytes?: string, short?: string, long?: string, simple = '') => {
    const codePoint = short ?? long;
    if (codePoint) return String.fromCodePoint(Number.parseInt(codePoint, 16));
    return bytes ? decodeBytes(bytes) : (SIMPLE_ESCAPES[simple] ?? simple);
  });
}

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

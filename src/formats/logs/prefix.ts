import { endOfLine, type Line, linesFrom, startOfLine } from '../text.ts';

const LONGEST_PREFIX = 300;

/** Time stamps and severities differ from line to line, so only the prefix's shape is matched. */
function shapeOf(prefix: string): RegExp {
  const pattern = prefix.replaceAll(/[A-Za-z0-9]+|\s+|./g, (token) => {
    if (/^\s/.test(token)) return '\\s+';
    return /^[A-Za-z0-9]/.test(token) ? '[A-Za-z0-9]+' : `\\u{${token.charCodeAt(0).toString(16)}}`;
  });
  return new RegExp(`^${pattern}`, 'u');
}

export interface Block {
  /** The column of the dump's first character, after the prefix. */
  indent: number;
  /** The lines after the first, without the prefix where they have it. */
  lines: Generator<Line>;
  strip(line: string): string;
}

/** For a dump of several lines that starts at `start`, behind whatever a CI system puts before each line. */
export function blockAt(text: string, start: number): Block {
  const before = text.slice(startOfLine(text, start), start);
  const prefix = before.trimEnd();
  const shape = shapeOf(prefix.length > LONGEST_PREFIX ? '' : prefix);
  const strip = (line: string): string => line.replace(shape, '');
  function* lines(): Generator<Line> {
    for (const line of linesFrom(text, endOfLine(text, start) + 1)) yield { ...line, text: strip(line.text) };
  }
  return { indent: before.length - prefix.length, lines: lines(), strip };
}

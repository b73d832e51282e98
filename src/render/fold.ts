// A table that is wider than the terminal. Nothing is cut, so every name can still be copied.
import { sortedNumbers, sum } from '../model/collections.ts';
import type { Paint } from './terminal.ts';

const GAP = 2;

export interface Cell {
  text: string;
  paint: Paint;
}

/** The last column can be a list, which may break after a comma or before `+3 more`. */
function piecesOf(text: string): string[] {
  return text.split(/(?<=,)|(?= \+)/);
}

/** The widest column gives way first, and its longest cells then get a line of their own. */
function widthsFor(headers: string[], rows: Cell[][], room: number): number[] {
  const choices = headers.map((header, at) => {
    const texts = rows.map((row) => row[at]?.text ?? '');
    const lengths = (at === headers.length - 1 ? texts.flatMap(piecesOf) : texts).map(({ length }) => length);
    return sortedNumbers(lengths.map((length) => Math.max(length, header.length)));
  });
  const widthOf = (lengths: number[]): number => lengths.at(-1) ?? 0;
  while (sum(choices.map(widthOf)) + GAP * (headers.length - 1) > room) {
    const [widest] = choices.filter(({ length }) => length > 1).sort((a, b) => widthOf(b) - widthOf(a));
    if (!widest) break;
    widest.pop();
  }
  return choices.map(widthOf);
}

/** As `df` does: after a cell that is too long, the row goes on in the next line, each cell under its header. */
function linesOf(row: Cell[], starts: number[], room: number): string[] {
  const lines: string[] = [];
  let line = '';
  let end = 0;
  row.forEach(({ text, paint }, at) => {
    const start = starts[at] ?? 0;
    (at === row.length - 1 ? piecesOf(text) : [text]).forEach((piece, index) => {
      const ownPlace = Math.max(0, Math.min(start, room - piece.length));
      const isTaken = index > 0 ? end + piece.length > room : at > 0 && end + GAP > ownPlace;
      const place = index > 0 && !isTaken ? end : ownPlace;
      if (isTaken) {
        lines.push(line);
        [line, end] = ['', 0];
      }
      line += ' '.repeat(place - end) + paint(piece);
      end = place + piece.length;
    });
  });
  return [...lines, line];
}

/** `rows` includes the row of headers, if that is shown. */
export function foldedLines(headers: string[], rows: Cell[][], room: number): string[] {
  const widths = widthsFor(headers, rows, room);
  const starts = widths.map((_, at) => sum(widths.slice(0, at)) + GAP * at);
  return rows.flatMap((row) => linesOf(row, starts, room));
}

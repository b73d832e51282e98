// Tables like kubectl's: no borders, three spaces between columns.
import Table from 'cli-table3';
import { sortedNumbers, sum } from '../model/collections.ts';
import { formatCpuSet } from '../model/cpu-set.ts';
import { shortId } from '../model/device-id.ts';
import { someOf } from '../model/phrases.ts';
import { asLines, type Paint, printable, type Style } from './terminal.ts';

const GAP = '   ';
const BORDERS = ['top', 'bottom', 'left', 'right', 'mid'].flatMap((side) =>
  ['', '-mid', '-left', '-right'].map((part) => [side + part, '']),
);

/**
 * cli-table3 takes time quadratic in the number of rows, 10 s for 10,000. So longer tables are padded by counting
 * characters. That is wrong for double-width scripts, so tables with those have a higher limit.
 */
const MOST_MEASURED_ROWS = { ascii: 60, other: 300 };

export const NONE = '<none>';

export interface Column<Row> {
  header: string;
  cell(row: Row): string;
  /** Left out when false. */
  isShown?: boolean;
  paint?(row: Row): Paint;
}

interface Cell {
  text: string;
  paint: Paint;
}

interface Grid {
  headers: string[];
  /** With the header, if it is shown. */
  cells: Cell[][];
  widths: number[];
}

function measuredLines(rows: Cell[][]): string[] {
  const table = new Table({
    chars: { ...Object.fromEntries(BORDERS), middle: GAP },
    // Without the empty lists it adds colours of its own, even in a pipe.
    style: { head: [], border: [], compact: true, 'padding-left': 0, 'padding-right': 0 },
  });
  table.push(...rows.map((row) => row.map(({ text, paint }) => paint(text))));
  return table.toString().split('\n');
}

function countedLines(rows: Cell[][], widths: number[]): string[] {
  return rows.map((row) =>
    row
      .map(
        ({ text, paint }, at) => paint(text) + ' '.repeat(at === row.length - 1 ? 0 : (widths[at] ?? 0) - text.length),
      )
      .join(GAP),
  );
}

function gridOf<Row>(allColumns: Column<Row>[], rows: Row[], style: Style): Grid {
  const columns = allColumns.filter(({ isShown }) => isShown !== false);
  const headers = columns.map(({ header }) => header);
  const head = style.headers && rows.length > 0 ? [headers.map((text) => ({ text, paint: style.paint.strong }))] : [];
  const body = rows.map((row) =>
    columns.map(({ cell, paint }) => ({ text: printable(cell(row)) || '-', paint: paint?.(row) ?? String })),
  );
  const cells = [...head, ...body];
  const widths = headers.map((_, at) => cells.reduce((most, row) => Math.max(most, row[at]?.text.length ?? 0), 0));
  return { headers, cells, widths };
}

function isMeasured(rows: Cell[][]): boolean {
  if (rows.length > MOST_MEASURED_ROWS.other) return false;
  return rows.length <= MOST_MEASURED_ROWS.ascii || rows.some((row) => row.some(({ text }) => /[^ -~]/.test(text)));
}

function drawGrid({ cells, widths }: Grid): string {
  if (cells.length === 0) return '';
  const lines = isMeasured(cells) ? measuredLines(cells) : countedLines(cells, widths);
  return asLines(lines.map((line) => line.trimEnd()));
}

export function drawTable<Row>(columns: Column<Row>[], rows: Row[], style: Style): string {
  return drawGrid(gridOf(columns, rows, style));
}

/** If the rows do not fit the terminal, it draws `narrower()` instead, and folds those if they still do not fit. */
export function fittedTable<Row>(columns: Column<Row>[], rows: Row[], narrower: () => Row[], style: Style): string {
  const { width, wide } = style;
  if (width === null || wide) return drawTable(columns, rows, style);
  const fits = ({ widths }: Grid): boolean => sum(widths) + GAP.length * (widths.length - 1) <= width;
  const whole = gridOf(columns, rows, style);
  const grid = fits(whole) ? whole : gridOf(columns, narrower(), style);
  return fits(grid) ? drawGrid(grid) : asLines(foldedLines(grid, width));
}

/** Short forms of these IDs, unless two of them would become the same. */
export function idShortener(ids: string[]): (id: string) => string {
  return new Set(ids.map(shortId)).size === new Set(ids).size ? shortId : String;
}

const MOST_ID_CHARACTERS = 80;
const MOST_IDS = 8;

/** IDs for one cell, shortened with a count unless the style is wide. */
export function idCell(ids: string[], style: Style): string {
  if (style.wide) return ids.join(',');
  let shown = Math.min(ids.length, MOST_IDS);
  while (shown > 2 && ids.slice(0, shown).join(',').length > MOST_ID_CHARACTERS) shown--;
  return someOf(ids, shown, ',');
}

const FOLDED_GAP = 2;

/** The last column can be a list, which may break after a comma or before `+3 more`. */
function piecesOf(text: string): string[] {
  return text.split(/(?<=,)|(?= \+)/);
}

/** Narrows the widest column first. Its longest cells then get a line of their own. */
function widthsFor(headers: string[], rows: Cell[][], room: number): number[] {
  const choices = headers.map((header, at) => {
    const texts = rows.map((row) => row[at]?.text ?? '');
    const lengths = (at === headers.length - 1 ? texts.flatMap(piecesOf) : texts).map(({ length }) => length);
    return sortedNumbers(lengths.map((length) => Math.max(length, header.length)));
  });
  const widthOf = (lengths: number[]): number => lengths.at(-1) ?? 0;
  while (sum(choices.map(widthOf)) + FOLDED_GAP * (headers.length - 1) > room) {
    const [widest] = choices.filter(({ length }) => length > 1).sort((a, b) => widthOf(b) - widthOf(a));
    if (!widest) break;
    widest.pop();
  }
  return choices.map(widthOf);
}

/** As in `df`, a row continues on the next line after a cell that is too long, with each cell under its header. */
function linesOf(row: Cell[], starts: number[], room: number): string[] {
  const lines: string[] = [];
  let line = '';
  let end = 0;
  row.forEach(({ text, paint }, at) => {
    const start = starts[at] ?? 0;
    (at === row.length - 1 ? piecesOf(text) : [text]).forEach((piece, index) => {
      const ownPlace = Math.max(0, Math.min(start, room - piece.length));
      const isTaken = index > 0 ? end + piece.length > room : at > 0 && end + FOLDED_GAP > ownPlace;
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

/** Folds a table that is wider than the terminal. Nothing is cut, so names can be copied. */
function foldedLines({ headers, cells }: Grid, room: number): string[] {
  const widths = widthsFor(headers, cells, room);
  const starts = widths.map((_, at) => sum(widths.slice(0, at)) + FOLDED_GAP * at);
  return cells.flatMap((row) => linesOf(row, starts, room));
}

/** A bare 2 would read as two CPUs. */
export function cpuCell(ids: number[]): string {
  return ids.length === 1 ? `CPU ${ids[0]}` : formatCpuSet(ids);
}

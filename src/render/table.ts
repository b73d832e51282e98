// Tables like kubectl's: no borders, three spaces between columns.
import Table from 'cli-table3';
import { sum } from '../model/collections.ts';
import { shortId } from '../model/device-id.ts';
import { type Cell, foldedLines } from './fold.ts';
import { asLines, type Paint, printable, type Style } from './terminal.ts';

const GAP = '   ';
const BORDERS = ['top', 'bottom', 'left', 'right', 'mid'].flatMap((side) =>
  ['', '-mid', '-left', '-right'].map((part) => [side + part, '']),
);

/**
 * cli-table3 draws what fits on a screen. It takes time quadratic in the rows, 10 s for 10,000, so longer tables are
 * padded by counting characters. That is wrong for double-width scripts, which keep cli-table3 for longer.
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

interface Grid {
  headers: string[];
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

/** In a terminal that is too narrow for the rows, it draws the narrower ones, and folds those if it has to. */
export function fittedTable<Row>(columns: Column<Row>[], rows: Row[], narrower: () => Row[], style: Style): string {
  const { width, wide } = style;
  if (width === null || wide) return drawTable(columns, rows, style);
  const fits = ({ widths }: Grid): boolean => sum(widths) + GAP.length * (widths.length - 1) <= width;
  const whole = gridOf(columns, rows, style);
  const grid = fits(whole) ? whole : gridOf(columns, narrower(), style);
  return fits(grid) ? drawGrid(grid) : asLines(foldedLines(grid.headers, grid.cells, width));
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
  return ids.slice(0, shown).join(',') + (shown < ids.length ? ` +${ids.length - shown} more` : '');
}

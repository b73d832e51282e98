// Tables like kubectl's: no borders, three spaces between columns.
import Table from 'cli-table3';
import { asLines, type Paint, printable, type Style } from './terminal.ts';

const GAP = '   ';
const BORDERS = ['top', 'bottom', 'left', 'right', 'mid'].flatMap((side) =>
  ['', '-mid', '-left', '-right'].map((part) => [side + part, '']),
);

/**
 * cli-table3 knows the width of every script, but takes time quadratic in the rows: 10 s for 10,000.
 * Tables longer than this are padded by counting characters instead.
 */
const MOST_MEASURED_ROWS = 300;

export const NONE = '<none>';

export interface Column<Row> {
  header: string;
  cell(row: Row): string;
  /** Left out when false. */
  isShown?: boolean;
  paint?(row: Row): Paint;
}

function measuredLines(cells: string[][]): string[] {
  const table = new Table({
    chars: { ...Object.fromEntries(BORDERS), middle: GAP },
    // Without the empty lists it adds colours of its own, even in a pipe.
    style: { head: [], border: [], 'padding-left': 0, 'padding-right': 0 },
  });
  table.push(...cells);
  return table.toString().split('\n');
}

function countedLines(cells: string[][], plain: string[][]): string[] {
  const widths = (plain[0] ?? []).map((_, at) => plain.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), 0));
  return cells.map((row, line) =>
    row
      .map((cell, at) =>
        at === row.length - 1 ? cell : cell + ' '.repeat((widths[at] ?? 0) - (plain[line]?.[at]?.length ?? 0)),
      )
      .join(GAP),
  );
}

export function drawTable<Row>(allColumns: Column<Row>[], rows: Row[], style: Style): string {
  if (rows.length === 0) return '';
  const columns = allColumns.filter(({ isShown }) => isShown !== false);
  const body = rows.map((row) => columns.map(({ cell }) => printable(cell(row)) || '-'));
  const painted = body.map((texts, line) =>
    texts.map((text, at) => columns[at]?.paint?.(rows[line] as Row)(text) ?? text),
  );
  const head = style.headers ? [columns.map(({ header }) => header)] : [];
  const cells = [...head.map((texts) => texts.map((text) => style.paint.strong(text))), ...painted];
  const lines = rows.length > MOST_MEASURED_ROWS ? countedLines(cells, [...head, ...body]) : measuredLines(cells);
  return asLines(lines.map((line) => line.trimEnd()));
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

import { expect, it } from 'vitest';
import { drawTable } from '../../src/render/table.ts';
import { NO_COLOURS } from '../../src/render/terminal.ts';

const columns = [
  { header: 'NAME', cell: (name: string) => name },
  { header: 'END', cell: () => 'x' },
];

it.each([
  ['ab', 2, 'ab      x'],
  ['ab', 100, 'ab      x'],
  ['ab', 400, 'ab      x'],
  ['日本', 2, '日本    x'],
  ['日本', 100, '日本    x'],
])('lines up %s in a table of %i rows', (name, count, line) => {
  const style = { paint: NO_COLOURS, width: null, wide: false, headers: true };
  const lines = drawTable(columns, [name, ...Array(count - 1).fill('abcde')], style).split('\n');
  expect(lines.slice(0, 3)).toEqual(['NAME    END', line, 'abcde   x']);
});

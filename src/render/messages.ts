// What goes to stderr.
import type { Trouble } from '../model/trouble.ts';
import { asLines, printable, wrap } from './terminal.ts';

/** Lines that are indented already are paths or commands, which must not be broken. */
function lineOf(line: string, width: number | null, indent: string): string {
  return line.startsWith(' ') ? indent + printable(line) : wrap(line, width, indent);
}

export function troubleText({ message, advice }: Trouble, width: number | null): string {
  const head = wrap(`podres: ${message}`, width === null ? null : width - 2).replaceAll('\n', '\n  ');
  return asLines([head, ...(advice?.split('\n') ?? []).map((line) => lineOf(line, width, '  '))]);
}

export function progressBar({
  done,
  failed,
  total,
  unit = 'nodes',
}: Record<'done' | 'failed' | 'total', number> & { unit?: string }): string {
  const width = 30;
  const filled = Math.round((done / total) * width);
  return `[${'#'.repeat(filled)}${'.'.repeat(width - filled)}] ${done}/${total} ${unit}${failed > 0 ? `, ${failed} failed` : ''}`;
}

// Text for a terminal: colours, escaping, wrapping, errors and the progress bar.

import { Chalk } from 'chalk';
import type { Change } from '../model/schema/report.ts';
import type { Trouble } from '../model/trouble.ts';

export type Paint = (text: string) => string;
type Palette = Record<'fault' | 'warning' | 'note' | 'good' | 'strong' | 'faint' | Change['change'], Paint>;

export interface Style {
  paint: Palette;
  /** Null in a pipe, where sentences stay on one line for grep. */
  width: number | null;
  wide: boolean;
  headers: boolean;
}

export const NO_COLOURS: Palette = {
  fault: String,
  warning: String,
  note: String,
  good: String,
  strong: String,
  faint: String,
  added: String,
  removed: String,
  changed: String,
};

export function colours(): Palette {
  // chalk's own detection ignores NO_COLOR, so the level is set here.
  const chalk = new Chalk({ level: 1 });
  return {
    fault: chalk.red.bold,
    warning: chalk.yellow,
    note: chalk.cyan,
    good: chalk.green,
    strong: chalk.bold,
    faint: chalk.dim,
    added: chalk.green,
    removed: chalk.red,
    changed: chalk.cyan,
  };
}

/** Control characters, and the marks that reorder text on the screen. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Every name, ID and message passes through here on its way to a terminal. */
export function printable(text: string): string {
  return text.replaceAll(UNSAFE, unicodeEscape);
}

/** Breaks at spaces only, so that an ID or a path can still be copied. */
export function wrap(text: string, width: number | null, indent = ''): string {
  if (width === null) return indent + printable(text);
  const lines: string[] = [];
  let line = '';
  for (const word of printable(text).split(' ')) {
    if (line !== '' && indent.length + line.length + 1 + word.length > width) {
      lines.push(line);
      line = word;
    } else {
      line = line === '' ? word : `${line} ${word}`;
    }
  }
  return indent + [...lines, line].join(`\n${indent}`);
}

export function asLines(lines: string[]): string {
  return lines.length > 0 ? `${lines.join('\n')}\n` : '';
}

export function troubleText({ message, advice }: Trouble, width: number | null): string {
  const head = wrap(`podres: ${message}`, width === null ? null : width - 2).replaceAll('\n', '\n  ');
  // Lines that are indented already are paths or commands, which must not be broken.
  const lines = advice?.split('\n').map((line) => wrap(line, line.startsWith(' ') ? null : width, '  ')) ?? [];
  return asLines([head, ...lines]);
}

export function progressBar(progress: { done: number; failed: number; total: number; unit?: string }): string {
  const { done, failed, total, unit = 'nodes' } = progress;
  const width = 30;
  const filled = Math.round((done / total) * width);
  return `[${'#'.repeat(filled)}${'.'.repeat(width - filled)}] ${done}/${total} ${unit}${failed > 0 ? `, ${failed} failed` : ''}`;
}

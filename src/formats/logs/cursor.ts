import { MAX_NESTING } from '../../model/limits.ts';
import { TextTrouble, TOO_DEEP } from '../tree.ts';

export interface Cursor {
  text: string;
  at: number;
}

/** A dump's tree, and where it ends in the log. */
export interface Parsed {
  value: unknown;
  end: number;
}

/** Consumes what a sticky pattern matches here. */
export function take(cursor: Cursor, pattern: RegExp): RegExpExecArray | null {
  pattern.lastIndex = cursor.at;
  const match = pattern.exec(cursor.text);
  if (match) cursor.at = pattern.lastIndex;
  return match;
}

export function unreadable(cursor: Cursor, expected: string): TextTrouble {
  return new TextTrouble(`the dump is cut short or damaged: expected ${expected}`, cursor.at);
}

export function expect(cursor: Cursor, pattern: RegExp, expected: string): RegExpExecArray {
  const match = take(cursor, pattern);
  if (match) return match;
  throw unreadable(cursor, expected);
}

export function checkDepth(cursor: Cursor, depth: number): void {
  if (depth > MAX_NESTING) throw new TextTrouble(TOO_DEEP, cursor.at);
}

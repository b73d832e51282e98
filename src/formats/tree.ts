// What the JSON, YAML and text parsers return, before it has a meaning.
import { distance } from 'fastest-levenshtein';
import { MAX_NESTING } from '../model/limits.ts';
import { Trouble } from '../model/trouble.ts';

export type Tree = Record<string, unknown>;

export function isTree(value: unknown): value is Tree {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Errors name a value's type and never the value: it could be a secret. */
function typeName(value: unknown): string {
  if (value === null || value === undefined) return 'nothing';
  if (Array.isArray(value)) return 'a list';
  return typeof value === 'object' ? 'an object' : `a ${typeof value}`;
}

/** As jq spells it: `.pods[0].name`. */
export function placeOf(path: unknown[]): string {
  return path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`)).join('') || 'the document';
}

export function wrongTypeAt(path: unknown[], expected: string, value: unknown): string {
  return `${placeOf(path)}: expected ${expected}, found ${typeName(value)}`;
}

export const TOO_DEEP = `the nesting is deeper than the limit of ${MAX_NESTING}`;

/** Trouble at an offset of the text being read. The caller turns that into a line. */
export class TextTrouble extends Trouble {
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

const MOST_ESCAPES = 1_000_000;

/** Each escape costs tens of bytes, in a parser or on its way to a terminal. Escapes of `uncounted` are free. */
export function checkEscapes(text: string, offset: number, uncounted?: string): void {
  let count = 0;
  for (let at = text.indexOf('\\'); at >= 0; at = text.indexOf('\\', at + 2)) {
    if (text[at + 1] !== uncounted && ++count > MOST_ESCAPES)
      throw new TextTrouble('it has more than the limit of 1,000,000 escapes', offset + at);
  }
}

function mayMean(written: unknown, kind: string): boolean {
  return written === undefined || distance(String(written).toLowerCase(), kind.toLowerCase()) <= 2;
}

/**
 * The API objects of one kind, which may stand alone, in a typed list, in a `List` of mixed kinds, or in jq's bare array.
 * Null unless the document has some, or is a typed list of them.
 */
export function objectsOf(kind: string, document: unknown, looksLike?: (object: Tree) => boolean): unknown[] | null {
  // A `kind` that is missing or misspelt leaves the object's shape to decide.
  const isOfKind = (item: unknown): boolean =>
    isTree(item) && (item.kind === kind || (looksLike?.(item) === true && mayMean(item.kind, kind)));
  if (isOfKind(document)) return [document];
  const items = isTree(document) ? document.items : document;
  // The items of a typed list have no `kind` of their own.
  if (isTree(document) && document.kind === `${kind}List`)
    return items === null || items === undefined ? [] : [items].flat();
  const isOtherList = isTree(document) && document.kind !== undefined && document.kind !== 'List';
  if (isOtherList || !Array.isArray(items) || !items.some(isOfKind)) return null;
  // What has no kind stays, so that a damaged item is an error and is not passed over.
  return items.filter((item) => !isTree(item) || item.kind === undefined || isOfKind(item));
}

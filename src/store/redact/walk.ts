// Changing every text of a document, by its schema.
import type { Tree } from '../../formats/tree.ts';
import { compareText } from '../../model/collections.ts';
import type { TextKind } from './fields.ts';

/** The parts of a valibot schema that lead to its fields. */
export interface Schema {
  type: string;
  wrapped?: Schema;
  item?: Schema;
  value?: Schema;
  entries?: Record<string, Schema>;
  options?: readonly unknown[];
  key?: unknown;
  literal?: unknown;
}

export type Change = (kind: TextKind, text: string) => string;

const CLOSED_TYPES = ['picklist', 'literal'];

function entriesOf({ entries, options = [], key }: Schema, value: Tree): Record<string, Schema> {
  return (
    entries ??
    (options as Schema[]).find((option) => option.entries?.[String(key)]?.literal === value[String(key)])?.entries ??
    {}
  );
}

function isSorted(items: unknown[]): boolean {
  return items.every(
    (item, index) => typeof item === 'string' && (index === 0 || (items[index - 1] as string) <= item),
  );
}

/** The old order would tell something of the old names. */
function sortedAgain(changed: unknown[], items: unknown[], fields: unknown): unknown[] {
  if (isSorted(items)) return changed.sort();
  const { sortedBy: keys } = (fields ?? {}) as { sortedBy?: string[] };
  if (!keys) return changed;
  return (changed as Record<string, string | null>[]).sort((a, b) =>
    keys.reduce((order, key) => order || compareText(a[key] ?? null, b[key] ?? null), 0),
  );
}

/** A text that `fields` lacks is taken for a name, and a key that the schema lacks is left out. */
export function mapTexts(value: unknown, schema: Schema, fields: unknown, change: Change): unknown {
  if (schema.wrapped) return mapTexts(value, schema.wrapped, fields, change);
  const kind = typeof fields === 'string' ? (fields as TextKind) : 'name';
  if (typeof value === 'string') return CLOSED_TYPES.includes(schema.type) ? value : change(kind, value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    const changed = value.map((item) => mapTexts(item, schema.item ?? schema, fields, change));
    return schema.item && CLOSED_TYPES.includes(schema.item.type) ? changed : sortedAgain(changed, value, fields);
  }
  const entries = entriesOf(schema, value as Tree);
  const mapped: Tree = {};
  for (const [key, each] of Object.entries(value)) {
    const entry = entries[key];
    if (schema.value) mapped[change(kind, key)] = mapTexts(each, schema.value, undefined, change);
    else if (entry) mapped[key] = mapTexts(each, entry, (fields as Tree | undefined)?.[key], change);
  }
  return mapped;
}

import { isTree } from '../../formats/tree.ts';

/** The document with its top-level keys spelt as the schema has them. Go matches keys in any case. */
export function withKeysOf({ entries }: { entries: object }, document: unknown): unknown {
  if (!isTree(document)) return document;
  const spellings = new Map(Object.keys(entries).map((key) => [key.toLowerCase(), key]));
  return Object.fromEntries(
    Object.entries(document).map(([key, value]) => [spellings.get(key.toLowerCase()) ?? key, value]),
  );
}

// kubectl and the API server give objects alone, in a typed list, or in a `List` of mixed kinds. jq gives a bare array.
import { isTree, type Tree } from './tree.ts';

/** Null unless the document has objects of this kind, or is a typed list of them. */
export function objectsOf(kind: string, document: unknown, looksLike?: (object: Tree) => boolean): unknown[] | null {
  const isOfKind = (item: unknown): boolean =>
    isTree(item) && (item.kind === undefined ? (looksLike?.(item) ?? false) : item.kind === kind);
  if (isOfKind(document)) return [document];
  const items = isTree(document) ? document.items : document;
  // The items of a typed list have no `kind` of their own.
  if (isTree(document) && document.kind === `${kind}List`)
    return items === null || items === undefined ? [] : [items].flat();
  const isOtherList = isTree(document) && document.kind !== undefined && document.kind !== 'List';
  if (isOtherList || !Array.isArray(items) || !items.some(isOfKind)) return null;
  // What has no kind stays, so that a damaged item is an error and is not passed over.
  return items.filter((item) => !isTree(item) || item.kind === undefined || item.kind === kind);
}

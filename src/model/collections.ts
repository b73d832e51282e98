// Small helpers for lists, maps and caching.

/** Code-unit order, the same in every locale. Null comes last. */
export function compareText(a: string | null, b: string | null): number {
  if (a === b) return 0;
  if (a === null || b === null) return a === null ? 1 : -1;
  return a < b ? -1 : 1;
}

export function unique<T>(items: Iterable<T>): T[] {
  return [...new Set(items)];
}

/** Most lists are in order already, and are then not copied. */
function isAscending(items: number[] | string[]): boolean {
  return items.length < 2 || items.every((item, at) => at === 0 || (items[at - 1] as typeof item) < item);
}

export function sortedNumbers(numbers: number[]): number[] {
  return isAscending(numbers) ? numbers : unique(numbers).sort((a, b) => a - b);
}

export function sortedText<T extends string>(texts: T[]): T[] {
  return isAscending(texts) ? texts : unique(texts).sort();
}

/** `flatMap` for code that runs on every pod of every node. Node's own is several times slower than this loop. */
export function flatMapped<T, U>(items: T[], itemsOf: (item: T) => U[]): U[] {
  const all: U[] = [];
  for (const item of items) for (const each of itemsOf(item)) all.push(each);
  return all;
}

export type Group<T> = [T, ...T[]];

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, Group<T>> {
  const groups = new Map<K, Group<T>>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function groupsOf<T>(items: T[], keyOf: (item: T) => unknown): Group<T>[] {
  // Most containers hold nothing or one thing, and a Map for each shows in the profile.
  if (items.length < 2) return items.length === 0 ? [] : [[items[0] as T]];
  return [...groupBy(items, keyOf).values()];
}

export function indexBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T> {
  const index = new Map<K, T>();
  for (const item of items) index.set(keyOf(item), item);
  return index;
}

/** For many lookups: joining two parts into one key takes longer than a second lookup. */
export function indexByPair<T>(
  items: T[],
  outerOf: (item: T) => string,
  innerOf: (item: T) => string,
): Map<string, Map<string, T>> {
  const index = new Map<string, Map<string, T>>();
  for (const item of items) {
    const inner = index.get(outerOf(item));
    if (inner) inner.set(innerOf(item), item);
    else index.set(outerOf(item), new Map<string, T>().set(innerOf(item), item));
  }
  return index;
}

export function areEqual<T>(a: T[], b: T[], isSame: (a: T, b: T) => boolean = Object.is): boolean {
  return a.length === b.length && a.every((item, index) => isSame(item, b[index] as T));
}

export function without<T>(items: T[], removed: Iterable<T>): T[] {
  const set = new Set(removed);
  return items.filter((item) => !set.has(item));
}

export function common<T>(items: readonly T[], others: Iterable<unknown>): T[] {
  const set = new Set(others);
  return items.filter((item) => set.has(item));
}

export function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

export function keyOf(...parts: (string | number | null)[]): string {
  return parts.join('\0');
}

/** Computes the value on first use. */
export function once<T extends object>(make: () => T): () => T {
  let made: T | undefined;
  return (): T => {
    made ??= make();
    return made;
  };
}

export function oncePer<K, T>(make: (key: K) => T): (key: K) => T {
  const made = new Map<K, T>();
  return (key: K): T => (made.has(key) ? made : made.set(key, make(key))).get(key) as T;
}

/**
 * A shared empty list, to be grown with `withItem`. A separate list for each cell would fill most of a large table.
 * Only the tests freeze it, because V8 is slower on every loop that has seen a frozen list.
 */
export const NO_ITEMS: never[] = [];

export function withItem<T>(items: T[], item: T): T[] {
  if (items.length === 0) return [item];
  items.push(item);
  return items;
}

/** Like `oncePer`, but a value is kept only as long as its key. */
export function oncePerObject<K extends object, T>(make: (key: K) => T): (key: K) => T {
  const made = new WeakMap<K, T>();
  return (key: K): T => (made.has(key) ? made : made.set(key, make(key))).get(key) as T;
}

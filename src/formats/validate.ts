import * as v from 'valibot';
import { parseQuantity } from '../model/quantity.ts';
import { text } from '../model/schema/fields.ts';
import { Trouble } from '../model/trouble.ts';
import { isTree, objectsOf, placeOf, type Tree, wrongTypeAt } from './tree.ts';

/** In another program's document, which may also leave the key out. */
export const textOrNull = v.nullish(text, null);
export const quantity = v.pipe(
  v.union([text, v.number()]),
  v.transform((amount) => parseQuantity(String(amount))),
  v.number('expected a quantity'),
);

/** valibot's `record` takes a list for an object, and skips keys such as `constructor`, which a container may be named. */
export function mapOf<Value extends v.GenericSchema>(
  value: Value,
): v.GenericSchema<unknown, Record<string, v.InferOutput<Value>>> {
  return v.pipe(
    v.unknown(),
    v.transform((input) => (isTree(input) ? new Map(Object.entries(input)) : input)),
    v.map(v.string(), value),
    v.transform((entries) => Object.fromEntries(entries)),
  );
}

function describeIssue(issue: v.BaseIssue<unknown>): string {
  const path = (issue.path ?? []).map(({ key }) => key);
  if (issue.kind !== 'schema') return `${placeOf(path)}: ${issue.message}`;
  if (issue.input === undefined) return `${placeOf(path)} is missing`;
  return wrongTypeAt(path, `${issue.expected?.toLowerCase().replace(/\bmap\b/, 'object')}`, issue.input);
}

export function validated<Output>(what: string, schema: v.GenericSchema<unknown, Output>, value: unknown): Output {
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output;
  throw new Trouble(`not a whole ${what}: ${describeIssue(result.issues[0])}`);
}

/** A list in another program's document, which may leave it out. */
export function listOf<Item extends v.GenericSchema>(
  item: Item,
): v.NullishSchema<v.ArraySchema<Item, undefined>, never[]> {
  return v.nullish(v.array(item), []);
}

type OptionalEntries = Record<string, v.GenericSchema & { type: 'nullish' | 'optional' }>;

/** An object in another program's document. If it is left out, each of its keys has its default. */
export function optionalObject<Entries extends OptionalEntries>(
  entries: Entries,
): v.NullishSchema<v.GenericSchema<object, v.InferOutput<v.ObjectSchema<Entries, undefined>>>, object> {
  return v.nullish(v.object(entries) as v.GenericSchema<object, v.InferOutput<v.ObjectSchema<Entries, undefined>>>, {});
}

/** Recognises and parses the API objects of one kind. `looksLike` is for the objects that do not name their kind. */
export function objectReader<Parsed, Kept>(
  kind: string,
  schema: v.GenericSchema<unknown, Parsed>,
  keep: (object: Parsed) => Kept | Kept[],
  looksLike?: (object: Tree) => boolean,
): { recognise(document: unknown): boolean; parse(document: unknown): Kept[] } {
  const list = v.object({ items: v.array(schema) });
  return {
    recognise: (document: unknown) => objectsOf(kind, document, looksLike) !== null,
    parse: (document: unknown) =>
      validated(`list of ${kind}s`, list, { items: objectsOf(kind, document, looksLike) ?? [] }).items.flatMap(keep),
  };
}

import * as v from 'valibot';
import { parseQuantity } from '../model/quantity.ts';
import { text } from '../model/schema/fields.ts';
import { Trouble } from '../model/trouble.ts';
import { isTree, placeOf, wrongTypeAt } from './tree.ts';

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

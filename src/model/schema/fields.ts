// The basic field types that the schemas share.
import * as v from 'valibot';
import { MAX_CPU_OR_NUMA_ID } from '../limits.ts';

export const text = v.string();

export const maybeText = v.nullable(text);

export const wholeNumber = v.pipe(
  v.number(),
  v.integer('expected a whole number'),
  v.minValue(0, 'expected a number that is not negative'),
  v.maxValue(Number.MAX_SAFE_INTEGER, 'the number is too large'),
);

export const cpuOrNumaId = v.pipe(wholeNumber, v.maxValue(MAX_CPU_OR_NUMA_ID, 'the ID is past the limit of 65,535'));

export const texts = v.array(text);
export const ids = v.array(cpuOrNumaId);
/** A key that older snapshots lack. */
export const optionalText = v.optional(maybeText, null);

// The names in a directory of nodes, and its record of the nodes that failed.
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { parseJsonText } from '../formats/json.ts';
import { toCleanText } from '../formats/text.ts';
import { validated } from '../formats/validate.ts';
import { failuresSchema, type NodeFailure } from '../model/schema/snapshot.ts';
import { causeOf, Trouble } from '../model/trouble.ts';
import { readRegularFile } from './read-file.ts';

/** No node's name begins with a dot, so this cannot collide with a node's file. */
export const FAILURES_FILE = '.failures';

export const BUNDLE_FILE = 'podresources.json';
export const NODE_FILE = /^([^.].*?)\.(?:json|ya?ml|grpc|pb)(?:\.gz)?$/;

export function isDirectory(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

export interface RecordedFailure extends NodeFailure {
  /** The node had a file already, which stays until a new one replaces it. */
  hadFile?: true | undefined;
}

export function readFailures(text: string): RecordedFailure[] {
  const schema = v.array(v.object({ ...failuresSchema.item.entries, hadFile: v.optional(v.literal(true)) }));
  try {
    return validated('list of failures', schema, parseJsonText(text));
  } catch (error) {
    throw new Trouble(`${FAILURES_FILE}: ${causeOf(error)}`);
  }
}

export function failuresIn(directory: string): RecordedFailure[] {
  const path = join(directory, FAILURES_FILE);
  return existsSync(path) ? readFailures(toCleanText(readRegularFile(path))) : [];
}

// A directory of nodes: NODE.json files, or NODE/podresources.json as in a support bundle.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseJsonText } from '../formats/json.ts';
import { readRegularFile } from '../formats/read-bytes.ts';
import { toCleanText } from '../formats/text.ts';
import { validated } from '../formats/validate.ts';
import { compareText, groupsOf } from '../model/collections.ts';
import type { NodeFailure } from '../model/snapshot.ts';
import { causeOf, Trouble } from '../model/trouble.ts';
import { failuresSchema } from './snapshot-schema.ts';

/** No node's name begins with a dot, so this cannot collide with a node's file. */
export const FAILURES_FILE = '.failures';

const BUNDLE_FILE = 'podresources.json';
const NODE_FILE = /^([^.].*?)\.(?:json|ya?ml)(?:\.gz)?$/;

export interface NodeFile {
  node: string;
  path: string;
}

export function isDirectory(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

function namesIn(directory: string): string[] {
  try {
    return readdirSync(directory);
  } catch (error) {
    throw new Trouble(`it cannot be read: ${causeOf(error)}`);
  }
}

export function nodeFilesIn(directory: string): NodeFile[] {
  const names = namesIn(directory).filter((name) => !name.startsWith('.'));
  // A node's folder without the file is listed too: its capture failed.
  const folders = names
    .filter((name) => isDirectory(join(directory, name)))
    .map((node) => ({ node, path: join(directory, node, BUNDLE_FILE) }));
  if (folders.some(({ path }) => existsSync(path))) return folders.sort((a, b) => compareText(a.node, b.node));
  if (folders.some(({ node }) => node === 'nodes')) return nodeFilesIn(join(directory, 'nodes'));

  const files = names.flatMap((name) => {
    const node = NODE_FILE.exec(name)?.[1];
    return node ? [{ node, path: join(directory, name) }] : [];
  });
  const twins = groupsOf(files, (file) => file.node).find((group) => group.length > 1);
  if (twins) throw new Trouble(`it has two files for node ${twins[0].node}`, 'Move one of them away.');
  return files.sort((a, b) => compareText(a.node, b.node));
}

export function failuresIn(directory: string): NodeFailure[] {
  const path = join(directory, FAILURES_FILE);
  if (!existsSync(path)) return [];
  try {
    return validated('list of failures', failuresSchema, parseJsonText(toCleanText(readRegularFile(path))));
  } catch (error) {
    throw new Trouble(`${FAILURES_FILE}: ${causeOf(error)}`);
  }
}

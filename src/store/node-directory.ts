// A directory of nodes: NODE.json for each node, and a list of the nodes that failed.
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as v from 'valibot';
import { parseJsonText } from '../formats/json.ts';
import { toCleanText } from '../formats/text.ts';
import { validated } from '../formats/validate.ts';
import { isNodeName } from '../model/limits.ts';
import { failuresSchema, type NodeFailure } from '../model/schema/snapshot.ts';
import { causeOf, Trouble } from '../model/trouble.ts';
import { isDirectory, isTaken, readFileBytes, saveFile, syncName } from './files.ts';

/** No node's name begins with a dot, so this cannot collide with a node's file. */
export const FAILURES_FILE = '.failures';
/** The reply or snapshot of a node that has a folder of its own. */
export const REPLY_FILE = 'podresources.json';
export const NODE_FILE = /^([^.].*?)\.(?:json|ya?ml|grpc|pb)(?:\.gz)?$/;

const LONGEST_FILE_NAME = 255;

export interface SavedFailure extends NodeFailure {
  /** The node had a file already, which stays until a new one replaces it. */
  hadFile?: true | undefined;
}

interface NodeDirectory {
  /** Null if the node has no file. */
  pathOf(node: string): string | null;
  save(node: string, text: string): void;
  saveFailures(failures: NodeFailure[]): void;
}

export function readFailures(text: string): SavedFailure[] {
  const schema = v.array(v.object({ ...failuresSchema.item.entries, hadFile: v.optional(v.literal(true)) }));
  try {
    return validated('list of failures', schema, parseJsonText(text));
  } catch (error) {
    throw new Trouble(`${FAILURES_FILE}: ${causeOf(error)}`);
  }
}

/** A node's name has up to 253 characters, which leaves no room for an extension. */
function fileNameOf(node: string): string {
  return `${node}.json`.length > LONGEST_FILE_NAME ? join(node, REPLY_FILE) : `${node}.json`;
}

/** Returns the names in it. */
function makeDirectory(directory: string): string[] {
  try {
    if (mkdirSync(directory, { recursive: true }) !== undefined) syncName(directory);
    return readdirSync(directory);
  } catch (error) {
    throw new Trouble(`cannot write to ${directory}: ${causeOf(error)}`, 'Choose another name.');
  }
}

/** Each of `nodes` is listed as failed until the end, so that an interrupted run names what it lacks. Other nodes stay. */
export function openNodeDirectory(directory: string, nodes: string[]): NodeDirectory {
  const wanted = new Set(nodes);
  // A directory with two files for one node could not be read back.
  const twin = makeDirectory(directory).find((name) => {
    const node = NODE_FILE.exec(name)?.[1] ?? name;
    return wanted.has(node) && fileNameOf(node).split('/')[0] !== name;
  });
  if (twin) throw new Trouble(`${join(directory, twin)} would be a second capture of its node`, 'Choose another name.');

  const fileOf = (node: string): string => join(directory, fileNameOf(node));
  const pathOf = (node: string): string | null => (isNodeName(node) && isTaken(fileOf(node)) ? fileOf(node) : null);
  const failuresPath = join(directory, FAILURES_FILE);
  const earlier = isTaken(failuresPath) ? readFailures(toCleanText(readFileBytes(failuresPath))) : [];
  const others = earlier.filter(({ node }) => !wanted.has(node));
  const saveFailures = (failures: NodeFailure[]): void => {
    const all = [...others, ...failures.map((each) => (pathOf(each.node) ? { ...each, hadFile: true } : each))];
    if (all.length === 0) rmSync(failuresPath, { force: true });
    else saveFile(failuresPath, `${JSON.stringify(all, null, 2)}\n`, true);
  };
  saveFailures(nodes.map((node) => ({ node, error: 'the capture was interrupted before this node answered' })));
  return {
    pathOf,
    saveFailures,
    save(node: string, text: string): void {
      if (!isNodeName(node)) throw new Trouble('its name cannot be the name of a file');
      const file = fileOf(node);
      if (!isDirectory(dirname(file))) makeDirectory(dirname(file));
      saveFile(file, text, true);
    },
  };
}

// Saving many nodes as NODE.json files, so that a run that is interrupted keeps what it has and names what it lacks.
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isNodeName } from '../model/limits.ts';
import type { NodeFailure } from '../model/schema/snapshot.ts';
import { causeOf, Trouble } from '../model/trouble.ts';
import { BUNDLE_FILE, FAILURES_FILE, failuresIn, isDirectory, NODE_FILE } from './node-directory.ts';
import { alreadyExists, isTaken, saveFile, syncName } from './save-file.ts';

const INTERRUPTED = 'the capture was interrupted before this node answered';
const LONGEST_FILE_NAME = 255;

export interface CaptureDirectory {
  has(node: string): boolean;
  save(node: string, text: string): void;
  finish(failures: NodeFailure[]): void;
}

export function refuseTakenDirectory(directory: string): void {
  if (isDirectory(directory) ? readdirSync(directory).length > 0 : isTaken(directory)) throw alreadyExists(directory);
}

/** A node's name has up to 253 characters, which leaves no room for an extension. */
function fileNameOf(node: string): string {
  return `${node}.json`.length > LONGEST_FILE_NAME ? join(node, BUNDLE_FILE) : `${node}.json`;
}

/** Gives the names that it has. */
function makeDirectory(directory: string): string[] {
  try {
    if (mkdirSync(directory, { recursive: true }) !== undefined) syncName(directory);
    return readdirSync(directory);
  } catch (error) {
    throw new Trouble(`cannot write to ${directory}: ${causeOf(error)}`, 'Choose another name.');
  }
}

/** A directory with two files for one node could not be read back. */
function refuseTwins(directory: string, names: string[], nodes: Set<string>): void {
  const twin = names.find((name) => {
    const node = NODE_FILE.exec(name)?.[1] ?? name;
    return nodes.has(node) && fileNameOf(node).split('/')[0] !== name;
  });
  if (twin === undefined) return;
  throw new Trouble(`${join(directory, twin)} would be a second capture of its node`, 'Choose another name.');
}

/** A file stays until its node's new one replaces it. So do the nodes that are not among `nodes`. */
export function openCaptureDirectory(directory: string, nodes: string[]): CaptureDirectory {
  const wanted = new Set(nodes);
  refuseTwins(directory, makeDirectory(directory), wanted);
  const fileOf = (node: string): string => join(directory, fileNameOf(node));
  const has = (node: string): boolean => isNodeName(node) && isTaken(fileOf(node));
  const others = failuresIn(directory).filter(({ node }) => !wanted.has(node));
  const record = (failures: NodeFailure[]): void => {
    const path = join(directory, FAILURES_FILE);
    const all = [...others, ...failures.map((each) => (has(each.node) ? { ...each, hadFile: true } : each))];
    if (all.length === 0) rmSync(path, { force: true });
    else saveFile(path, `${JSON.stringify(all, null, 2)}\n`, true);
  };
  record(nodes.map((node) => ({ node, error: INTERRUPTED })));
  return {
    has,
    save(node: string, text: string): void {
      if (!isNodeName(node)) throw new Trouble('its name cannot be the name of a file');
      const file = fileOf(node);
      if (!isDirectory(dirname(file))) makeDirectory(dirname(file));
      saveFile(file, text, true);
      // podres 0.1 set the earlier file aside under this name.
      if (isTaken(`${file}.old`)) rmSync(`${file}.old`);
    },
    finish: record,
  };
}

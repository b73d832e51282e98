// Saving many nodes as NODE.json files, so that a run that is interrupted keeps what it has and names what it lacks.
import { mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isNodeName } from '../model/limits.ts';
import type { NodeFailure } from '../model/snapshot.ts';
import { causeOf, Trouble } from '../model/trouble.ts';
import { FAILURES_FILE, failuresIn, isDirectory } from './node-directory.ts';
import { alreadyExists, isTaken, saveFile } from './save-file.ts';

const INTERRUPTED = 'the capture was interrupted before this node answered';

export interface CaptureDirectory {
  save(node: string, text: string): void;
  finish(failures: NodeFailure[]): void;
}

export function refuseTakenDirectory(directory: string): void {
  if (isDirectory(directory) ? readdirSync(directory).length > 0 : isTaken(directory)) throw alreadyExists(directory);
}

/** Nodes that are in the directory and not among `nodes` stay, so that failed nodes can be captured later. */
export function openCaptureDirectory(directory: string, nodes: string[]): CaptureDirectory {
  const fileOf = (node: string): string => join(directory, `${node}.json`);
  try {
    mkdirSync(directory, { recursive: true });
    // An older file must neither pass for this capture nor be lost if its node fails.
    for (const file of nodes.filter(isNodeName).map(fileOf).filter(isTaken)) renameSync(file, `${file}.old`);
  } catch (error) {
    throw new Trouble(`cannot write to ${directory}: ${causeOf(error)}`, 'Choose another name.');
  }
  const wanted = new Set(nodes);
  const others = failuresIn(directory).filter(({ node }) => !wanted.has(node));
  const record = (failures: NodeFailure[]): void => {
    const path = join(directory, FAILURES_FILE);
    if (others.length + failures.length === 0) rmSync(path, { force: true });
    else saveFile(path, `${JSON.stringify([...others, ...failures], null, 2)}\n`, true);
  };
  record(nodes.map((node) => ({ node, error: INTERRUPTED })));
  return {
    save(node: string, text: string): void {
      if (!isNodeName(node)) throw new Trouble('its name cannot be the name of a file');
      saveFile(fileOf(node), text, true);
      rmSync(`${fileOf(node)}.old`, { force: true });
    },
    finish: record,
  };
}

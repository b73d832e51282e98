// Saving a source as a file, a directory of nodes or standard output.

import { extname, join } from 'node:path';
import type { Basis } from '../analysis/analysis.ts';
import { basisOf } from '../analysis/analysis.ts';
import type { NodeFailure, Snapshot } from '../model/snapshot.ts';
import { snapshotDocument } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import { Unsettled } from '../node/settle.ts';
import { toJson } from '../render/data.ts';
import { openCaptureDirectory, refuseTakenDirectory } from '../store/capture-directory.ts';
import { isDirectory } from '../store/node-directory.ts';
import { alreadyExists, isTaken, saveFile } from '../store/save-file.ts';
import type { Reading, Surroundings } from './request.ts';
import type { NodeSource, Source } from './source.ts';
import { readNode } from './source.ts';

export const STDOUT = '-';

export interface Destination {
  name: string | undefined;
  existing: 'refuse' | 'replace';
}

export interface Captured extends Basis {
  podCount: number;
  /** The wait ran out. The snapshot is saved all the same. */
  unsettled: Trouble | null;
}

export interface Capture {
  take(node: NodeSource): Promise<Captured>;
  /** Gives the path. */
  finish(failures: NodeFailure[], writeOut: (text: string) => void): string;
}

export function timeStamp(ms: number): string {
  return new Date(ms).toISOString().replaceAll(/[-:]|\.\d+/g, '');
}

/** The node's name may come from a file, so it is made harmless first. */
function defaultPath(node: string | null | undefined, { clock }: Surroundings): string {
  return `${(node ?? 'node').replaceAll(/[^\w.-]|^[.-]/g, '_').slice(0, 100)}-${timeStamp(clock.now())}.json`;
}

function filePath(name: string): string {
  return name === STDOUT || extname(name) !== '' ? name : `${name}.json`;
}

function taker(
  source: Source,
  reading: Reading,
  keep: (snapshot: Snapshot, node: NodeSource) => void,
): Capture['take'] {
  return async (node: NodeSource): Promise<Captured> => {
    let unsettled: Trouble | null = null;
    const snapshot = await readNode(node, source, reading).catch((error: unknown) => {
      if (!(error instanceof Unsettled)) throw error;
      unsettled = new Trouble(`${node.name === null ? '' : `node ${node.name}: `}${error.message}`, error.advice);
      return error.snapshot;
    });
    keep(snapshot, node);
    return { ...basisOf(snapshot, snapshot.gaps), podCount: snapshot.pods.length, unsettled };
  };
}

function directoryCapture(source: Source, path: string, { existing }: Destination, reading: Reading): Capture {
  if (existing === 'refuse') refuseTakenDirectory(path);
  const directory = openCaptureDirectory(
    path,
    source.nodes.flatMap(({ name }) => name ?? []),
  );
  return {
    take: taker(source, reading, (snapshot, { name }) => directory.save(name ?? '', toJson(snapshot))),
    finish(failures: NodeFailure[]): string {
      directory.finish(failures);
      return path;
    },
  };
}

function fileCapture(source: Source, { name, existing }: Destination, reading: Reading): Capture {
  const named = name === undefined ? undefined : filePath(name);
  // Said before any wait, and checked again when the file is written.
  if (named !== undefined && named !== STDOUT && existing === 'refuse' && isTaken(named)) throw alreadyExists(named);
  const snapshots = new Map<NodeSource, Snapshot>();
  return {
    take: taker(source, reading, (snapshot, node) => snapshots.set(node, snapshot)),
    finish(failures: NodeFailure[], writeOut: (text: string) => void): string {
      const items = source.nodes.flatMap((node) => snapshots.get(node) ?? []);
      const text = toJson(snapshotDocument(items, failures, source.extent));
      const path = named ?? defaultPath(items[0]?.node, reading.surroundings);
      if (path === STDOUT) writeOut(text);
      else saveFile(path, text, existing === 'replace');
      return path;
    },
  };
}

export function openCapture(source: Source, destination: Destination, reading: Reading): Capture {
  const { name } = destination;
  if (source.extent === 'fleet' && name !== STDOUT && !name?.endsWith('.json')) {
    return directoryCapture(
      source,
      name ?? `nodes-${timeStamp(reading.surroundings.clock.now())}`,
      destination,
      reading,
    );
  }
  // NAME.json beside a directory NAME would never be found under that name.
  if (name === undefined || name === STDOUT || !isDirectory(name)) return fileCapture(source, destination, reading);
  if (source.nodes[0]?.name) return directoryCapture(source, name, destination, reading);
  throw new Trouble(`${name} is a directory`, `Choose another name, or name a file in it: ${join(name, 'NODE.json')}`);
}

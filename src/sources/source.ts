// A SOURCE, whatever it is, as nodes that can be read one by one.

import type { Asking } from '../evidence/kind.ts';
import type { Gap, Snapshot } from '../model/schema/snapshot.ts';
import type { Extent } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import { type NodeReader, readerOf } from '../node/reader.ts';
import { settle } from '../node/settle.ts';
import type { Reading } from './request.ts';

export interface NodeSource {
  /** Null for a lone file or the local kubelet, whose name shows only once it is read. */
  name: string | null;
  /** Set where it is known beforehand that a look will fail. */
  hasFailed?: boolean;
  reader: NodeReader;
}

export interface Source {
  way: Asking['way'];
  extent: Extent;
  nodes: NodeSource[];
  /** Why other nodes that the user's choice takes in are not among them. */
  gaps?: Gap[];
}

export function savedNode(name: string | null, read: () => Snapshot | Promise<Snapshot>): NodeSource {
  return { name, reader: readerOf(async () => ({ snapshot: await read() })) };
}

export function failedNode(name: string, error: Error): NodeSource {
  return { name, hasFailed: true, reader: readerOf(() => Promise.reject(error)) };
}

/** A live node is waited for, if the command waits. `before` tells the wait what to expect. */
export async function readNode(
  node: NodeSource,
  { way }: Source,
  reading: Reading,
  before?: Snapshot,
): Promise<Snapshot> {
  if (way === 'file') return (await node.reader.look()).snapshot;
  const { request, surroundings, signal } = reading;
  const progress = (message: string): void =>
    surroundings.tell(node.name === null ? message : `${node.name}: ${message}`);
  return settle(node.reader, {
    waitMs: request.waitMs,
    before: before ?? null,
    clock: surroundings.clock,
    progress,
    signal,
  });
}

/** For the commands that are about pods, of which an allocatable reply or a log says nothing. */
export function requirePods(snapshot: Snapshot): Snapshot {
  if (snapshot.reports.length > 0) return snapshot;
  const asEvidence = 'Give it as evidence, with --with FILE, beside a live node, a List reply or a checkpoint.';
  const { log } = snapshot.evidence;
  throw new Trouble(
    `the source is ${log ? "the kubelet's log" : 'an allocatable reply'}, which does not say who holds what`,
    log ? `\`podres check\` reads a log by itself. ${asEvidence}` : asEvidence,
  );
}

export async function readPods(node: NodeSource, source: Source, reading: Reading): Promise<Snapshot> {
  return requirePods(await readNode(node, source, reading));
}

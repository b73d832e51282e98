// Saving a source as a file, a directory of nodes or standard output.

import { readdirSync, statSync } from 'node:fs';
import { extname, join } from 'node:path';
import type { Coverage } from '../analysis/report/analysis.ts';
import { coverageOf } from '../analysis/report/analysis.ts';
import { dumpsIn } from '../collect/file/dumps-in.ts';
import type { Environment, ReadOptions } from '../collect/request.ts';
import type { NodeSource, Source } from '../collect/source.ts';
import { compareText, indexBy } from '../model/collections.ts';
import { MAX_BYTES, MAX_BYTES_TEXT } from '../model/limits.ts';
import { podCountOf } from '../model/pod.ts';
import type { Gap, NodeFailure, Snapshot, SnapshotList } from '../model/schema/snapshot.ts';
import { snapshotDocument } from '../model/snapshot.ts';
import { Interrupted, Trouble } from '../model/trouble.ts';
import { toJson } from '../render/data.ts';
import { openCaptureDirectory, refuseTakenDirectory } from '../store/capture-directory.ts';
import { isDirectory } from '../store/node-directory.ts';
import type { Redaction } from '../store/redact/index.ts';
import { alreadyExists, isTaken, saveFile } from '../store/save-file.ts';
import { asLeftOver } from '../store/snapshot-file.ts';
import { readNode, withLog } from './read-node.ts';
import { Unsettled } from './settle.ts';

export const STDOUT = '-';

const USE_A_DIRECTORY = 'Give a name without .json: podres then saves a directory, with one file for each node.';
const WOULD_REPLACE = 'The earlier snapshot was kept. To save the node as it is now, choose another name.';

export interface Destination {
  name: string | undefined;
  existing: 'refuse' | 'replace';
  redaction?: Redaction;
}

const UNCHANGED: Redaction = {
  node: String,
  snapshot: (snapshot: Snapshot) => snapshot,
  failure: (failure: NodeFailure) => failure,
};

export interface Captured extends Coverage {
  podCount: number;
  /** The wait ran out. The snapshot is saved all the same, unless it would replace one. */
  unsettled: Trouble | null;
}

export interface Capture {
  /** `gapsOf` gives the gaps that the result is to have: by default, what could not be read. */
  take(node: NodeSource, gapsOf?: (snapshot: Snapshot) => Gap[]): Promise<Captured>;
  /** Gives the path, or null if no node was read and an earlier file was left alone. */
  finish(failures: NodeFailure[], writeOut: (text: string) => void): string | null;
}

export function timeStamp(ms: number): string {
  return new Date(ms).toISOString().replaceAll(/[-:]|\.\d+/g, '');
}

/** The node's name may come from a file, so it is made harmless first. */
function defaultPath(node: string | null | undefined, { clock }: Environment): string {
  return `${(node ?? 'node').replaceAll(/[^\w.-]|^[.-]/g, '_').slice(0, 100)}-${timeStamp(clock.now())}.json`;
}

function filePath(name: string): string {
  return name === STDOUT || extname(name) !== '' ? name : `${name}.json`;
}

interface Keeper {
  hasEarlier(node: NodeSource): boolean;
  keep(snapshot: Snapshot, node: NodeSource): void;
}

function taker(source: Source, readOptions: ReadOptions, { hasEarlier, keep }: Keeper): Capture['take'] {
  return async (node: NodeSource, gapsOf = ({ gaps }: Snapshot): Gap[] => gaps): Promise<Captured> => {
    let unsettled: Trouble | null = null;
    const bare = await readNode(node, source, readOptions).catch((error: unknown) => {
      if (!(error instanceof Unsettled)) throw error;
      if (hasEarlier(node)) throw new Trouble(error.message, WOULD_REPLACE);
      unsettled = new Trouble(`${node.name === null ? '' : `node ${node.name}: `}${error.message}`, error.advice);
      return error.snapshot;
    });
    const snapshot = await withLog(bare, node, readOptions);
    const lacksAllPods = snapshot.pods.length === 0 && snapshot.gaps.some(({ code }) => code === 'no-api-server');
    if (lacksAllPods && source.sourceKind !== 'file' && hasEarlier(node))
      throw new Trouble('the kubelet lists no pod, though some are expected', WOULD_REPLACE);
    keep(snapshot, node);
    // A signal that came while a file was written takes effect here.
    await new Promise(setImmediate);
    return { ...coverageOf(snapshot, gapsOf(snapshot)), podCount: podCountOf(snapshot), unsettled };
  };
}

function withinLimit(bytes: number, advice: string, Refusal = Trouble): void {
  if (bytes <= MAX_BYTES) return;
  throw new Refusal(`the snapshot would be larger than ${MAX_BYTES_TEXT}, which podres cannot read back`, advice);
}

function readableJson(document: Snapshot | SnapshotList): string {
  const text = toJson(document);
  withinLimit(Buffer.byteLength(text), document.kind === 'Snapshot' ? 'Give it less with --with.' : USE_A_DIRECTORY);
  return text;
}

function directoryCapture(source: Source, path: string, destination: Destination, readOptions: ReadOptions): Capture {
  const { existing, redaction = UNCHANGED } = destination;
  if (destination.redaction && isDirectory(path) && readdirSync(path).length > 0)
    throw new Trouble(`${path} has files already, which may have the real names`, 'Give --redact a new directory.');
  if (existing === 'refuse') refuseTakenDirectory(path);
  const nameOf = ({ name }: NodeSource): string => redaction.node(name ?? '');
  const directory = openCaptureDirectory(path, source.nodes.filter(({ name }) => name !== null).map(nameOf));
  return {
    take: taker(source, readOptions, {
      hasEarlier: (node: NodeSource) => directory.has(nameOf(node)),
      keep: (snapshot: Snapshot, node: NodeSource) =>
        directory.save(nameOf(node), readableJson(redaction.snapshot(snapshot))),
    }),
    finish(failures: NodeFailure[]): string {
      directory.finish(failures.map(redaction.failure));
      return path;
    },
  };
}

/** The nodes of the file that is to be replaced. One that podres cannot read has none to lose. */
async function snapshotsIn(path: string, { environment }: ReadOptions): Promise<Map<string | null, Snapshot>> {
  const isFile = statSync(path, { throwIfNoEntry: false })?.isFile();
  const [dump] = isFile ? await dumpsIn(path, environment).catch(() => []) : [];
  if (dump?.kind === 'snapshotList') return indexBy(dump.list.items, ({ node }) => node);
  return new Map(dump?.kind === 'snapshot' ? [[dump.snapshot.node, dump.snapshot]] : []);
}

async function fileCapture(
  source: Source,
  { name, existing, redaction = UNCHANGED }: Destination,
  readOptions: ReadOptions,
): Promise<Capture> {
  const named = name === undefined ? undefined : filePath(name);
  const isReplacing = named !== undefined && named !== STDOUT && isTaken(named);
  // Said before any wait, and checked again when the file is written.
  if (isReplacing && existing === 'refuse') throw alreadyExists(named);
  // What a redacted file replaces may have the real names, so nothing of it is carried over.
  const keepsEarlier = isReplacing && source.extent === 'fleet' && redaction === UNCHANGED;
  const earlier = keepsEarlier ? await snapshotsIn(named, readOptions) : null;
  const snapshots = new Map<string | null, Snapshot>();
  let bytes = 0;
  return {
    take: taker(source, readOptions, {
      hasEarlier: (node: NodeSource) => earlier?.has(node.name) ?? isReplacing,
      keep(snapshot: Snapshot, node: NodeSource): void {
        if (source.extent === 'fleet') bytes += Buffer.byteLength(toJson({ items: [snapshot] }));
        // Reading the other nodes would be in vain.
        withinLimit(bytes, USE_A_DIRECTORY, Interrupted);
        snapshots.set(node.name, redaction.snapshot(snapshot));
      },
    }),
    finish(failures: NodeFailure[], writeOut: (text: string) => void): string | null {
      if (isReplacing && snapshots.size === 0) return null;
      for (const failure of failures) {
        const snapshot = earlier?.get(failure.node);
        if (snapshot) snapshots.set(failure.node, asLeftOver(snapshot, failure));
      }
      const items = source.nodes.flatMap((node) => snapshots.get(node.name) ?? []);
      const failed = failures.map(redaction.failure);
      if (redaction !== UNCHANGED) for (const list of [items, failed]) list.sort((a, b) => compareText(a.node, b.node));
      const text = readableJson(snapshotDocument(items, failed, source.extent));
      const path = named ?? defaultPath(items[0]?.node, readOptions.environment);
      if (path === STDOUT) writeOut(text);
      else saveFile(path, text, existing === 'replace');
      return path;
    },
  };
}

export async function openCapture(
  source: Source,
  destination: Destination,
  readOptions: ReadOptions,
): Promise<Capture> {
  const { name } = destination;
  if (source.extent === 'fleet' && name !== STDOUT && !name?.endsWith('.json')) {
    return directoryCapture(
      source,
      name ?? `nodes-${timeStamp(readOptions.environment.clock.now())}`,
      destination,
      readOptions,
    );
  }
  // NAME.json beside a directory NAME would never be found under that name.
  if (name === undefined || name === STDOUT || !isDirectory(name)) return fileCapture(source, destination, readOptions);
  if (source.nodes[0]?.name) return directoryCapture(source, name, destination, readOptions);
  throw new Trouble(`${name} is a directory`, `Choose another name, or name a file in it: ${join(name, 'NODE.json')}`);
}

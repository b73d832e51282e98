// Saves a source to a file, a directory of nodes or stdout.
import { readdirSync } from 'node:fs';
import { extname, join } from 'node:path';
import { checkNode } from '../analysis/checks/run.ts';
import type { Coverage } from '../analysis/report/analysis.ts';
import { type Requirement, unmetRequirements } from '../analysis/report/requirements.ts';
import { dumpsOfFile } from '../collect/file/read.ts';
import type { ReadOptions } from '../collect/request.ts';
import type { NodeSource, Source } from '../collect/source.ts';
import { compareText, indexBy } from '../model/collections.ts';
import { evidenceOf } from '../model/evidence.ts';
import { MAX_BYTES, MAX_BYTES_TEXT } from '../model/limits.ts';
import { podCountOf } from '../model/pod.ts';
import type { Gap, NodeFailure, Snapshot, SnapshotList } from '../model/schema/snapshot.ts';
import { snapshotDocument } from '../model/snapshot.ts';
import { Interrupted, Trouble } from '../model/trouble.ts';
import { toJson } from '../render/data.ts';
import { alreadyExists, handlePendingSignals, isDirectory, isRegularFile, isTaken, saveFile } from '../store/files.ts';
import { openNodeDirectory } from '../store/node-directory.ts';
import type { Redaction } from '../store/redact/redaction.ts';
import { asLeftOver } from '../store/snapshot-file.ts';
import { viewOf } from '../view/node-view.ts';
import { snapshotCoverage } from './listing.ts';
import { readNode, withLog } from './read-node.ts';
import { Unsettled } from './settle.ts';

export const STDOUT = '-';

const USE_A_DIRECTORY = 'Give a name without .json: podres then saves a directory, with one file for each node.';
const WOULD_REPLACE = 'The earlier snapshot was kept. To save the node as it is now, choose another name.';

interface Destination {
  name: string | undefined;
  existing: 'refuse' | 'replace';
  redaction?: Redaction | undefined;
  /** An earlier snapshot is not replaced by one that fails these. */
  requirements?: Requirement[] | undefined;
}

export interface Captured extends Coverage {
  podCount: number;
  /** Set if the wait ran out. The snapshot is still saved, unless it would replace one. */
  unsettled: Trouble | null;
}

/** Where the snapshots go. */
interface Output {
  hasEarlier(node: NodeSource): boolean;
  /** The snapshot that would be replaced. Undefined if it cannot be read. */
  readEarlier(node: NodeSource): Promise<Snapshot | undefined>;
  save(snapshot: Snapshot, node: NodeSource): void;
  /** Returns the path, or null if no node was read and an earlier file was left alone. */
  finish(failures: NodeFailure[], writeOut: (text: string) => void): string | null;
}

interface Capture extends Pick<Output, 'finish'> {
  take(node: NodeSource): Promise<Captured>;
}

export function timeStamp(ms: number): string {
  return new Date(ms).toISOString().replaceAll(/[-:]|\.\d+/g, '');
}

function checkSize(bytes: number, advice: string, Failure = Trouble): void {
  if (bytes <= MAX_BYTES) return;
  throw new Failure(`the snapshot would be larger than ${MAX_BYTES_TEXT}, which podres cannot read back`, advice);
}

function readableJson(document: Snapshot | SnapshotList): string {
  const text = toJson(document);
  checkSize(
    Buffer.byteLength(text),
    document.kind === 'Snapshot' ? 'Add fewer or smaller files with --with.' : USE_A_DIRECTORY,
  );
  return text;
}

/** A file that podres cannot read has no snapshot to lose. */
async function snapshotsIn(path: string): Promise<Snapshot[]> {
  const [dump] = isRegularFile(path) ? await dumpsOfFile(path).catch(() => []) : [];
  if (dump?.kind === 'snapshotList') return dump.list.items;
  return dump?.kind === 'snapshot' ? [dump.snapshot] : [];
}

function directoryOutput(source: Source, path: string, { existing, redaction }: Destination): Output {
  const hasFiles = isDirectory(path) ? readdirSync(path).length > 0 : isTaken(path);
  if (hasFiles && redaction)
    throw new Trouble(`${path} has files already, which may have the real names`, 'Give --redact a new directory.');
  if (hasFiles && existing === 'refuse') throw alreadyExists(path);
  const nameOf = ({ name }: NodeSource): string => (redaction?.node ?? String)(name ?? '');
  const directory = openNodeDirectory(path, source.nodes.filter(({ name }) => name !== null).map(nameOf));
  return {
    hasEarlier: (node: NodeSource) => directory.pathOf(nameOf(node)) !== null,
    readEarlier: async (node: NodeSource) => (await snapshotsIn(directory.pathOf(nameOf(node)) ?? ''))[0],
    save: (snapshot: Snapshot, node: NodeSource) => directory.save(nameOf(node), readableJson(snapshot)),
    finish(failures: NodeFailure[]): string {
      directory.saveFailures(failures);
      return path;
    },
  };
}

async function fileOutput(source: Source, { name, existing, redaction }: Destination, stamp: string): Promise<Output> {
  const named = name === undefined || name === STDOUT || extname(name) !== '' ? name : `${name}.json`;
  const isReplacing = named !== undefined && named !== STDOUT && isTaken(named);
  // This is checked before any wait, and again when the file is written.
  if (isReplacing && existing === 'refuse') throw alreadyExists(named);
  const saved = isReplacing ? await snapshotsIn(named) : [];
  // The file that a redacted one replaces may have the real names, so nothing of it is carried over.
  const earlier = source.extent === 'fleet' && !redaction ? indexBy(saved, ({ node }) => node) : null;
  const snapshots = new Map<string | null, Snapshot>();
  let bytes = 0;
  return {
    hasEarlier: ({ name }: NodeSource) => earlier?.has(name) ?? isReplacing,
    readEarlier: async ({ name }: NodeSource) => earlier?.get(name) ?? saved[0],
    save(snapshot: Snapshot, node: NodeSource): void {
      if (source.extent === 'fleet') bytes += Buffer.byteLength(toJson({ items: [snapshot] }));
      checkSize(bytes, USE_A_DIRECTORY, Interrupted);
      snapshots.set(node.name, snapshot);
    },
    finish(failures: NodeFailure[], writeOut: (text: string) => void): string | null {
      if (isReplacing && snapshots.size === 0) return null;
      for (const failure of failures) {
        const snapshot = earlier?.get(failure.node);
        if (snapshot) snapshots.set(failure.node, asLeftOver(snapshot, failure));
      }
      const items = source.nodes.flatMap((node) => snapshots.get(node.name) ?? []);
      if (redaction) for (const list of [items, failures]) list.sort((a, b) => compareText(a.node, b.node));
      const text = readableJson(snapshotDocument(items, failures, source.extent));
      // The node's name may come from a file, so it is made harmless.
      const stem = (items[0]?.node ?? 'node').replaceAll(/[^\w.-]|^[.-]/g, '_').slice(0, 100);
      const path = named ?? `${stem}-${stamp}.json`;
      if (path === STDOUT) writeOut(text);
      else saveFile(path, text, existing === 'replace');
      return path;
    },
  };
}

async function openOutput(source: Source, destination: Destination, stamp: string): Promise<Output> {
  const { name } = destination;
  if (source.extent === 'fleet' && name !== STDOUT && !name?.endsWith('.json'))
    return directoryOutput(source, name ?? `nodes-${stamp}`, destination);
  // NAME.json beside a directory NAME would never be found under that name.
  if (name === undefined || name === STDOUT || !isDirectory(name)) return fileOutput(source, destination, stamp);
  if (source.nodes[0]?.name) return directoryOutput(source, name, destination);
  throw new Trouble(`${name} is a directory`, `Choose another name, or name a file in it: ${join(name, 'NODE.json')}`);
}

/** A gap for evidence that the earlier snapshot has, but that could not be read now. */
async function lostEvidence(snapshot: Snapshot, node: NodeSource, output: Output): Promise<Gap | undefined> {
  const failed = snapshot.gaps.filter(({ evidence }) => evidence && !evidenceOf(snapshot)[evidence]);
  const earlier = failed.length > 0 && (await output.readEarlier(node));
  return failed.find(({ evidence }) => evidence && earlier && evidenceOf(earlier)[evidence]);
}

export async function openCapture(
  source: Source,
  destination: Destination,
  readOptions: ReadOptions,
): Promise<Capture> {
  const { redaction, requirements = [] } = destination;
  const output = await openOutput(source, destination, timeStamp(readOptions.environment.clock.now()));

  async function take(node: NodeSource): Promise<Captured> {
    const hasEarlier = output.hasEarlier(node);
    let unsettled: Trouble | null = null;
    const bare = await readNode(node, source, readOptions).catch((error: unknown) => {
      if (!(error instanceof Unsettled)) throw error;
      if (hasEarlier) throw new Trouble(error.message, WOULD_REPLACE);
      unsettled = new Trouble(`${node.name === null ? '' : `node ${node.name}: `}${error.message}`, error.advice);
      return error.snapshot;
    });
    const snapshot = await withLog(bare, node, readOptions);
    // A snapshot is complete if `check` would find no gap in it.
    const { gaps } = requirements.includes('complete') ? checkNode(viewOf(snapshot)) : snapshot;
    const coverage = snapshotCoverage(snapshot, gaps);
    if (hasEarlier) {
      const [unmet] = unmetRequirements(requirements, [coverage], source.gaps ?? [], String);
      const lacksPods = source.sourceKind !== 'file' && snapshot.gaps.find(({ code }) => code === 'no-api-server');
      const reason = unmet || lacksPods || (await lostEvidence(snapshot, node, output));
      if (reason) throw new Trouble(reason.message.replace(/\.$/, ''), WOULD_REPLACE);
    }
    output.save(redaction?.snapshot(snapshot) ?? snapshot, node);
    await handlePendingSignals();
    return { ...coverage, podCount: podCountOf(snapshot), unsettled };
  }

  return {
    take,
    finish: (failures: NodeFailure[], writeOut: (text: string) => void) =>
      output.finish(redaction ? failures.map(redaction.failure) : failures, writeOut),
  };
}

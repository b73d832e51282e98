// Saving a source as a file, a directory of nodes or standard output.
import { extname, join } from 'node:path';
import type { Context } from '../cli/context.ts';
import { mergeByNode } from '../cli/notes.ts';
import { snapshotDocument } from '../cli/output.ts';
import { sum } from '../model/collections.ts';
import type { NodeFailure, Snapshot } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import { Unsettled } from '../node/settle.ts';
import { toJson } from '../render/data.ts';
import { openCaptureDirectory, refuseTakenDirectory } from '../store/capture-directory.ts';
import { isDirectory } from '../store/node-directory.ts';
import { alreadyExists, isTaken, saveFile } from '../store/save-file.ts';
import { eachNode } from './each-node.ts';
import type { NodeSource, Source } from './source.ts';

export const STDOUT = '-';

export interface Saved {
  path: string;
  nodeCount: number;
  podCount: number;
  caveats: string[];
  failures: NodeFailure[];
  /** The waits that ran out. Their snapshots are saved all the same. */
  unsettled: Trouble[];
}

export function timeStamp(ms: number): string {
  return new Date(ms).toISOString().replaceAll(/[-:]|\.\d+/g, '');
}

/** The node's name may come from a file, so it is made harmless first. */
function defaultPath(node: string | null | undefined, context: Context): string {
  return `${(node ?? 'node').replaceAll(/[^\w.-]|^[.-]/g, '_').slice(0, 100)}-${timeStamp(context.clock.now())}.json`;
}

function filePath(name: string): string {
  return name === STDOUT || extname(name) !== '' ? name : `${name}.json`;
}

function capturer(unsettled: Trouble[]): (node: NodeSource) => Promise<Snapshot> {
  return (node: NodeSource) =>
    node.read().catch((error: unknown) => {
      if (!(error instanceof Unsettled)) throw error;
      unsettled.push(new Trouble(`${node.name === null ? '' : `node ${node.name}: `}${error.message}`, error.advice));
      return error.snapshot;
    });
}

interface Summary {
  node: string | null;
  caveats: string[];
  podCount: number;
}

function summaryOf({ node, caveats, pods }: Snapshot): Summary {
  return { node, caveats, podCount: pods.length };
}

function savedOf(path: string, summaries: Summary[], failures: NodeFailure[], unsettled: Trouble[]): Saved {
  const podCount = sum(summaries.map((summary) => summary.podCount));
  return { path, nodeCount: summaries.length, podCount, caveats: mergeByNode(summaries), failures, unsettled };
}

async function saveDirectory(source: Source, path: string, force: boolean, context: Context): Promise<Saved> {
  if (!force) refuseTakenDirectory(path);
  const directory = await openCaptureDirectory(
    path,
    source.nodes.flatMap(({ name }) => name ?? []),
  );
  const unsettled: Trouble[] = [];
  const capture = capturer(unsettled);
  const { results, failures } = await eachNode(source, context, async (node) => {
    const snapshot = await capture(node);
    directory.save(node.name ?? '', toJson(snapshot));
    return summaryOf(snapshot);
  });
  directory.finish(failures);
  return savedOf(path, results, failures, unsettled);
}

export async function saveSource(
  source: Source,
  name: string | undefined,
  force: boolean,
  context: Context,
): Promise<Saved> {
  if (source.isFleet && name !== STDOUT && !name?.endsWith('.json')) {
    return saveDirectory(source, name ?? `nodes-${timeStamp(context.clock.now())}`, force, context);
  }
  // NAME.json beside a directory NAME would never be found under that name.
  if (name !== undefined && name !== STDOUT && isDirectory(name)) {
    if (source.nodes[0]?.name) return saveDirectory(source, name, force, context);
    throw new Trouble(
      `${name} is a directory`,
      `Choose another name, or name a file in it: ${join(name, 'NODE.json')}`,
    );
  }
  const named = name === undefined ? undefined : filePath(name);
  // Said before any wait, and checked again when the file is written.
  if (named !== undefined && named !== STDOUT && !force && isTaken(named)) throw alreadyExists(named);
  const unsettled: Trouble[] = [];
  const { results, failures } = await eachNode(source, context, capturer(unsettled));
  const text = toJson(snapshotDocument(results, failures, source.isFleet));
  const path = named ?? defaultPath(results[0]?.node, context);
  if (path === STDOUT) context.stdout.write(text);
  else saveFile(path, text, force);
  return savedOf(path, results.map(summaryOf), failures, unsettled);
}

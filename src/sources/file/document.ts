// Tells what a JSON or YAML document is, by its content. Readers that need valibot load only when they are used.

import { isTree, type Tree } from '../../formats/tree.ts';
import type { Checkpoint } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import type { Content } from './dump.ts';
import { readReply } from './reply.ts';

function savedError(text: string): Content {
  const trouble = new Trouble(
    `this is a saved error, not a reply: ${text.slice(0, 300)}`,
    'The capture failed, so it says nothing about the node. Capture it again.',
  );
  return { kind: 'broken', trouble };
}

async function readCheckpoint(tree: Tree): Promise<Checkpoint | null> {
  if (isTree(tree.Data)) return (await import('../../evidence/checkpoints/devices.ts')).readDeviceCheckpoint(tree);
  if ('defaultCpuSet' in tree) return (await import('../../evidence/checkpoints/cpus.ts')).readCpuCheckpoint(tree);
  if ('machineState' in tree) return (await import('../../evidence/checkpoints/memory.ts')).readMemoryCheckpoint(tree);
  const isDra =
    (typeof tree.Data === 'string' && tree.Data.includes('DRACheckpoint')) ||
    (tree.version === 'v1' && 'checksum' in tree);
  return isDra ? (await import('../../evidence/checkpoints/claims.ts')).readClaimCheckpoint(tree) : null;
}

function isPodObject(value: unknown): boolean {
  if (!isTree(value)) return false;
  return value.kind === 'Pod' || (value.kind === undefined && 'metadata' in value && 'spec' in value);
}

/** The Pod objects of a list, of a bare array or of one Pod. */
function podObjectsIn(value: unknown): unknown {
  if (Array.isArray(value)) return value.some(isPodObject) ? value : null;
  if (!isTree(value)) return null;
  if (isPodObject(value)) return [value];
  if (value.kind === 'PodList') return value.items ?? [];
  if (!Array.isArray(value.items)) return null;
  // `kubectl get all` mixes pods with other kinds.
  const pods = value.items.filter((item) => !isTree(item) || item.kind === undefined || item.kind === 'Pod');
  return pods.some(isPodObject) || (value.kind === 'List' && value.items.length === 0) ? pods : null;
}

async function readOwnDocument(tree: Tree): Promise<Content | null> {
  if (tree.kind === 'Snapshot') {
    return { kind: 'snapshot', snapshot: (await import('../../store/snapshot-file.ts')).readSnapshot(tree) };
  }
  if (tree.kind === 'SnapshotList') return (await import('../../store/snapshot-file.ts')).readSnapshotList(tree);
  const isOtherOutput = tree.kind === 'Report' || tree.kind === 'DeviceList' || ('pod' in tree && 'resource' in tree);
  if (isOtherOutput) throw partOfOwnOutput();
  return null;
}

function partOfOwnOutput(): Trouble {
  return new Trouble(
    'this is podres output that does not describe a whole node',
    'Save a node with `podres snapshot`, or keep all that `podres list -o json` prints.',
  );
}

/** Null if the document is none that podres knows. */
export async function readDocument(value: unknown, unknownFields: Set<string>): Promise<Content | null> {
  const podObjects = podObjectsIn(value);
  if (podObjects)
    return { kind: 'podList', statuses: (await import('../../evidence/pods/parse.ts')).readPodList(podObjects) };
  if ([value].flat().some((each) => isTree(each) && 'listedBy' in each)) throw partOfOwnOutput();
  if (!isTree(value)) return readReply(value, unknownFields);
  if ('code' in value && typeof value.message === 'string' && !('pod' in value)) return savedError(value.message);
  const checkpoint = await readCheckpoint(value);
  if (checkpoint) return { kind: 'checkpoint', checkpoint };
  return (await readOwnDocument(value)) ?? ('kind' in value ? null : readReply(value, unknownFields));
}

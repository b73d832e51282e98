// Which of the checkpoints a document is.
import { isTree, type Tree } from '../../formats/tree.ts';
import type { Checkpoint } from '../../model/schema/checkpoint.ts';
import { Trouble } from '../../model/trouble.ts';
import { readClaimCheckpoint } from './claims.ts';
import { readCpuCheckpoint } from './cpus.ts';
import { readDeviceCheckpoint } from './devices.ts';
import { isHealthCheckpoint, readHealthCheckpoint } from './health.ts';
import { readMemoryCheckpoint } from './memory.ts';

export function checkpointReader(tree: unknown): ((tree: Tree) => Checkpoint) | null {
  if (!isTree(tree)) return null;
  if (isHealthCheckpoint(tree)) return readHealthCheckpoint;
  if (isTree(tree.Data)) return readDeviceCheckpoint;
  // Go matches keys in any case.
  const keys = Object.keys(tree).map((key) => key.toLowerCase());
  if (keys.includes('defaultcpuset')) return readCpuCheckpoint;
  if (keys.includes('machinestate')) return readMemoryCheckpoint;
  const isDra =
    (typeof tree.Data === 'string' && tree.Data.includes('DRACheckpoint')) ||
    (tree.version === 'v1' && 'checksum' in tree);
  return isDra ? readClaimCheckpoint : null;
}

export function readCheckpoint(document: unknown): Checkpoint {
  const read = checkpointReader(document);
  if (!read) throw new Trouble('it is not a checkpoint');
  return read(document as Tree);
}

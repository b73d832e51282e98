import { statSync } from 'node:fs';
import { readFileBytes } from '../formats/read-bytes.ts';
import { readDumps } from '../formats/read-dumps.ts';
import { shellWord } from '../model/phrases.ts';
import type { Checkpoint } from '../model/snapshot.ts';
import { causeOf, Trouble } from '../model/trouble.ts';
import type { Location } from './locate.ts';
import { checkpointPaths } from './node-files.ts';

async function readCheckpoint(path: string): Promise<Checkpoint> {
  if (!statSync(path).isFile()) throw new Trouble('it is not a regular file');
  const [dump] = await readDumps(await readFileBytes(path));
  if (dump?.kind !== 'checkpoint') throw new Trouble('it is not a checkpoint');
  return dump.checkpoint;
}

/** A checkpoint that cannot be read is a caveat: the node may be broken in just that way. */
export async function readCheckpoints(location: Location): Promise<{ checkpoints: Checkpoint[]; caveats: string[] }> {
  const checkpoints: Checkpoint[] = [];
  const caveats: string[] = [];
  for (const path of checkpointPaths(location)) {
    try {
      checkpoints.push(await readCheckpoint(path));
    } catch (error) {
      caveats.push(`The checkpoint ${path} was left out: ${causeOf(error)}.`);
    }
  }
  return { checkpoints, caveats };
}

/** The command that reads the checkpoints of a kubelet that does not answer, if it left any. */
export function checkpointCommand(location: Location): string | null {
  const [source, ...others] = checkpointPaths(location).map(shellWord);
  if (!source) return null;
  const names = location.hostRoot === null ? [] : [`--host-root ${shellWord(location.hostRoot)}`];
  return ['podres list', source, ...others.map((path) => `--with ${path}`), ...names].join(' ');
}

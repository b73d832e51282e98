import { statSync } from 'node:fs';
import { readFileBytes } from '../formats/read-bytes.ts';
import { shellWord } from '../model/phrases.ts';
import type { Checkpoint } from '../model/snapshot.ts';
import { causeOf, Trouble } from '../model/trouble.ts';
import { readDumps } from '../sources/file/read-dumps.ts';
import type { Location } from './locate.ts';
import { checkpointPaths } from './node-files.ts';

async function readCheckpoint(path: string): Promise<Checkpoint> {
  if (!statSync(path).isFile()) throw new Trouble('it is not a regular file');
  const dump = (await readDumps(await readFileBytes(path))).at(-1);
  if (dump?.kind === 'broken') throw dump.trouble;
  if (dump?.kind !== 'checkpoint') throw new Trouble('it is not a checkpoint');
  return dump.checkpoint;
}

interface Checkpoints {
  checkpoints: Checkpoint[];
  /** Of those that could be read. */
  paths: string[];
  caveats: string[];
}

/** A checkpoint that cannot be read is a caveat: the node may be broken in just that way. */
export async function readCheckpoints(location: Location): Promise<Checkpoints> {
  const found: Checkpoints = { checkpoints: [], paths: [], caveats: [] };
  for (const path of checkpointPaths(location)) {
    try {
      found.checkpoints.push(await readCheckpoint(path));
      found.paths.push(path);
    } catch (error) {
      found.caveats.push(`The checkpoint ${path} was left out: ${causeOf(error)}.`);
    }
  }
  return found;
}

/** How to read what a kubelet that does not answer has left behind. A damaged checkpoint may be why it is down. */
export async function checkpointAdvice(location: Location): Promise<string[]> {
  const { paths, caveats } = await readCheckpoints(location);
  const [source, ...others] = paths.map(shellWord);
  if (!source) return caveats;
  const names = location.hostRoot === null ? [] : [`--host-root ${shellWord(location.hostRoot)}`];
  const command = ['podres list', source, ...others.map((path) => `--with ${path}`), ...names].join(' ');
  return ['Its checkpoints can be read without it:', `  ${command}`, ...caveats];
}

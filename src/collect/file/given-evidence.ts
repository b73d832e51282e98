// `--with FILE`.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { withEvidence } from '../../evidence/join.ts';
import { EVIDENCE } from '../../evidence/table.ts';
import { sortedText, unique } from '../../model/collections.ts';
import type { EvidenceName } from '../../model/evidence.ts';
import { withGaps } from '../../model/gap.ts';
import { STDIN_PATH } from '../../model/limits.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { Extent } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { isDirectory, isRegularFile, unreadableFile } from '../../store/files.ts';
import type { Environment } from '../request.ts';
import type { Dump } from './dump.ts';
import { chunksAt, dumpsIn } from './dumps-in.ts';
import { evidenceIn } from './evidence-in.ts';
import { aboutFile, type FileName, resolveFileName } from './name.ts';
import { asNamed } from './named.ts';
import { pickDump } from './pick.ts';
import { evidenceValueOf, evidenceValuesOf, unknownFieldsIn, withDump } from './to-snapshot.ts';

export type GivenEvidence = (snapshot: Snapshot) => Promise<Snapshot>;

interface GivenFile {
  path: string;
  dumps: Dump[];
}

function pathsIn(directory: string): string[] {
  let names: string[];
  try {
    names = readdirSync(directory).filter((name) => !name.startsWith('.'));
  } catch (error) {
    throw unreadableFile(error);
  }
  const paths = sortedText(names).map((name) => join(directory, name));
  const other = paths.find((path) => !isRegularFile(path));
  if (paths.length > 0 && other === undefined) return paths;
  throw new Trouble(
    other === undefined ? 'the directory has no files' : `${other} is not a regular file`,
    '--with takes a file, or a directory that has only files of evidence.',
  );
}

/** A directory stands for the files in it. */
async function filesNamed(names: string[]): Promise<FileName[]> {
  const files: FileName[][] = [];
  for (const { path, pick } of names.map((name) => resolveFileName(name))) {
    const paths = path !== STDIN_PATH && isDirectory(path) ? await aboutFile(path, () => pathsIn(path)) : [path];
    files.push(paths.map((each) => ({ path: each, pick })));
  }
  return files.flat();
}

function checkUsable(dump: Dump, extent: Extent): void {
  if (dump.kind === 'broken') throw dump.trouble;
  const evidenceValue = evidenceValueOf(dump);
  if (extent === 'node' || (evidenceValue && EVIDENCE[evidenceValue.name].scope === 'cluster')) return;
  throw new Trouble(
    'it is about one node, and the source has many',
    'With many nodes, --with takes only what the API server has, such as a pod list. --node NAME picks one.',
  );
}

function readGiven({ path, pick }: FileName, extent: Extent, environment: Environment): Promise<GivenFile> {
  return aboutFile(path, async () => {
    const dumps =
      pick === null
        ? asNamed(path, await evidenceIn(chunksAt(path, environment)))
        : [pickDump(await dumpsIn(path, environment), pick)];
    for (const dump of dumps) checkUsable(dump, extent);
    return { path, dumps };
  });
}

/** Pieces of one kind are one value, whichever files they are in. */
export function evidenceOfFiles(files: GivenFile[]): GivenEvidence {
  const all = files.flatMap(({ dumps }) => dumps);
  const evidenceValues = evidenceValuesOf(all);
  const gaps = unknownFieldsIn(all);
  const replies = files.flatMap(({ path, dumps }) =>
    dumps.flatMap((dump) => (evidenceValueOf(dump) ? [] : { path, dump })),
  );
  return async (snapshot: Snapshot): Promise<Snapshot> => {
    let joined = snapshot;
    // The other API's List first, so that the rest is matched against every pod.
    for (const { path, dump } of replies) joined = await aboutFile(path, () => withDump(joined, dump));
    return withEvidence(withGaps(joined, gaps), evidenceValues);
  };
}

export async function readGivenFiles(names: string[], extent: Extent, environment: Environment): Promise<GivenFile[]> {
  const files: GivenFile[] = [];
  for (const name of await filesNamed(names)) files.push(await readGiven(name, extent, environment));
  return files;
}

export function pipedKinds(files: GivenFile[]): EvidenceName[] {
  const dumps = files.flatMap(({ path, dumps }) => (isRegularFile(path) ? [] : dumps));
  return unique(dumps.flatMap((dump) => evidenceValueOf(dump)?.name ?? []));
}

/** Changes when the file does. A pipe can be read only once, so it never changes. */
function versionOf({ path, pick }: FileName): string {
  const stats = isRegularFile(path) ? statSync(path) : null;
  return JSON.stringify([path, pick, stats?.ino, stats?.size, stats?.mtimeMs]);
}

/** A pod list goes stale, so each look reads the files that have changed. While one is half written, the last serves. */
export async function freshEvidence(names: string[], extent: Extent, environment: Environment): Promise<GivenEvidence> {
  const read = new Map<string, Promise<GivenFile>>();
  let loaded: { versions: string; evidence: GivenEvidence } | undefined;

  async function reload(): Promise<GivenEvidence> {
    const current = new Map((await filesNamed(names)).map((name) => [versionOf(name), name]));
    const versions = [...current.keys()].join();
    if (loaded?.versions === versions) return loaded.evidence;
    for (const version of read.keys()) if (!current.has(version)) read.delete(version);
    const files: GivenFile[] = [];
    for (const [version, name] of current) {
      const file = read.get(version) ?? readGiven(name, extent, environment);
      read.set(version, file);
      files.push(await file);
    }
    loaded = { versions, evidence: evidenceOfFiles(files) };
    return loaded.evidence;
  }

  let evidence = await reload();
  return async (snapshot: Snapshot): Promise<Snapshot> => {
    evidence = await reload().catch(() => evidence);
    return evidence(snapshot);
  };
}

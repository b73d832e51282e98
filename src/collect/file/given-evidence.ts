// The evidence of `--with FILE`.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { withEvidence } from '../../evidence/join.ts';
import { type EvidenceValue, evidenceIn, evidenceKind } from '../../evidence/table.ts';
import { sortedText, unique } from '../../model/collections.ts';
import type { EvidenceName } from '../../model/enums.ts';
import { isPartial, withGaps } from '../../model/gap.ts';
import { STDIN_PATH } from '../../model/limits.ts';
import type { PodStatus } from '../../model/schema/pod-list.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import type { Extent } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { isDirectory, isRegularFile, namesInDirectory } from '../../store/files.ts';
import type { Environment } from '../request.ts';
import { type Dump, evidenceNameOf, gapsOfDumps, isFromApiServer, pickDump } from './dump.ts';
import { aboutFile, type FileName, resolveFileName } from './name.ts';
import { dumpsAt } from './read.ts';
import { addsNothing, evidenceValuesOf, withReply } from './to-snapshot.ts';

export type GivenEvidence = (snapshot: Snapshot) => Promise<Snapshot>;

interface GivenFile {
  path: string;
  dumps: Dump[];
}

function pathsIn(directory: string): string[] {
  const names = sortedText(namesInDirectory(directory)).filter((name) => !name.startsWith('.'));
  const paths = names.map((name) => join(directory, name));
  const other = paths.find((path) => !isRegularFile(path));
  if (paths.length > 0 && other === undefined) return paths;
  const cause = other === undefined ? 'the directory has no files' : `${other} is not a regular file`;
  throw new Trouble(cause, '--with takes a file, or a directory that has only files of evidence.');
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

function readGiven({ path, pick }: FileName, extent: Extent, environment: Environment): Promise<GivenFile> {
  return aboutFile(path, async () => {
    const all = await dumpsAt(path, pick === null ? 'evidence' : 'source', environment);
    const dumps = pick === null ? all : [pickDump(all, pick)];
    for (const dump of dumps) if (dump.kind === 'broken') throw dump.trouble;
    if (extent === 'node' || dumps.every((dump) => isFromApiServer(dump) || addsNothing(dump))) return { path, dumps };
    throw new Trouble(
      'it is about one node, and the source has many',
      'With many nodes, --with takes only what the API server has, such as a pod list. --node NAME picks one.',
    );
  });
}

function isOfNode<Name extends EvidenceName>({ name, value }: EvidenceValue<Name>, snapshot: Snapshot): boolean {
  return evidenceKind(name).forNode?.(value, snapshot) !== null;
}

/** Pieces of one kind are one value, whichever files they are in. */
export function evidenceOfFiles(files: GivenFile[]): GivenEvidence {
  const all = files.flatMap(({ dumps }) => dumps);
  const [values, gaps] = [evidenceValuesOf(all), gapsOfDumps(all)];
  const replies = files.filter(({ dumps }) => dumps.some(({ kind }) => kind !== 'evidence'));
  return async (snapshot: Snapshot): Promise<Snapshot> => {
    // A list that is given takes the place of one that the source has only in part.
    const isClosed = (gap: Gap): boolean =>
      values.some((each) => isPartial(gap, each.name) && isOfNode(each, snapshot));
    const open = snapshot.gaps.filter((gap) => !isClosed(gap));
    let joined = withGaps({ ...snapshot, gaps: [], caveats: [] }, [...open, ...gaps]);
    // The other API's List comes first, so that the rest is matched against every pod.
    for (const { path, dumps } of replies) joined = await aboutFile(path, () => dumps.reduce(withReply, joined));
    return withEvidence(joined, values);
  };
}

export async function readGivenFiles(names: string[], extent: Extent, environment: Environment): Promise<GivenFile[]> {
  const files: GivenFile[] = [];
  for (const name of await filesNamed(names)) files.push(await readGiven(name, extent, environment));
  return files;
}

export function pipedKinds(files: GivenFile[]): EvidenceName[] {
  const dumps = files.flatMap(({ path, dumps }) => (isRegularFile(path) ? [] : dumps));
  return unique(dumps.flatMap((dump) => evidenceNameOf(dump) ?? []));
}

/** Changes when the file does. A pipe can be read only once, so it never changes. */
function versionOf({ path, pick }: FileName): string {
  const stats = isRegularFile(path) ? statSync(path) : null;
  return JSON.stringify([path, pick, stats?.ino, stats?.size, stats?.mtimeMs]);
}

/** A pod list goes stale, so each poll reads the files that have changed. While one is half written, its last content is used. */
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

export function podsIn(files: GivenFile[]): PodStatus[] {
  return evidenceIn(evidenceValuesOf(files.flatMap(({ dumps }) => dumps))).pods ?? [];
}

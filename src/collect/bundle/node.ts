// One node of a bundle: its answer, if it has one, and all the evidence around it.

import { withEvidence, withNames } from '../../evidence/join.ts';
import { without } from '../../model/collections.ts';
import { EVIDENCE_NAMES, evidenceOf, namesOf } from '../../model/evidence.ts';
import { cannotTell, withGaps } from '../../model/gap.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import { newSnapshot } from '../../model/snapshot.ts';
import { KubeletUnavailable, Trouble } from '../../model/trouble.ts';
import type { Dump } from '../file/dump.ts';
import { areApiObjects } from '../file/dump.ts';
import { aboutFile } from '../file/name.ts';
import type { DumpChoice } from '../file/pick.ts';
import { snapshotIn, withoutUnwrittenClaims } from '../file/snapshot-in.ts';
import { evidenceValuesOf, unknownFieldsIn, withDumps } from '../file/to-snapshot.ts';
import { collectorOf, inFiles } from '../node/collect.ts';
import { savedHost } from '../node/host.ts';
import { podOfLogDirectory } from '../node/node-files.ts';
import { callOptionsOf, type ReadOptions } from '../request.ts';
import { type BundleFile, contentOf, hasAnswer } from './file.ts';
import { type Folder, namesIn, nodeFilesOf, textIn, withTexts } from './folder.ts';
import type { NodePlan } from './plan.ts';

export interface Bundle {
  folder: Folder;
  pick: DumpChoice | null;
  readOptions: ReadOptions;
  /** Adds what all its nodes share. */
  withShared(snapshot: Snapshot): Promise<Snapshot>;
}

interface Contents {
  answers: { file: BundleFile; dumps: Dump[] }[];
  evidence: Dump[];
  gaps: Gap[];
}

function leftOut({ name }: BundleFile, reason: string): Gap {
  return cannotTell('file-unreadable', `${name} was left out: ${reason}.`);
}

async function contentsOf(folder: Folder, files: BundleFile[]): Promise<Contents> {
  const contents: Contents = { answers: [], evidence: [], gaps: [] };
  for (const file of files) {
    const dumps = await contentOf(folder, file);
    if (dumps instanceof Trouble) {
      if (file.role === 'answer') await aboutFile(file.name, () => Promise.reject(dumps));
      contents.gaps.push(leftOut(file, dumps.message));
    } else if (hasAnswer(dumps)) contents.answers.push({ file, dumps });
    else for (const dump of dumps) contents.evidence.push(dump);
  }
  return contents;
}

/** They are read once, when the first node needs them. */
export function sharing(folder: Folder, files: BundleFile[]): Bundle['withShared'] {
  let loading: Promise<(snapshot: Snapshot) => Snapshot> | undefined;
  const load = async (): NonNullable<typeof loading> => {
    const { answers, evidence, gaps } = await contentsOf(folder, files);
    const evidenceValues = evidenceValuesOf(evidence);
    const strays = answers.map(({ file }) => leftOut(file, 'it is not from the API server'));
    const all = [...gaps, ...strays, ...unknownFieldsIn(evidence)];
    return (snapshot: Snapshot): Snapshot => withEvidence(withGaps(snapshot, all), evidenceValues);
  };
  return async (snapshot: Snapshot): Promise<Snapshot> => {
    loading ??= load();
    return (await loading)(snapshot);
  };
}

/** NODE.json comes before NODE.txt, and anything before `{}`, which may be an empty reply of another call. */
function rankOf({ file, dumps }: Contents['answers'][number]): number {
  return (dumps.every(({ kind }) => kind === 'empty') ? 2 : 0) + (file.role === 'answer' ? 0 : 1);
}

async function answerOf(answers: Contents['answers'], { pick, readOptions }: Bundle): Promise<Snapshot> {
  const [best, ...others] = answers.toSorted((a, b) => rankOf(a) - rankOf(b));
  if (!best) return newSnapshot({});
  const { file, dumps } = best;
  const twin = others.find((other) => rankOf(other) === rankOf(best));
  if (twin) throw new Trouble(`it has two files, ${file.name} and ${twin.file.name}`, 'Move one of them away.');
  const snapshot = await aboutFile(file.name, () => snapshotIn(dumps, { path: file.name, pick }, readOptions));
  const gaps = others.map((other) => leftOut(other.file, `${file.name} is of the same node`));
  return withGaps(withoutUnwrittenClaims(snapshot, file.path ?? ''), gaps);
}

/** The collectors that run on a node, on the copy of its files. */
async function withRootFiles(snapshot: Snapshot, root: Folder, readOptions: ReadOptions): Promise<Snapshot> {
  const host = { ...savedHost(root.path, callOptionsOf(readOptions)), files: nodeFilesOf(root) };
  const collected = await collectorOf(host, inFiles(without(EVIDENCE_NAMES, ['checkpoints'])))(snapshot);
  const logged = namesIn(root, 'var/log/pods').flatMap(podOfLogDirectory);
  return withNames(collected, logged);
}

/** `check` can still look at what there is, as it does on a node whose kubelet is down. */
function withoutRecords(snapshot: Snapshot): KubeletUnavailable {
  const reasons = snapshot.gaps.map(({ message }) => `\n${message}`).join('');
  return new KubeletUnavailable(
    'it has no podresources.json, other reply or checkpoint that can be read',
    `Without one, nothing says what the kubelet records. \`podres snapshot\` saves that on the node.${reasons}`,
    namesOf(evidenceOf(snapshot)).length > 0 ? snapshot : null,
  );
}

export async function readBundleNode({ name, files, root }: NodePlan, bundle: Bundle): Promise<Snapshot> {
  const { answers, evidence, gaps } = await contentsOf(bundle.folder, files);
  const answer = await answerOf(answers, bundle);
  const bootId = root && (await withTexts(root, () => textIn(root, 'proc/sys/kernel/random/boot_id')));
  const named = { ...answer, node: name ?? answer.node, bootId: answer.bootId ?? bootId };
  const joined = await bundle.withShared(withDumps(withGaps(named, gaps), evidence));
  const snapshot = root ? await withTexts(root, () => withRootFiles(joined, root, bundle.readOptions)) : joined;
  if (answers.length === 0 && snapshot.reports.length === 0 && !snapshot.allocatable) throw withoutRecords(snapshot);
  return snapshot;
}

/** What a bundle without files of its nodes has of the API server's, and a gap for each file that is left out. */
export async function apiObjectsIn(folder: Folder, files: BundleFile[]): Promise<{ dumps: Dump[]; gaps: Gap[] }> {
  const { answers, evidence, gaps } = await contentsOf(folder, files);
  // `[]` is a namespace without such objects.
  const strays = answers.filter(({ dumps }) => dumps.some(({ kind }) => kind !== 'empty'));
  return {
    dumps: evidence.filter((dump) => areApiObjects([dump])),
    gaps: [...gaps, ...strays.map(({ file }) => leftOut(file, 'it is not from the API server'))],
  };
}

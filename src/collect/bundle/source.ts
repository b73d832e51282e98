// A directory or an archive as a source: each node's answer, with all the evidence around it.
import { posix } from 'node:path';
import { withEvidence, withNames } from '../../evidence/join.ts';
import type { EvidenceValue } from '../../evidence/table.ts';
import { indexBy, once, sortedText, unique, without } from '../../model/collections.ts';
import { EVIDENCE_NAMES } from '../../model/enums.ts';
import { evidenceOf, namesOf } from '../../model/evidence.ts';
import { cannotTell, newGap, partialEvidence, withGaps } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import { KubeletUnavailable, newSnapshot } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { isDirectory } from '../../store/files.ts';
import { asLeftOver } from '../../store/snapshot-file.ts';
import { type Dump, type DumpChoice, gapsOfDumps, isFromApiServer, valuesIn } from '../file/dump.ts';
import { UnrelatedDocument } from '../file/foreign.ts';
import { aboutFile, type FileName } from '../file/name.ts';
import { SOME_NAMESPACES } from '../file/read.ts';
import { evidenceValuesOf, savedFleet, snapshotIn, withDumps, withoutUnwrittenClaims } from '../file/to-snapshot.ts';
import { collectorOf, inFiles } from '../node/collect.ts';
import { type NodeFiles, podOfLogDirectory, savedHost } from '../node/host.ts';
import { objectsSource } from '../objects.ts';
import { callOptionsOf, type ReadOptions } from '../request.ts';
import { type Source, savedNode } from '../source.ts';
import { openArchive } from './archive.ts';
import { type BundleFile, contentOf, type Folder, locate, namesIn, openDirectory, textIn } from './folder.ts';
import type { NodePlan } from './layouts.ts';
import { planOf } from './plan.ts';

interface Bundle {
  folder: Folder;
  pick: DumpChoice | null;
  readOptions: ReadOptions;
  /** What all its nodes share. */
  shared: { values: EvidenceValue[]; gaps: Gap[] };
}

interface ReadFile {
  file: BundleFile;
  dumps: Dump[];
}

function leftOut({ name }: BundleFile, reason: string): Gap {
  return cannotTell('file-unreadable', `${name} was left out: ${reason}.`);
}

/** Collectors save pods by namespace, and often choose the namespaces. Only one that takes all has kube-public. */
function lacksNamespaces({ storage }: Folder, files: ReadFile[]): boolean {
  const lists = files.flatMap(({ file, dumps }) => {
    const values = valuesIn('pods', dumps);
    return values.length > 0 ? { ...file, namespaces: unique(values.flat().map(({ namespace }) => namespace)) } : [];
  });
  const showsAll = ({ name, path, wasFound, namespaces: [first, second] }: (typeof lists)[number]): boolean => {
    if (second !== undefined || name.includes('kube-public')) return true;
    if (!wasFound) return !name.startsWith('gpu_operand_pods');
    const parts = path?.split('/') ?? [];
    const at = parts.findLastIndex((part) => part.replace(/\..*/, '') === first);
    const sibling = [...parts.slice(0, at), parts[at]?.replace(/^[^.]*/, 'kube-public')];
    return at >= 0 && storage.entryAt(sibling.join('/')) !== null;
  };
  // troubleshoot lists the namespaces that it could not read in pods-errors.json.
  const hasErrors = lists.some(({ path }) => storage.entryAt(`${posix.dirname(path ?? '')}-errors.json`));
  return lists.length > 0 && (hasErrors || !lists.some(showsAll));
}

/** An answer that cannot be read fails its node. Any other file is left out, with a gap. */
async function readFiles(folder: Folder, files: BundleFile[]): Promise<{ read: ReadFile[]; gaps: Gap[] }> {
  const read: ReadFile[] = [];
  const gaps: Gap[] = [];
  for (const file of files) {
    const dumps = await contentOf(folder, file);
    if (!(dumps instanceof Trouble)) read.push({ file, dumps: file.wasFound ? dumps.filter(isFromApiServer) : dumps });
    else if (file.role === 'answer') await aboutFile(file.name, () => Promise.reject(dumps));
    else if (file.wasFound && dumps instanceof UnrelatedDocument) continue;
    else if (/pod/i.test(file.name) && (file.wasFound || file.opening === 'objects'))
      gaps.push(partialEvidence('pods', leftOut(file, dumps.message).message));
    else gaps.push(leftOut(file, dumps.message));
  }
  return { read, gaps: lacksNamespaces(folder, read) ? [...gaps, partialEvidence('pods', SOME_NAMESPACES)] : gaps };
}

/** Two dumps of one cluster would be mixed into a moment that never was. */
function refuseSeveralDumps(files: ReadFile[]): void {
  const seenIn = new Map<string, string>();
  for (const { file, dumps } of files) {
    for (const node of valuesIn('node', dumps).flat()) {
      const key = `${node.name} ${posix.basename(file.name)}`;
      const other = seenIn.get(key) ?? file.name;
      if (other !== file.name) throw new Trouble(`it has two dumps: ${other}, ${file.name}`, 'Name the folder of one.');
      seenIn.set(key, other);
    }
  }
}

/** NODE.json comes before NODE.txt, and anything before `{}`, which may be an empty reply of another call. */
function rankOf({ file, dumps }: ReadFile): number {
  return (dumps.every(({ kind }) => kind === 'empty') ? 2 : 0) + (file.role === 'answer' ? 0 : 1);
}

async function answerOf(answers: ReadFile[], { pick, readOptions }: Bundle): Promise<Snapshot> {
  const [best, ...others] = answers.toSorted((a, b) => rankOf(a) - rankOf(b));
  if (!best) return newSnapshot({});
  const { file, dumps } = best;
  const twin = others.find((other) => rankOf(other) === rankOf(best));
  if (twin) throw new Trouble(`it has two files, ${file.name} and ${twin.file.name}`, 'Move one of them away.');
  const snapshot = await aboutFile(file.name, () => snapshotIn(dumps, { path: file.name, pick }, readOptions));
  const gaps = others.map((other) => leftOut(other.file, `${file.name} is of the same node`));
  return withGaps(withoutUnwrittenClaims(snapshot, file.path ?? ''), gaps);
}

/** Runs the collectors of a live node on the copy of its files. */
async function withRootFiles(snapshot: Snapshot, root: Folder, readOptions: ReadOptions): Promise<Snapshot> {
  const files: NodeFiles = {
    locate: (name: string) => posix.relative(root.path, locate(root, name)?.path ?? `${root.path}/${name}`),
    text: (name: string) => textIn(root, name),
    names: (name: string) => namesIn(root, name),
  };
  const host = { ...savedHost(root.path, callOptionsOf(readOptions)), files };
  const collected = await collectorOf(host, inFiles(without(EVIDENCE_NAMES, ['checkpoints'])))(snapshot);
  return withNames(collected, files.names('var/log/pods').flatMap(podOfLogDirectory));
}

async function readBundleNode({ name, files, root }: NodePlan, bundle: Bundle): Promise<Snapshot> {
  const { read, gaps } = await readFiles(bundle.folder, files);
  const answers = read.filter(({ dumps }) => dumps.some(({ kind }) => kind !== 'evidence' && kind !== 'sign'));
  const answer = await answerOf(answers, bundle);
  const bootId = answer.bootId ?? (root && textIn(root, 'proc/sys/kernel/random/boot_id'));
  const named = withGaps({ ...answer, node: name ?? answer.node, bootId }, [...gaps, ...bundle.shared.gaps]);
  const evidence = without(read, answers).flatMap(({ dumps }) => dumps);
  const joined = withEvidence(withDumps(named, evidence), bundle.shared.values);
  const snapshot = root ? await withRootFiles(joined, root, bundle.readOptions) : joined;
  if (answers.length > 0 || snapshot.reports.length > 0 || snapshot.allocatable) return snapshot;
  // `check` can still use what there is, as it does on a node whose kubelet is down.
  const reasons = snapshot.gaps.map(({ message }) => `\n${message}`).join('');
  throw new KubeletUnavailable(
    'it has no podresources.json, other reply or checkpoint that can be read',
    `Without one, nothing says what the kubelet records. \`podres snapshot\` saves that on the node.${reasons}`,
    namesOf(evidenceOf(snapshot)).length > 0 ? snapshot : null,
  );
}

export async function bundleSource({ path, pick }: FileName, readOptions: ReadOptions): Promise<Source> {
  const folder = isDirectory(path) ? openDirectory(path) : await openArchive(path);
  const plan = await planOf(folder, readOptions.needs.fromHost.includes('log'));
  await folder.storage.fetch?.([...plan.nodes.flatMap(({ files }) => files), ...plan.shared]);
  const passedOver = `Passed over, because podres found no node there: ${someOf(sortedText(plan.passedOver))}.`;
  const gaps = plan.passedOver.length > 0 ? [newGap('node-passed-over', passedOver)] : [];

  const { read, gaps: unread } = await readFiles(folder, plan.shared);
  refuseSeveralDumps(read);
  const objects = read.flatMap(({ dumps }) => dumps.filter(isFromApiServer));
  const sharedGaps = [...unread, ...gapsOfDumps(objects)];
  if (plan.nodes.length + plan.failures.length === 0 && plan.shared.length > 0)
    return { ...objectsSource(objects, sharedGaps, readOptions), gaps };

  const bundle = { folder, pick, readOptions, shared: { values: evidenceValuesOf(objects), gaps: sharedGaps } };
  const [lone] = plan.isLone ? plan.nodes : [];
  const readLone = lone && once(() => aboutFile(path, () => readBundleNode(lone, bundle)));
  if (readLone) return { sourceKind: 'file', extent: 'node', nodes: [savedNode(null, readLone)], gaps };
  const failures = indexBy(plan.failures, ({ node }): string | null => node);
  const nodes = plan.nodes.map((node) =>
    savedNode(node.name, async () => {
      const snapshot = await readBundleNode(node, bundle);
      const failure = failures.get(node.name);
      return failure?.hadFile ? asLeftOver(snapshot, failure) : snapshot;
    }),
  );
  return savedFleet(nodes, plan.failures, gaps);
}

// Which nodes a bundle has, the files of each, and the API objects that they share.
import { posix } from 'node:path';
import { groupBy, without } from '../../model/collections.ts';
import { someOf } from '../../model/phrases.ts';
import { Trouble } from '../../model/trouble.ts';
import { FAILURES_FILE, REPLY_FILE, readFailures, type SavedFailure } from '../../store/node-directory.ts';
import { ENTRY } from '../../store/recording.ts';
import { type Dump, isFromApiServer } from '../file/dump.ts';
import { UnrelatedDocument } from '../file/foreign.ts';
import { type BundleFile, contentOf, type Folder, folderIn, hasEntry, textIn } from './folder.ts';
import { type Entries, entriesFrom, entriesIn, isOneNode, type NodePlan, nodeIn, objectFilesIn } from './layouts.ts';

const BACKUP = /\.(?:json|ya?ml)(?:~|\.(?:bak|old|orig|tmp))$/;
/** must-gather has the folders of its nodes in `nodes`, beside its own notes and a list of the nodes that it skipped. */
const MUST_GATHER = { nodes: 'nodes', notes: 'debug', skipped: 'skipped_nodes.txt' };

/**
 * What the files of one name hold, from least to most. `unrelated` is a document about something else, and `failed` is
 * named as a capture but cannot be read.
 */
const CONTENTS = ['nothing', 'objects', 'evidence', 'unrelated', 'empty', 'failed', 'checkpoints', 'answer'] as const;
type Contents = (typeof CONTENTS)[number];

interface BundlePlan {
  /** The bundle is one node's, whose name may be unknown. */
  isLone: boolean;
  /** Without nodes or failures, the API objects are the source. */
  nodes: NodePlan[];
  failures: SavedFailure[];
  shared: BundleFile[];
  passedOver: string[];
}

interface LooseGroup {
  stem: string;
  files: BundleFile[];
  contents: Contents;
}

function isAtLeast(least: Contents, contents: Contents): boolean {
  return CONTENTS.indexOf(contents) >= CONTENTS.indexOf(least);
}

function contentsOfDump(dump: Dump, { name, role }: BundleFile): Contents {
  if (isFromApiServer(dump)) return 'objects';
  if (dump.kind === 'evidence') return dump.evidenceValue.name === 'checkpoints' ? 'checkpoints' : 'evidence';
  if (dump.kind !== 'empty') return dump.kind === 'broken' ? 'failed' : 'answer';
  // `{}` is an empty node only under the name of a node.
  return role === 'answer' && !/^(?:pod|claim|slice|event)s\./.test(name) ? 'empty' : 'evidence';
}

/** A folder can have thousands of nodes, so a file that begins as a reply or snapshot is not read yet. */
async function contentsOfFiles(folder: Folder, files: BundleFile[]): Promise<Contents> {
  if (files.some((file) => file.role === 'answer' && file.opening === 'reply')) return 'answer';
  const found = new Set<Contents>();
  for (const file of files) {
    const content = await contentOf(folder, file);
    if (!(content instanceof Trouble)) for (const dump of content) found.add(contentsOfDump(dump, file));
    else if (file.role === 'answer') found.add(content instanceof UnrelatedDocument ? 'unrelated' : 'failed');
    else if (file.opening === 'objects') found.add('objects');
  }
  return CONTENTS.findLast((contents) => found.has(contents)) ?? 'nothing';
}

/** The files of a folder by their names without the extension, the shortest first. */
async function looseGroupsIn({ folder, files: all }: Entries): Promise<LooseGroup[]> {
  const files = all.filter(
    ({ name }) => !BACKUP.test(name) && name !== MUST_GATHER.notes && name !== MUST_GATHER.skipped,
  );
  await folder.storage.fetch?.(files);
  const groups: LooseGroup[] = [];
  for (const [stem, group] of groupBy(files, ({ name }) => name.replace(/\.gz$/, '').replace(/\.[^.]*$/, '')))
    groups.push({ stem, files: group, contents: await contentsOfFiles(folder, group) });
  return groups.sort((a, b) => a.stem.length - b.stem.length);
}

/** Beside a folder with a reply, a folder without one is a node whose capture failed, unless it has API objects. */
function nodeFoldersIn({ folder, folders }: Entries): [string, Folder][] {
  const hasReplies = hasEntry(folder, `*/${REPLY_FILE}`);
  const isCapture = (each: Folder): boolean => hasEntry(each, REPLY_FILE) || !objectFilesIn(entriesIn(each))[0];
  return [...folders].filter(([, inner]) => isOneNode(inner) || (hasReplies && isCapture(inner)));
}

function hasNodes(entries: Entries): boolean {
  const hasReply = entries.files.some(({ role, opening }) => role === 'answer' && opening === 'reply');
  return hasReply || hasEntry(entries.folder, FAILURES_FILE) || nodeFoldersIn(entries).length > 0;
}

function failuresIn(folder: Folder): SavedFailure[] {
  const saved = hasEntry(folder, FAILURES_FILE) ? readFailures(textIn(folder, FAILURES_FILE) ?? '') : [];
  const skipped = textIn(folder, MUST_GATHER.skipped)?.match(/(?<=from node )\S+/g) ?? [];
  const error = 'must-gather could not run its collector on this node';
  return [...saved, ...skipped.map((node) => ({ node, error }))];
}

/** A group is a node's if it holds at least `least`. A node's name can have dots, so `a.b.log` may be of `a.b` or of `a`. */
function planFolder(entries: Entries, groups: LooseGroup[], least: Contents, wantsLogs: boolean): BundlePlan {
  const owners = new Map<string, NodePlan>();
  const nodeFolders = new Map(nodeFoldersIn(entries));
  for (const [folderName, inner] of nodeFolders) {
    const { name: hostName, files, root } = nodeIn(inner, wantsLogs);
    const name = hostName ?? folderName;
    if (owners.has(name)) throw new Trouble(`it has two folders for node ${name}`, 'Name one of them.');
    owners.set(name, { name, root, files: files.map((file) => ({ ...file, name: `${folderName}/${file.name}` })) });
  }
  const nodes = new Set(owners.values());
  const shared: BundleFile[] = [];
  for (const { stem, files, contents } of groups) {
    const prefixes = [...stem.matchAll(/\./g)].map(({ index }) => stem.slice(0, index));
    const isOwn = owners.has(stem) || ['answer', 'failed', 'unrelated'].includes(contents);
    const name = (!isOwn && prefixes.findLast((prefix) => owners.has(prefix))) || stem;
    const owner = owners.get(name) ?? { name, files: [], root: null };
    (contents === 'objects' && !owners.has(name) ? shared : owner.files).push(...files);
    if (contents !== 'objects') owners.set(name, owner);
    if (name === stem ? isAtLeast(least, contents) : contents === 'checkpoints') nodes.add(owner);
  }
  const unowned = without([...owners.values()], nodes).flatMap(({ files }) => files);
  const passedOver = [
    ...[...unowned, ...entries.files.filter(({ name }) => BACKUP.test(name))].map(({ name }) => name),
    ...without([...entries.folders.keys()], nodeFolders.keys()).map((name) => `${name}/`),
  ];
  return { isLone: false, nodes: [...nodes], failures: failuresIn(entries.folder), shared, passedOver };
}

/** The entries of a recording are moments of one node, and would pass for so many nodes. */
function refuseRecording({ files }: Entries): void {
  if (!files.some(({ name }) => ENTRY.test(name))) return;
  throw new Trouble(
    'it holds a recording of `podres watch --record`',
    "Give podres the recording's own directory, as DIR or DIR@TIME. Unpack an archive first:\n  tar -xf FILE",
  );
}

/** The nearest folder further down that has nodes. must-gather's other images have only API objects. */
function nodesBelow(all: Entries[]): Entries | undefined {
  const found = all.filter(hasNodes);
  const nearest = found.filter(({ name }) => name.split('/').length === found[0]?.name.split('/').length);
  nearest.forEach(refuseRecording);
  if (nearest.length < 2) return nearest[0];
  const names = nearest.map(({ name }) => name);
  throw new Trouble(`it has several bundles: ${someOf(names, 4)}`, 'Name the folder of one of them.');
}

/** The plan of `home`, which lies further down. Around must-gather's nodes are their API objects. */
async function planBelow(top: Entries, home: Entries, wantsLogs: boolean): Promise<BundlePlan> {
  const plan = await planOf(home.folder, wantsLogs);
  if (posix.basename(home.name) === MUST_GATHER.nodes) {
    const image = folderIn(top.folder, posix.dirname(home.name)) ?? top.folder;
    const around = [...entriesFrom(image)].filter(({ name }) => name.split('/')[0] !== MUST_GATHER.nodes);
    return { ...plan, shared: [...plan.shared, ...around.flatMap(objectFilesIn)] };
  }
  // What lies beside one node may be another, whose copy failed.
  const beside = without([...top.files.map(({ name }) => name), ...top.folders.keys()], home.name.split('/', 1));
  return { ...plan, passedOver: [...plan.passedOver, ...beside] };
}

export async function planOf(folder: Folder, wantsLogs: boolean): Promise<BundlePlan> {
  if (isOneNode(folder))
    return { isLone: true, nodes: [nodeIn(folder, wantsLogs)], failures: [], shared: [], passedOver: [] };
  const search = entriesFrom(folder);
  const top = search.next().value as Entries;
  const [only] = top.files.length + top.folders.size === 1 ? top.folders.values() : [];
  if (only && !hasEntry(folder, FAILURES_FILE) && !hasEntry(only, REPLY_FILE)) return planOf(only, wantsLogs);
  refuseRecording(top);
  const [groups, below] = [await looseGroupsIn(top), [...search]];
  const hasOwnNodes = groups.some(({ contents }) => isAtLeast('checkpoints', contents)) || hasNodes(top);
  // A folder with captures or API objects of its own is more than a wrapper.
  const isWrapper = groups.every(({ contents }) => contents !== 'objects' && contents !== 'failed');
  const home = !hasOwnNodes && nodesBelow(below.filter(({ name }) => isWrapper || name === MUST_GATHER.nodes));
  if (home) return planBelow(top, home, wantsLogs);

  const found = below.flatMap(objectFilesIn);
  // A collector's own notes lie beside the folders with its API objects, and are no failed captures.
  const isDump = !hasOwnNodes && found.length > 0;
  const plan = planFolder(top, groups, hasOwnNodes ? 'unrelated' : isDump ? 'checkpoints' : 'empty', wantsLogs);
  const isLone = plan.nodes.length === 1 && plan.failures.length === 0 && [...top.folders.values()].some(isOneNode);
  const unread = groups.flatMap(({ contents, files }) => (contents === 'failed' ? files.map(({ name }) => name) : []));
  const used = found.map(({ name }) => name.replace(/\/.*/, '/'));
  return {
    ...plan,
    isLone,
    shared: [...plan.shared, ...found],
    passedOver: isDump ? unread : without(plan.passedOver, used),
  };
}

// Which nodes a bundle has, the files of each, and the API objects that they share.
import { posix } from 'node:path';
import { groupBy, without } from '../../model/collections.ts';
import { someOf } from '../../model/phrases.ts';
import { Trouble } from '../../model/trouble.ts';
import { FAILURES_FILE, NODE_FILE, REPLY_FILE, readFailures, type SavedFailure } from '../../store/node-directory.ts';
import { ENTRY } from '../../store/recording.ts';
import { type Dump, isFromApiServer } from '../file/dump.ts';
import { UnrelatedDocument } from '../file/foreign.ts';
import {
  type BundleFile,
  contentOf,
  type Folder,
  fileIn,
  folderIn,
  hasEntry,
  openingIn,
  textIn,
  withTexts,
} from './folder.ts';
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

export interface Plan {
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

function isAtLeast(least: Contents, { contents }: LooseGroup): boolean {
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
  if (files.some((file) => file.role === 'answer' && openingIn(folder, file) === 'reply')) return 'answer';
  const found = new Set<Contents>();
  for (const file of files) {
    const content = await contentOf(folder, file);
    if (!(content instanceof Trouble)) for (const dump of content) found.add(contentsOfDump(dump, file));
    else if (file.role === 'answer') found.add(content instanceof UnrelatedDocument ? 'unrelated' : 'failed');
    else if (openingIn(folder, file) === 'objects') found.add('objects');
  }
  return CONTENTS.findLast((contents) => found.has(contents)) ?? 'nothing';
}

/** The files of a folder by their names without the extension, the shortest first. */
async function looseGroupsIn({ folder, files: names }: Entries): Promise<LooseGroup[]> {
  const files = without(names, [MUST_GATHER.notes, MUST_GATHER.skipped])
    .filter((name) => !BACKUP.test(name))
    .map((name) => fileIn(folder, name, NODE_FILE.test(name) ? 'answer' : 'unknown'))
    .map(
      (file): BundleFile =>
        file.role === 'answer' && openingIn(folder, file)?.endsWith('objects') ? { ...file, role: 'evidence' } : file,
    );
  await folder.storage.fetch(files);
  const groups: LooseGroup[] = [];
  for (const [stem, group] of groupBy(files, ({ name }) => name.replace(/\.gz$/, '').replace(/\.[^.]*$/, '')))
    groups.push({ stem, files: group, contents: await contentsOfFiles(folder, group) });
  return groups.sort((a, b) => a.stem.length - b.stem.length);
}

/** Beside a folder with a reply, a folder without one is a node whose capture failed, unless it has API objects. */
function nodeFoldersIn({ folder, folders }: Entries): [string, Folder][] {
  const hasReplies = hasEntry(folder, `*/${REPLY_FILE}`);
  const isCapture = (inner: Folder): boolean =>
    hasEntry(inner, REPLY_FILE) || objectFilesIn(entriesIn(inner)).length === 0;
  return [...folders].filter(([, inner]) => isOneNode(inner) || (hasReplies && isCapture(inner)));
}

function hasNodes(entries: Entries): boolean {
  const { folder, files } = entries;
  const isReply = (name: string): boolean =>
    NODE_FILE.test(name) && openingIn(folder, fileIn(folder, name, 'answer')) === 'reply';
  return hasEntry(folder, FAILURES_FILE) || nodeFoldersIn(entries).length > 0 || files.some(isReply);
}

async function failuresIn(folder: Folder): Promise<SavedFailure[]> {
  const [saved, skipped] = await withTexts(folder, () =>
    [FAILURES_FILE, MUST_GATHER.skipped].map((name) => textIn(folder, name) ?? ''),
  );
  const error = 'must-gather could not run its collector on this node';
  return [
    ...(hasEntry(folder, FAILURES_FILE) ? readFailures(saved ?? '') : []),
    ...[...(skipped ?? '').matchAll(/from node (\S+)/g)].map(([, node = '']) => ({ node, error })),
  ];
}

/** A group is a node's if it holds at least `least`. A node's name can have dots, so `a.b.log` may be of `a.b` or of `a`. */
async function planFolder(entries: Entries, groups: LooseGroup[], least: Contents, wantsLogs: boolean): Promise<Plan> {
  const nodes = new Map<string, NodePlan>();
  const nodeFolders = new Map(nodeFoldersIn(entries));
  for (const [folderName, inner] of nodeFolders) {
    const node = await nodeIn(inner, wantsLogs);
    const name = node.name ?? folderName;
    if (nodes.has(name)) throw new Trouble(`it has two folders for node ${name}`, 'Name one of them.');
    const files = node.files.map((file) => ({ ...file, name: posix.join(folderName, file.name) }));
    nodes.set(name, { ...node, name, files });
  }
  const owned = new Map([...nodes].map(([name, { files }]) => [name, files]));
  const shared: BundleFile[] = [];
  for (const group of groups) {
    const { stem, files, contents } = group;
    const prefixes = [...stem.matchAll(/\./g)].map(({ index }) => stem.slice(0, index));
    const isOwn = owned.has(stem) || ['answer', 'failed', 'unrelated'].includes(contents);
    const owner = (!isOwn && prefixes.findLast((prefix) => owned.has(prefix))) || stem;
    if (contents === 'objects' && !owned.has(owner)) shared.push(...files);
    else owned.set(owner, [...(owned.get(owner) ?? []), ...files]);
    const isNode = owner === stem ? isAtLeast(least, group) : contents === 'checkpoints';
    if (isNode && !nodes.has(owner)) nodes.set(owner, { name: owner, files: [], root: null });
  }
  const passedOver = [
    ...[...owned].flatMap(([owner, files]) => (nodes.has(owner) ? [] : files.map(({ name }) => name))),
    ...entries.files.filter((name) => BACKUP.test(name)),
    ...without([...entries.folders.keys()], nodeFolders.keys()).map((name) => `${name}/`),
  ];
  const planned = [...nodes].map(([name, node]) => ({ ...node, files: owned.get(name) ?? [] }));
  return { isLone: false, nodes: planned, failures: await failuresIn(entries.folder), shared, passedOver };
}

/** The entries of a recording are moments of one node, and would pass for so many nodes. */
function refuseRecording({ files }: Entries): void {
  if (!files.some((name) => ENTRY.test(name))) return;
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

export async function planOf(folder: Folder, wantsLogs: boolean): Promise<Plan> {
  if (isOneNode(folder))
    return { isLone: true, nodes: [await nodeIn(folder, wantsLogs)], failures: [], shared: [], passedOver: [] };
  const top = entriesIn(folder);
  const [only] = top.folders.values();
  if (
    only &&
    top.files.length + top.folders.size === 1 &&
    !hasEntry(folder, FAILURES_FILE) &&
    !hasEntry(only, REPLY_FILE)
  )
    return planOf(only, wantsLogs);
  const [, ...below] = entriesFrom(folder);
  refuseRecording(top);
  const groups = await looseGroupsIn(top);
  const hasOwnNodes = groups.some((group) => isAtLeast('checkpoints', group)) || hasNodes(top);
  // A folder with captures or API objects of its own is more than a wrapper.
  const isWrapper = groups.every(({ contents }) => contents !== 'objects' && contents !== 'failed');
  const home = hasOwnNodes ? top : nodesBelow(below.filter(({ name }) => isWrapper || name === MUST_GATHER.nodes));
  if (home && home !== top) {
    const plan = await planOf(home.folder, wantsLogs);
    // What lies beside one node may be another, whose copy failed.
    const beside = [...top.files, ...top.folders.keys()].filter((name) => name !== home.name.split('/')[0]);
    if (posix.basename(home.name) !== MUST_GATHER.nodes)
      return { ...plan, passedOver: [...plan.passedOver, ...beside] };
    const image = folderIn(folder, posix.dirname(home.name)) ?? folder;
    const around = [...entriesFrom(image)].filter(({ name }) => name.split('/')[0] !== MUST_GATHER.nodes);
    return { ...plan, shared: [...plan.shared, ...around.flatMap(objectFilesIn)] };
  }
  const found = below.flatMap(objectFilesIn);
  // A collector's own notes lie beside the folders with its API objects, and are no failed captures.
  const isDump = !home && found.length > 0;
  const plan = await planFolder(top, groups, home ? 'unrelated' : isDump ? 'checkpoints' : 'empty', wantsLogs);
  const hasOneFolder =
    plan.nodes.length === 1 && plan.failures.length === 0 && [...top.folders.values()].some(isOneNode);
  const unread = groups.flatMap(({ contents, files }) => (contents === 'failed' ? files.map(({ name }) => name) : []));
  const used = found.map(({ name }) => name.replace(/\/.*/, '/'));
  const passedOver = isDump ? unread : without(plan.passedOver, used);
  return { ...plan, isLone: hasOneFolder, shared: [...plan.shared, ...found], passedOver };
}

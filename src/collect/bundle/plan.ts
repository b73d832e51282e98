// From a bundle's names to its nodes, and the files of each.
import { posix } from 'node:path';
import { indexBy } from '../../model/collections.ts';
import { someOf } from '../../model/phrases.ts';
import { Trouble } from '../../model/trouble.ts';
import { BUNDLE_FILE, FAILURES_FILE, type RecordedFailure, readFailures } from '../../store/node-directory.ts';
import { type BundleFile, fileIn } from './file.ts';
import { type Folder, folderIn, matching, namesIn, textIn, withTexts } from './folder.ts';
import {
  HOST_NAME_FILES,
  type Layout,
  MUST_GATHER,
  NEVER_READ,
  NODE_LAYOUTS,
  type Places,
  RECORD_ENTRIES,
} from './layouts.ts';
import { mayBeAnswer, sortLooseFiles } from './loose-files.ts';

/** How many folders may lie around a bundle. */
const MOST_WRAPPERS = 4;

export interface NodePlan {
  name: string | null;
  files: BundleFile[];
  /** The copy of its root directory. */
  root: Folder | null;
}

export interface Plan {
  /** A lone node's name is not needed to tell it from others, and may be unknown. */
  isLone: boolean;
  nodes: NodePlan[];
  shared: BundleFile[];
  failures: RecordedFailure[];
  passedOver: string[];
}

/** Whether logs are wanted: they are most of a bundle, and `list` has no use for them. */
type Wants = (kind: string) => boolean;

function layoutsOf(folder: Folder): Layout[] {
  return Object.values(NODE_LAYOUTS).filter(({ marks }) => marks.some((mark) => matching(folder, mark).length > 0));
}

/** podresources.json alone does not say that the folder is one node's: it may be one NODE.json among others. */
function isOneNode(folder: Folder): boolean {
  return layoutsOf(folder).some((layout) => layout !== NODE_LAYOUTS.nodeFolder);
}

function filesAt(folder: Folder, places: Places[], wants: Wants): BundleFile[] {
  const files = places
    .flatMap((each) => Object.entries(each))
    .filter(([kind]) => wants(kind))
    .flatMap(([, patterns]) => patterns.flatMap((pattern) => matching(folder, pattern)))
    .filter((name) => name !== NEVER_READ)
    .map((name) => fileIn(folder, name, name === BUNDLE_FILE ? 'answer' : 'evidence'));
  return [...indexBy(files, ({ name }) => name).values()];
}

async function nodeIn(folder: Folder, wants: Wants): Promise<NodePlan> {
  const layouts = layoutsOf(folder);
  const root = layouts.some(({ isRoot }) => isRoot) ? folder : null;
  const names = root ? await withTexts(root, () => HOST_NAME_FILES.flatMap((file) => textIn(root, file) ?? [])) : [];
  const places = layouts.map((layout) => layout.places);
  return { name: names[0]?.toLowerCase() ?? null, files: filesAt(folder, places, wants), root };
}

function contentsOf(folder: Folder): { folders: Map<string, Folder>; files: string[] } {
  const all = namesIn(folder).map((name) => [name, folderIn(folder, name)] as const);
  return {
    folders: new Map(all.flatMap(([name, inner]) => (inner && inner.path !== folder.path ? [[name, inner]] : []))),
    files: all.flatMap(([name, inner]) => (inner ? [] : name)),
  };
}

function hasReplies(folder: Folder): boolean {
  return matching(folder, `*/${BUNDLE_FILE}`).length > 0;
}

async function fleetIn(folder: Folder, wants: Wants, ignored: string[] = []): Promise<Plan> {
  refuseRecord(folder);
  const { folders, files } = contentsOf(folder);
  // Beside a folder with a reply, one without is a node whose capture failed.
  const areAllNodes = hasReplies(folder) || (ignored.length > 0 && !files.some(mayBeAnswer));
  const nodes = new Map<string, NodePlan>();
  const passedOver: string[] = [];
  for (const [name, inner] of folders) {
    if (!areAllNodes && !isOneNode(inner)) {
      passedOver.push(`${name}/`);
      continue;
    }
    const node = await nodeIn(inner, wants);
    const nodeName = node.name ?? name;
    if (nodes.has(nodeName)) throw new Trouble(`it has two folders for node ${nodeName}`, 'Name one of them.');
    const own = node.files.map((file) => ({ ...file, name: posix.join(name, file.name) }));
    nodes.set(nodeName, { ...node, name: nodeName, files: own });
  }
  const heeded = files.filter((name) => !ignored.includes(name));
  const loose = await sortLooseFiles(folder, heeded, [...nodes.keys()]);
  for (const [name, own] of loose.nodes) {
    const node = nodes.get(name) ?? { name, files: [], root: null };
    nodes.set(name, { ...node, files: [...node.files, ...own] });
  }
  const record = await withTexts(folder, () => textIn(folder, FAILURES_FILE));
  return {
    isLone: false,
    nodes: [...nodes.values()],
    shared: loose.shared,
    failures: matching(folder, FAILURES_FILE).length > 0 ? readFailures(record ?? '') : [],
    passedOver: [...passedOver, ...loose.passedOver],
  };
}

async function mustGatherIn(folder: Folder, nodes: Folder, wants: Wants): Promise<Plan> {
  const { notes, skipped, places } = MUST_GATHER;
  const plan = await fleetIn(nodes, wants, [notes, skipped]);
  const lines = await withTexts(nodes, () => textIn(nodes, skipped) ?? '');
  const failures = [...lines.matchAll(/from node (\S+)/g)].map(([, node = '']) => ({
    node,
    error: 'must-gather could not run its collector on this node',
  }));
  return {
    ...plan,
    shared: [...plan.shared, ...filesAt(folder, [places], wants)],
    failures: [...plan.failures, ...failures],
    passedOver: [...plan.passedOver, ...namesIn(folder).filter(mayBeAnswer)],
  };
}

function gatheredNodesIn(folder: Folder): Folder | null {
  return hasReplies(folder) ? null : folderIn(folder, MUST_GATHER.nodes);
}

export function hasLayout(folder: Folder): boolean {
  return isOneNode(folder) || gatheredNodesIn(folder) !== null;
}

/** The folders that have a layout, here or a little further down. Links can lead to one folder in many ways. */
function bundlesIn(top: Folder, depth: number): Folder[] {
  const reached = new Map([[top.path, { folder: top, level: 0 }]]);
  const bundles: Folder[] = [];
  for (const { folder, level } of reached.values()) {
    if (hasLayout(folder)) bundles.push(folder);
    else if (level < depth) {
      for (const [name, inner] of contentsOf(folder).folders) {
        if (MUST_GATHER.objects.includes(name) || reached.has(inner.path)) continue;
        reached.set(inner.path, { folder: inner, level: level + 1 });
      }
    }
  }
  return bundles;
}

/** Its entries are moments of one node, and would pass for so many nodes. */
function refuseRecord(folder: Folder): void {
  if ([RECORD_ENTRIES, `*/${RECORD_ENTRIES}`].every((pattern) => matching(folder, pattern).length === 0)) return;
  throw new Trouble(
    'it holds a record of `podres watch --record`',
    "Give podres the record's own directory, as DIR or DIR@TIME. Unpack an archive first:\n  tar -xf FILE",
  );
}

/** The bundle that this folder only wraps, as must-gather's top folder does. */
function wrappedIn(folder: Folder, depth: number): Folder | null {
  const { folders, files } = contentsOf(folder);
  if (files.some(mayBeAnswer) || hasReplies(folder) || matching(folder, FAILURES_FILE).length > 0) return null;
  const [first, ...others] = bundlesIn(folder, depth);
  if (!first) return files.length === 0 && folders.size === 1 ? ([...folders.values()][0] ?? null) : null;
  if (others.length === 0) return first;
  if ([...folders.values()].some(isOneNode)) return null;
  const names = [first, ...others].map(({ path }) => posix.relative(folder.path, path));
  throw new Trouble(`it has several bundles: ${someOf(names, 4)}`, 'Name the folder of one of them.');
}

export async function planOf(folder: Folder, wants: Wants, depth = MOST_WRAPPERS): Promise<Plan> {
  if (isOneNode(folder))
    return { isLone: true, nodes: [await nodeIn(folder, wants)], shared: [], failures: [], passedOver: [] };
  const gathered = gatheredNodesIn(folder);
  if (gathered) return mustGatherIn(folder, gathered, wants);
  const wrapped = depth > 0 ? wrappedIn(folder, depth) : null;
  if (!wrapped) return fleetIn(folder, wants);
  const plan = await planOf(wrapped, wants, depth - 1);
  if (gatheredNodesIn(wrapped)) return plan;
  // What lies beside one node may be another, whose copy failed.
  const [wayIn] = posix.relative(folder.path, wrapped.path).split('/');
  return { ...plan, passedOver: [...plan.passedOver, ...namesIn(folder).filter((name) => name !== wayIn)] };
}

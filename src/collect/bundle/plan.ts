// From a bundle's names to its nodes, and the files of each.
import { posix } from 'node:path';
import { without } from '../../model/collections.ts';
import { newGap } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { FAILURES_FILE, readFailures, type SavedFailure } from '../../store/node-directory.ts';
import { ENTRY } from '../../store/recording.ts';
import type { BundleFile } from './file.ts';
import { type Folder, matching, namesIn, textIn, withTexts } from './folder.ts';
import { HOST_NAME_FILES, MUST_GATHER, type ObjectLayout } from './layouts.ts';
import { apiObjectsAmong, mayBeAnswer, sortLooseFiles } from './loose-files.ts';
import {
  entriesIn,
  filesAt,
  gatheredNodesIn,
  hasLayout,
  hasNodeLayout,
  hasReplies,
  isOneNode,
  layoutsOf,
  objectLayoutOf,
  type Wants,
} from './recognise.ts';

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
  failures: SavedFailure[];
  passedOver: string[];
  /** Set where no node has a file of its own, so that the shared API objects are the source. */
  objects?: { gaps: Gap[] };
}

async function nodeIn(folder: Folder, wants: Wants): Promise<NodePlan> {
  const layouts = layoutsOf(folder);
  const root = layouts.some(({ isRoot }) => isRoot) ? folder : null;
  const names = await withTexts(folder, () => HOST_NAME_FILES.flatMap((file) => textIn(folder, file) ?? []));
  const places = layouts.map((layout) => layout.places);
  return { name: names[0]?.toLowerCase() ?? null, files: filesAt(folder, places, wants), root };
}

function objectPlan(shared: BundleFile[], gaps: Gap[], passedOver: string[] = []): Plan {
  return { isLone: false, nodes: [], shared, failures: [], passedOver, objects: { gaps } };
}

function objectsIn(folder: Folder, { places, completeWith }: ObjectLayout, wants: Wants): Plan {
  const isComplete = completeWith.some((name) => matching(folder, name).length > 0);
  const message = 'The bundle may have the pods of some namespaces only, and others may hold devices too.';
  return objectPlan(filesAt(folder, [places], wants), isComplete ? [] : [newGap('cannot-tell', message)]);
}

async function fleetIn(folder: Folder, wants: Wants, ignored: string[] = []): Promise<Plan> {
  refuseRecord(folder);
  const { folders, files } = entriesIn(folder);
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
  const hasFailures = matching(folder, FAILURES_FILE).length > 0;
  const objects = nodes.size === 0 && !hasFailures && (await apiObjectsAmong(folder, heeded));
  if (objects) {
    const others = without(
      heeded,
      objects.map(({ name }) => name),
    );
    return objectPlan(objects, [], [...passedOver, ...others]);
  }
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
    failures: hasFailures ? readFailures(record ?? '') : [],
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

/** The folders that have a layout, here or a little further down. Links can lead to one folder in many ways. */
function bundlesIn(top: Folder, depth: number): Folder[] {
  const reached = new Map([[top.path, { folder: top, level: 0 }]]);
  const bundles: Folder[] = [];
  for (const { folder, level } of reached.values()) {
    if (hasLayout(folder)) bundles.push(folder);
    else if (level < depth) {
      for (const [name, inner] of entriesIn(folder).folders) {
        if (MUST_GATHER.objects.includes(name) || reached.has(inner.path)) continue;
        reached.set(inner.path, { folder: inner, level: level + 1 });
      }
    }
  }
  return bundles;
}

/** Its entries are moments of one node, and would pass for so many nodes. */
function refuseRecord(folder: Folder): void {
  const names = ['*.gz', '*/*.gz'].flatMap((pattern) => matching(folder, pattern));
  if (!names.some((name) => ENTRY.test(posix.basename(name)))) return;
  throw new Trouble(
    'it holds a record of `podres watch --record`',
    "Give podres the record's own directory, as DIR or DIR@TIME. Unpack an archive first:\n  tar -xf FILE",
  );
}

/** The bundle that this folder only wraps, as must-gather's top folder does. */
function wrappedIn(folder: Folder, depth: number): Folder | null {
  const { folders, files } = entriesIn(folder);
  if (files.some(mayBeAnswer) || hasReplies(folder) || matching(folder, FAILURES_FILE).length > 0) return null;
  const bundles = bundlesIn(folder, depth);
  // Each image of a must-gather has a folder, and most have API objects alone.
  const [first, ...others] = bundles.some(hasNodeLayout) ? bundles.filter(hasNodeLayout) : bundles;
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
  const plan = gathered && (await mustGatherIn(folder, gathered, wants));
  const layout = plan?.nodes.some(({ files }) => files.length > 0) ? null : objectLayoutOf(folder);
  if (layout) return objectsIn(folder, layout, wants);
  if (plan) return plan;
  const wrapped = depth > 0 ? wrappedIn(folder, depth) : null;
  if (!wrapped) return fleetIn(folder, wants);
  const inner = await planOf(wrapped, wants, depth - 1);
  if (gatheredNodesIn(wrapped) || inner.objects) return inner;
  // What lies beside one node may be another, whose copy failed.
  const [wayIn] = posix.relative(folder.path, wrapped.path).split('/');
  return { ...inner, passedOver: [...inner.passedOver, ...namesIn(folder).filter((name) => name !== wayIn)] };
}

// Which layout a folder has, by the names in it.

import { indexBy } from '../../model/collections.ts';
import { REPLY_FILE } from '../../store/node-directory.ts';
import { type BundleFile, fileIn } from './file.ts';
import { type Folder, folderIn, matching, namesIn } from './folder.ts';
import {
  CLUSTER_DUMP_MARK,
  type Layout,
  MUST_GATHER,
  NEVER_READ,
  NODE_LAYOUTS,
  OBJECT_LAYOUTS,
  type ObjectLayout,
  type Places,
} from './layouts.ts';
import { mayBeAnswer } from './loose-files.ts';

/** Whether logs are wanted: they are most of a bundle, and `list` has no use for them. */
export type Wants = (kind: string) => boolean;

export function layoutsOf(folder: Folder): Layout[] {
  return Object.values(NODE_LAYOUTS).filter(({ marks }) => marks.some((mark) => matching(folder, mark).length > 0));
}

/** podresources.json alone does not say that the folder is one node's: it may be one NODE.json among others. */
export function isOneNode(folder: Folder): boolean {
  const isMarked = layoutsOf(folder).some((layout) => layout !== NODE_LAYOUTS.nodeFolder);
  return isMarked && matching(folder, CLUSTER_DUMP_MARK).length === 0;
}

export function filesAt(folder: Folder, places: Places[], wants: Wants): BundleFile[] {
  const files = places
    .flatMap((each) => Object.entries(each))
    .filter(([kind]) => wants(kind))
    .flatMap(([, patterns]) => patterns.flatMap((pattern) => matching(folder, pattern)))
    .filter((name) => name !== NEVER_READ)
    .map((name) => fileIn(folder, name, name === REPLY_FILE ? 'answer' : 'evidence'));
  return [...indexBy(files, ({ name }) => name).values()];
}

export function entriesIn(folder: Folder): { folders: Map<string, Folder>; files: string[] } {
  const all = namesIn(folder).map((name) => [name, folderIn(folder, name)] as const);
  return {
    folders: new Map(all.flatMap(([name, inner]) => (inner && inner.path !== folder.path ? [[name, inner]] : []))),
    files: all.flatMap(([name, inner]) => (inner ? [] : name)),
  };
}

export function hasReplies(folder: Folder): boolean {
  return matching(folder, `*/${REPLY_FILE}`).length > 0;
}

export function gatheredNodesIn(folder: Folder): Folder | null {
  return hasReplies(folder) ? null : folderIn(folder, MUST_GATHER.nodes);
}

/** Null where nodes have files of their own there, which tell more. */
export function objectLayoutOf(folder: Folder): ObjectLayout | null {
  const has = (pattern: string): boolean => matching(folder, pattern).length > 0;
  const layout = Object.values(OBJECT_LAYOUTS).find(({ marks }) => marks.some(has));
  if (!layout || has(CLUSTER_DUMP_MARK)) return layout ?? null;
  const { folders, files } = entriesIn(folder);
  // Pods in a folder of a node, or beside the files of nodes, make no dump of the cluster.
  const isDump = files
    .filter(mayBeAnswer)
    .join()
    .match(/^nodes\.\w+$/);
  if (layout === OBJECT_LAYOUTS.clusterInfoDump && !isDump) return null;
  const hasNodes = hasReplies(folder) || [...folders.values()].some(isOneNode);
  return hasNodes || matching(folder, `${MUST_GATHER.nodes}/*/${REPLY_FILE}`).length > 0 ? null : layout;
}

export function hasNodeLayout(folder: Folder): boolean {
  return isOneNode(folder) || gatheredNodesIn(folder) !== null;
}

export function hasLayout(folder: Folder): boolean {
  return hasNodeLayout(folder) || objectLayoutOf(folder) !== null;
}

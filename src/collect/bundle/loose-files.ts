// A folder of NODE.* files. A node's name can have dots, so where the names leave doubt the content decides.
import { EVIDENCE } from '../../evidence/table.ts';
import { groupBy } from '../../model/collections.ts';
import { Trouble } from '../../model/trouble.ts';
import { NODE_FILE } from '../../store/node-directory.ts';
import type { Dump } from '../file/dump.ts';
import { areApiObjects } from '../file/dump.ts';
import { UnrelatedDocument } from '../file/foreign.ts';
import { type BundleFile, contentOf, fileIn } from './file.ts';
import type { Folder } from './folder.ts';

const BACKUP = /\.(?:json|ya?ml)(?:~|\.(?:bak|old|orig|tmp))$/;
const NAMED_AS_OBJECTS = /(?:pod|node|claim|slice|event)s?(?:-?list)?$/i;

export interface LooseFiles {
  nodes: Map<string, BundleFile[]>;
  shared: BundleFile[];
  passedOver: string[];
}

/** From least to most. `records` are checkpoints, which can stand for a node, and `other` cannot be read. */
const WORTH = ['other', 'shared', 'evidence', 'records', 'empty', 'answer'] as const;
type Worth = (typeof WORTH)[number];

export function mayBeAnswer(name: string): boolean {
  return NODE_FILE.test(name);
}

function stemOf({ name }: BundleFile): string {
  return name.replace(/\.gz$/, '').replace(/\.[^.]*$/, '');
}

/** `a.b.c` gives `a.b` and `a`. */
function prefixesOf(stem: string): string[] {
  return [...stem.matchAll(/\./g)].map(({ index }) => stem.slice(0, index)).reverse();
}

function worthOfDump(dump: Dump): Worth {
  if (dump.kind !== 'evidence') return dump.kind === 'empty' ? 'empty' : 'answer';
  if (dump.evidenceValue.name === 'checkpoints') return 'records';
  return EVIDENCE[dump.evidenceValue.name].scope === 'cluster' ? 'shared' : 'evidence';
}

async function worthOf(folder: Folder, files: BundleFile[]): Promise<Worth> {
  const found = new Set<Worth>();
  for (const file of files) {
    const content = await contentOf(folder, file);
    // A capture that failed is still a node's.
    if (content instanceof Trouble) found.add(file.role === 'answer' ? 'answer' : 'other');
    else for (const dump of content) found.add(worthOfDump(dump));
  }
  return WORTH.findLast((worth) => found.has(worth)) ?? 'other';
}

function looseFilesIn(folder: Folder, names: string[]): BundleFile[] {
  return names
    .filter((name) => !BACKUP.test(name))
    .map((name) => fileIn(folder, name, mayBeAnswer(name) ? 'answer' : 'unknown'));
}

export async function sortLooseFiles(folder: Folder, names: string[], known: string[]): Promise<LooseFiles> {
  const files = looseFilesIn(folder, names);
  await folder.storage.fetch(files);
  const stems = groupBy(files, stemOf);
  const owners = new Map<string, BundleFile[]>(known.map((node) => [node, []]));
  const nodes = new Set(known);
  const shared: BundleFile[] = [];

  for (const [stem, group] of [...stems].sort(([a], [b]) => a.length - b.length)) {
    const parent = prefixesOf(stem).find((prefix) => owners.has(prefix));
    const isNamedAsNode = group.some(({ role }) => role === 'answer');
    const isPlain = nodes.has(stem) || (isNamedAsNode && parent === undefined && !NAMED_AS_OBJECTS.test(stem));
    const worth = isPlain ? 'answer' : await worthOf(folder, group);
    const owner = worth === 'answer' ? stem : (parent ?? stem);
    if (worth === 'shared' && owner === stem) shared.push(...group);
    else owners.set(owner, [...(owners.get(owner) ?? []), ...group]);
    // `{}` is an empty node only under the name of a node.
    const isEmptyNode = worth === 'empty' && isNamedAsNode && !/^(?:pod|claim|slice)s$/.test(stem);
    if (worth === 'answer' || worth === 'records' || (isEmptyNode && owner === stem)) nodes.add(owner);
  }
  const unowned = [...owners].flatMap(([owner, group]) => (nodes.has(owner) ? [] : group.map(({ name }) => name)));
  return {
    nodes: new Map([...owners].filter(([owner]) => nodes.has(owner))),
    shared,
    passedOver: [...unowned, ...names.filter((name) => BACKUP.test(name))],
  };
}

/** The files of API objects, if no file can be a node's. In a folder of nodes, the first that it reads tells. */
export async function apiObjectsAmong(folder: Folder, names: string[]): Promise<BundleFile[] | null> {
  const files = looseFilesIn(folder, names);
  await folder.storage.fetch(files);
  const objects: BundleFile[] = [];
  for (const file of files) {
    const content = await contentOf(folder, file);
    if (content instanceof Trouble) {
      if (file.role === 'answer' && !(content instanceof UnrelatedDocument)) return null;
    } else if (areApiObjects(content)) objects.push(file);
    else if (content.some((dump) => worthOfDump(dump) !== 'evidence')) return null;
  }
  return objects.length > 0 ? objects : null;
}

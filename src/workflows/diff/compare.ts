// Reading two sources node by node, for a diff.
import { type Difference, differenceOf } from '../../analysis/diff/diff.ts';
import type { Resolved } from '../../analysis/resolved.ts';
import { LIVE, openBareSource, refuseOtherNode, withGivenEvidence } from '../../collect/open.ts';
import type { ReadOptions } from '../../collect/request.ts';
import type { NodeSource, Source } from '../../collect/source.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { compare } from '../../view/comparison.ts';
import { confirmed } from '../confirm.ts';
import type { NoteNames } from '../filter-typos.ts';
import { readNode, withLog } from '../read-node.ts';
import type { NodePairs } from './pair-nodes.ts';

export type Compared = Omit<Difference, 'resolved'> & { resolved: Resolved };

export interface Sides {
  before: Source;
  after: Source;
}

/** With a live AFTER, --node-selector chooses among the live nodes only. */
export function openBefore(text: string, readOptions: ReadOptions): Promise<Source> {
  const { nodes } = readOptions.request;
  const choice = text === LIVE || (nodes && 'names' in nodes) ? nodes : null;
  return openBareSource(text, { ...readOptions, request: { ...readOptions.request, nodes: choice } });
}

/** The evidence of `--with` is about AFTER. */
export async function openSides(beforeText: string, afterText: string, readOptions: ReadOptions): Promise<Sides> {
  const before = await openBefore(beforeText, readOptions);
  const after = await openBareSource(afterText, readOptions);
  // Against a live node, a file may go by the host's name where --node has the Node's.
  if (before.sourceKind === 'file' && after.sourceKind === 'file') {
    await refuseOtherNode(beforeText, before, readOptions);
    await refuseOtherNode(afterText, after, readOptions);
  }
  return { before, after: await withGivenEvidence(after, readOptions) };
}

export async function readBefore(
  after: NodeSource,
  pairs: NodePairs,
  readOptions: ReadOptions,
): Promise<Snapshot | undefined> {
  const node = pairs.beforeOf(after);
  try {
    return node && (await readNode(node, pairs.before, readOptions));
  } catch (error) {
    throw error instanceof Trouble && after.name ? new Trouble(`BEFORE: ${error.message}`, error.advice) : error;
  } finally {
    await node?.reader.close();
  }
}

export async function compareNode(
  after: NodeSource,
  pairs: NodePairs,
  readOptions: ReadOptions,
  noteNames: NoteNames,
): Promise<Compared> {
  const before = await readBefore(after, pairs, readOptions);

  // Only a failed node goes without its pair, and then one of the two reads throws.
  const analyse = async (): Promise<Compared> => {
    const later = await withLog(await readNode(after, pairs.after, readOptions, before), after, readOptions, before);
    const difference = differenceOf(compare(noteNames(before as Snapshot), noteNames(later)));
    return { ...difference, resolved: difference.resolved() };
  };
  return confirmed(analyse, pairs.after, readOptions);
}

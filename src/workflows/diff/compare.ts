// Reads the two sides of a diff, pairs their nodes, and compares each pair.
import { type Difference, differenceOf } from '../../analysis/diff/diff.ts';
import type { Resolved } from '../../analysis/resolved.ts';
import { LIVE, openBareSource, refuseOtherNode, withGivenEvidence } from '../../collect/open.ts';
import type { ReadOptions } from '../../collect/request.ts';
import type { NodeSource, Source } from '../../collect/source.ts';
import { indexBy } from '../../model/collections.ts';
import { newGap } from '../../model/gap.ts';
import { counted, someOf } from '../../model/phrases.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { compare } from '../../view/comparison.ts';
import type { RememberNames } from '../filter-typos.ts';
import { confirmed, readNode, withLog } from '../read-node.ts';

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
  // Against a live node, a file may have the host name while --node has the Node's name.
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
  rememberNames: RememberNames,
): Promise<Compared> {
  const before = await readBefore(after, pairs, readOptions);

  // Only a failed node has no counterpart, and then one of the two reads throws.
  const analyse = async (): Promise<Compared> => {
    const later = await withLog(await readNode(after, pairs.after, readOptions, before), after, readOptions, before);
    const difference = differenceOf(compare(rememberNames(before as Snapshot), rememberNames(later)));
    return { ...difference, resolved: difference.resolved() };
  };
  return confirmed(analyse, pairs.after, readOptions);
}

export interface NodePairs {
  before: Source;
  /** AFTER's nodes that are to be read, with a gap for those that one side lacks. */
  after: Source;
  beforeOf(node: NodeSource): NodeSource | undefined;
}

async function nameOf([node]: NodeSource[]): Promise<string | null> {
  try {
    return node?.name ?? (await node?.reader.read())?.snapshot.node ?? null;
  } finally {
    await node?.reader.close();
  }
}

function namesIn({ nodes }: Source): string {
  const names = nodes.flatMap(({ name }) => name ?? []);
  return someOf(names, 4);
}

/** When a directory is compared with one node, only its file of that node is used. */
async function narrowedTo(other: Source, fleet: Source): Promise<Source> {
  if (fleet.extent === 'node' || other.extent === 'fleet') return fleet;
  const name = await nameOf(other.nodes);
  const node = fleet.nodes.find((each) => each.name === name);
  if (node) return { ...fleet, extent: 'node', nodes: [node] };
  throw new Trouble(
    `one side is ${name === null ? 'a node without a name' : `node ${name}`}, and the other has ${namesIn(fleet)}`,
    'Name the file of the node to compare it with, or give --node NAME.',
  );
}

export async function pairNodes(fullBefore: Source, fullAfter: Source): Promise<NodePairs> {
  const before = await narrowedTo(fullAfter, fullBefore);
  const after = await narrowedTo(fullBefore, fullAfter);
  const gaps = [
    ...(before.gaps ?? []).map((gap) => ({ ...gap, message: `BEFORE: ${gap.message}` })),
    ...(after.gaps ?? []),
  ];
  if (before.extent === 'node') return { before, after: { ...after, gaps }, beforeOf: () => before.nodes[0] };

  const [earlier, later] = [before, after].map(({ nodes }) => indexBy(nodes, (node) => node.name));
  const isPaired = ({ name }: NodeSource): boolean => Boolean(earlier?.has(name) && later?.has(name));
  const alone = (side: string, { nodes }: Source): Gap[] => {
    const names = nodes.flatMap((node) => (isPaired(node) || node.hasFailed ? [] : (node.name ?? [])));
    const message = `${counted(names.length, 'node')} only in ${side}, and so not compared: ${names.join(', ')}.`;
    return names.length > 0 ? [newGap('different-nodes', message)] : [];
  };
  // A failure is reported even where the other side does not have the node.
  const nodes = [
    ...after.nodes.filter((node) => isPaired(node) || node.hasFailed),
    ...before.nodes.filter((node) => !isPaired(node) && node.hasFailed),
  ];
  if (!after.nodes.some(isPaired)) {
    throw new Trouble(
      'BEFORE and AFTER have no node in common',
      `Nodes are paired by name. BEFORE has ${namesIn(before)}, and AFTER has ${namesIn(after)}.`,
    );
  }
  return {
    before,
    after: { ...after, nodes, gaps: [...alone('BEFORE', before), ...alone('AFTER', after), ...gaps] },
    beforeOf: (node: NodeSource) => earlier?.get(node.name),
  };
}

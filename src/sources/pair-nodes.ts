// Which node of BEFORE goes with which node of AFTER.
import { indexBy } from '../model/collections.ts';
import { someOf } from '../model/phrases.ts';
import { Trouble } from '../model/trouble.ts';
import { type NodeSource, oneNode, type Source } from './source.ts';

export interface NodePairs {
  /** AFTER's nodes that are to be read. */
  after: Source;
  beforeOf(node: NodeSource): NodeSource | undefined;
  /** On one side only. */
  onlyBefore: string[];
  onlyAfter: string[];
}

async function nameOf([node]: NodeSource[]): Promise<string | null> {
  return node?.name ?? (await node?.read())?.node ?? null;
}

/** Against one node, a directory stands for its file of that node. */
async function narrowedTo(other: Source, fleet: Source): Promise<Source> {
  if (!fleet.isFleet || other.isFleet) return fleet;
  const name = await nameOf(other.nodes);
  const node = fleet.nodes.find((each) => each.name === name);
  if (node) return oneNode(node, fleet.isLive);
  const names = fleet.nodes.flatMap((each) => each.name ?? []);
  throw new Trouble(
    `one side is ${name === null ? 'a node without a name' : `node ${name}`}, and the other has ${someOf(names)}`,
    'Name the file of the node to compare it with, or give --node NAME.',
  );
}

export async function pairNodes(wholeBefore: Source, wholeAfter: Source): Promise<NodePairs> {
  const before = await narrowedTo(wholeAfter, wholeBefore);
  const after = await narrowedTo(wholeBefore, wholeAfter);
  if (!before.isFleet) return { after, beforeOf: () => before.nodes[0], onlyBefore: [], onlyAfter: [] };

  const [earlier, later] = [before, after].map(({ nodes }) => indexBy(nodes, (node) => node.name));
  const isPaired = ({ name }: NodeSource): boolean => Boolean(earlier?.has(name) && later?.has(name));
  const alone = ({ nodes }: Source): string[] =>
    nodes.flatMap((node) => (isPaired(node) || node.hasFailed ? [] : (node.name ?? [])));
  // A failure is reported even where the other side does not have the node.
  const nodes = [
    ...after.nodes.filter((node) => isPaired(node) || node.hasFailed),
    ...before.nodes.filter((node) => !isPaired(node) && node.hasFailed),
  ];
  if (!after.nodes.some(isPaired)) {
    throw new Trouble('BEFORE and AFTER have no node in common', 'Nodes are paired by the names of their files.');
  }
  return {
    after: { ...after, nodes, concurrency: Math.max(before.concurrency, after.concurrency) },
    beforeOf: (node: NodeSource) => earlier?.get(node.name),
    onlyBefore: alone(before),
    onlyAfter: alone(after),
  };
}

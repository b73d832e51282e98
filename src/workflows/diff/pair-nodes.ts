// Which node of BEFORE goes with which node of AFTER.

import type { NodeSource, Source } from '../../collect/source.ts';
import { indexBy } from '../../model/collections.ts';
import { newGap } from '../../model/gap.ts';
import { counted, someOf } from '../../model/phrases.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';

export interface NodePairs {
  before: Source;
  /** AFTER's nodes that are to be read, with a gap for those that one side lacks. */
  after: Source;
  beforeOf(node: NodeSource): NodeSource | undefined;
}

async function nameOf([node]: NodeSource[]): Promise<string | null> {
  try {
    return node?.name ?? (await node?.reader.look())?.snapshot.node ?? null;
  } finally {
    await node?.reader.close();
  }
}

function namesIn({ nodes }: Source): string {
  return someOf(
    nodes.flatMap(({ name }) => name ?? []),
    4,
  );
}

/** Against one node, a directory stands for its file of that node. */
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

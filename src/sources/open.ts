import type { Context } from '../cli/context.ts';
import type { SourceFlags } from '../cli/flags.ts';
import { withNames } from '../model/evidence.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import { loggedPods } from '../node/node-files.ts';
import { Unsettled } from '../node/settle.ts';
import { fileSource } from './file/source.ts';
import { loadEvidence } from './given-evidence.ts';
import { localSource } from './live.ts';
import type { Needs, NodeSource, Source } from './source.ts';

export const LIVE = 'live';

function namesNodes({ node, allNodes, nodeSelector }: SourceFlags): boolean {
  return Boolean(node || allNodes || nodeSelector !== undefined);
}

/** Of saved nodes, `--node` picks some. Labels are not saved. */
function pickNodes(source: Source, { node: names, nodeSelector }: SourceFlags): Source {
  if (nodeSelector !== undefined) {
    throw new Trouble('--node-selector needs a live cluster', 'Saved nodes have no labels: pick them with --node.');
  }
  if (!names || !source.isFleet) return source;
  const missing = names.find((name) => !source.nodes.some((node) => node.name === name));
  if (missing) throw new Trouble(`the source has no node ${missing}`, 'Leave out --node to see the nodes it has.');
  const nodes = source.nodes.filter(({ name }) => name !== null && names.includes(name));
  return { ...source, nodes, isFleet: nodes.length > 1 };
}

/** The source without the evidence of `--with`. */
export async function openBareSource(
  text: string,
  flags: SourceFlags,
  needs: Needs,
  context: Context,
): Promise<Source> {
  if (text !== LIVE) return pickNodes(await fileSource(text, flags, context), flags);
  if (namesNodes(flags)) return (await import('./cluster.ts')).clusterSource(flags, needs, context);
  if (flags.context !== undefined || flags.kubeconfig !== undefined) {
    throw new Trouble(
      '--context and --kubeconfig need nodes to read',
      'Add --node NAME, --all-nodes or --node-selector.',
    );
  }
  return localSource(flags, needs, context);
}

export async function withGivenEvidence(source: Source, flags: SourceFlags, context: Context): Promise<Source> {
  const addEvidence = await loadEvidence(flags.with ?? [], source.isFleet, context);
  const complete = async (snapshot: Snapshot, node: NodeSource): Promise<Snapshot> => {
    const joined = await addEvidence(snapshot, node.name);
    // A saved file may be from any node, so only an explicit --host-root lends it names.
    return source.isLive || flags.hostRoot === undefined ? joined : withNames(joined, loggedPods(flags.hostRoot));
  };
  const read = async (node: NodeSource, before?: Snapshot): Promise<Snapshot> => {
    try {
      return await complete(await node.read(before), node);
    } catch (error) {
      throw error instanceof Unsettled ? new Unsettled(error.message, await complete(error.snapshot, node)) : error;
    }
  };
  return {
    ...source,
    nodes: source.nodes.map((node) => ({ ...node, read: (before?: Snapshot) => read(node, before) })),
  };
}

export async function openSource(
  text: string | undefined,
  flags: SourceFlags,
  needs: Needs,
  context: Context,
): Promise<Source> {
  const source = await openBareSource(text ?? LIVE, flags, needs, context);
  const [lone] = source.isLive || source.isFleet ? [] : source.nodes;
  const saved = flags.node && (await lone?.read())?.node;
  if (saved && !flags.node?.includes(saved)) {
    throw new Trouble(
      `${text} is from node ${saved}, not from ${flags.node?.join(' or ')}`,
      'Check --node and the file.',
    );
  }
  return withGivenEvidence(source, flags, context);
}

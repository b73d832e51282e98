// Opens the source that the user named, as nodes that can be read.
import { withNames } from '../evidence/join.ts';
import { readPodList } from '../evidence/pods/parse.ts';
import { without } from '../model/collections.ts';
import { evidenceOf, namesOf } from '../model/evidence.ts';
import type { PodStatus } from '../model/schema/pod-list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { Extent } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import type { GivenEvidence } from './file/given-evidence.ts';
import { collectorOf, inFiles } from './node/collect.ts';
import { loggedPods, savedHost } from './node/host.ts';
import { callOptionsOf, type NodeChoice, type ReadOptions, usesKubectl } from './request.ts';
import { adding, type Source } from './source.ts';

export const LIVE = 'live';

/** Applies `--node` to a source with several saved nodes. */
export function pickNodes<T extends { extent: Extent; nodes: { name: string | null }[] }>(
  source: T,
  choice: NodeChoice | null,
): T {
  if (choice && 'selector' in choice && choice.selector !== null)
    throw new Trouble('--node-selector needs a live cluster', 'Saved nodes have no labels. Choose them with --node.');
  if (!choice || !('names' in choice) || source.extent === 'node') return source;
  const missing = choice.names.find((name) => !source.nodes.some((node) => node.name === name));
  if (missing) throw new Trouble(`the source has no node ${missing}`, 'Leave out --node to see the nodes it has.');
  const nodes = source.nodes.filter(({ name }) => name !== null && choice.names.includes(name));
  return { ...source, nodes, extent: nodes.length > 1 ? 'fleet' : 'node' };
}

/** The source without the evidence of `--with`. */
export async function openBareSource(text: string, readOptions: ReadOptions): Promise<Source> {
  const { nodes, noAgent } = readOptions.request;
  // Loading code is most of a short run, so each kind of source is loaded only when it is used.
  if (text !== LIVE) {
    const history = (await import('./recording.ts')).recordingSource(text, readOptions);
    return pickNodes(history ?? (await (await import('./file/source.ts')).fileSource(text, readOptions)), nodes);
  }
  if (nodes) {
    const { agentsSource, apiServerSource } = await import('./cluster/source.ts');
    return noAgent ? apiServerSource(nodes, readOptions) : agentsSource(nodes, readOptions);
  }
  const local = (await import('./node/local.ts')).localSource(readOptions);
  // On a node, kubectl is run only if the user names a context or a kubeconfig.
  if (!usesKubectl(readOptions.request)) return local;
  return (await import('./cluster/api-reader.ts')).withOwnApiServer(local, readOptions);
}

/** If `--node` comes with the file of another node, one of the two is a mistake. */
export async function refuseOtherNode(text: string, source: Source, { request }: ReadOptions): Promise<void> {
  const names = request.nodes && 'names' in request.nodes && request.nodes.names;
  if (source.sourceKind !== 'file' || source.extent === 'fleet' || !names) return;
  const saved = (await source.nodes[0]?.reader.read())?.snapshot.node;
  if (saved && !names.includes(saved))
    throw new Trouble(`${text} is from node ${saved}, not from ${names.join(' or ')}`, 'Check --node and the file.');
}

/**
 * A saved file may be from any node, so local evidence is added only with --host-root, and only what the file lacks.
 */
function fromHostRoot(hostRoot: string, readOptions: ReadOptions): GivenEvidence {
  const host = savedHost(hostRoot, callOptionsOf(readOptions));
  return async (snapshot: Snapshot): Promise<Snapshot> => {
    const lacking = without(inFiles(readOptions.needs.fromHost), namesOf(evidenceOf(snapshot)));
    return withNames(await collectorOf(host, lacking)(snapshot), loggedPods(hostRoot));
  };
}

export function withAdded(source: Source, add: GivenEvidence): Source {
  return { ...source, nodes: source.nodes.map((node) => ({ ...node, reader: adding(node.reader, add) })) };
}

export async function withGivenEvidence(source: Source, readOptions: ReadOptions): Promise<Source> {
  const { evidenceFiles, target } = readOptions.request;
  let given = source;
  if (evidenceFiles.length > 0) {
    const { evidenceOfFiles, pipedKinds, podsIn, readGivenFiles } = await import('./file/given-evidence.ts');
    const files = await readGivenFiles(evidenceFiles, source.extent, readOptions.environment);
    const podsNamed = async (name: string): Promise<PodStatus[]> =>
      [...podsIn(files), ...((await source.podsNamed?.(name)) ?? [])].filter((pod) => pod.name === name);
    given = { ...withAdded(source, evidenceOfFiles(files)), piped: pipedKinds(files), podsNamed };
  }
  const isLoneFile = source.sourceKind === 'file' && source.extent === 'node';
  return isLoneFile && target.hostRoot !== null ? withAdded(given, fromHostRoot(target.hostRoot, readOptions)) : given;
}

export async function openSource(given: string | undefined, readOptions: ReadOptions): Promise<Source> {
  const text = given ?? LIVE;
  const source = await openBareSource(text, readOptions);
  await refuseOtherNode(text, source, readOptions);
  const podsNamed = async (name: string): Promise<PodStatus[]> => {
    const { apiServerOf } = await import('./cluster/api-server.ts');
    const { failedWith } = await import('./cluster/kubectl-errors.ts');
    const query = { fieldSelector: `metadata.name=${name}` };
    // A kubelet's own credentials may list only the pods of its node.
    const pages = await apiServerOf(readOptions)
      .list('Pod', '/api/v1/pods', query, readPodList)
      .catch((error: unknown) => (failedWith(error, 'forbidden') ? [] : Promise.reject(error)));
    return pages.flat();
  };
  const asksApiServer = text === LIVE && usesKubectl(readOptions.request);
  return withGivenEvidence(asksApiServer ? { ...source, podsNamed } : source, readOptions);
}

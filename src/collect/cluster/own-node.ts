// Which Node is this machine. A host name need not be the Node's, and another cluster can have a Node of that name.

import { nodeEvidence } from '../../evidence/node.ts';
import { isNodeName } from '../../model/limits.ts';
import { recordedPods } from '../../model/pod.ts';
import type { NodeStatus } from '../../model/schema/node.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import type { ClusterApi } from './api-server.ts';
import { fetchPods } from './fetchers.ts';
import { isForbidden, isNotFound } from './kubectl-errors.ts';

async function nodesOf({ get }: ClusterApi, args: string[]): Promise<NodeStatus[]> {
  return nodeEvidence.parse?.(await get(args)) ?? [];
}

/** The UIDs that the API server gave out. A static pod's is a hash without dashes, which two clusters can share. */
async function runsOurPods({ get }: ClusterApi, node: string, snapshot: Snapshot): Promise<boolean> {
  const ours = new Set(recordedPods(snapshot).map(({ uid }) => uid));
  const theirs = await fetchPods({ node, get });
  return theirs.some(({ uid }) => uid?.includes('-') && ours.has(uid));
}

async function findNode(api: ClusterApi, snapshot: Snapshot): Promise<string> {
  const { node: host, bootId } = snapshot;
  let named: NodeStatus | undefined;
  try {
    if (host !== null && isNodeName(host)) [named] = await nodesOf(api, ['node', host]);
  } catch (error) {
    const mayNotAsk = error instanceof Trouble && isForbidden(error);
    if (mayNotAsk && host !== null && (await runsOurPods(api, host, snapshot))) return host;
    if (mayNotAsk) throw new Trouble("podres may not get this machine's Node, which it needs first");
    if (!isNotFound(error)) throw error;
  }
  if (named && (bootId === null || named.bootId === null || named.bootId === bootId)) return named.name;
  // After a reboot the Node keeps the old boot ID until the kubelet is back.
  if (named && (await runsOurPods(api, named.name, snapshot))) return named.name;
  const all = bootId === null ? [] : await nodesOf(api, ['nodes']);
  // The nodes of kind share one kernel.
  const [match, another] = all.filter((each) => each.bootId === bootId);
  if (match && !another) return match.name;
  if (named) throw new Trouble(`the cluster's Node ${host} has another boot ID, so it may be another machine`);
  const byBootId = another ? 'several have its boot ID' : 'none has its boot ID';
  throw new Trouble(`no Node of this cluster has this machine's name${host ? ` (${host})` : ''}, and ${byBootId}`);
}

/** Once found, it stays the same. */
export function ownNodeFinder(api: ClusterApi): (snapshot: Snapshot) => Promise<string> {
  let found: string | undefined;
  return async (snapshot: Snapshot): Promise<string> => {
    found ??= await findNode(api, snapshot);
    return found;
  };
}

// How each kind of evidence is asked of the API server.

import { readClaims } from '../../evidence/claims/parse.ts';
import { readNodes } from '../../evidence/node.ts';
import { podsEvidence } from '../../evidence/pods/index.ts';
import { readPodList } from '../../evidence/pods/parse.ts';
import { slicesEvidence } from '../../evidence/slices/index.ts';
import { readSlices } from '../../evidence/slices/parse.ts';
import { isTree } from '../../formats/tree.ts';
import { usesDra } from '../../model/dra.ts';
import type { EvidenceName } from '../../model/evidence.ts';
import type { ClaimStatus, Slice } from '../../model/schema/dra.ts';
import type { NodeStatus } from '../../model/schema/node.ts';
import type { PodStatus } from '../../model/schema/pod-list.ts';
import type { Evidence, Snapshot } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';

export interface ApiServer {
  /** The name of the Node in question. */
  node: string;
  /** `kubectl get ARGS -o json`, parsed. */
  get(args: string[]): Promise<unknown>;
}

/** The snapshot has the kinds above this one. Null, where the node has no use for it, adds nothing and no gap. */
type Fetch<T> = (server: ApiServer, snapshot: Snapshot) => Promise<T | null>;

export async function fetchPods({ node, get }: ApiServer): Promise<PodStatus[]> {
  const list = await get(['pods', '--all-namespaces', `--field-selector=spec.nodeName=${node}`]);
  return podsEvidence.merge([readPodList(isTree(list) ? list.items : list)]);
}

async function fetchNode({ node, get }: ApiServer): Promise<NodeStatus[]> {
  return readNodes(await get(['node', node]));
}

/** The nodes of a fleet are given one answer, so it is read once. */
const answers = new WeakMap<object, ClaimStatus[]>();

/** No field selector narrows claims to a node, so a node without DRA is spared the whole cluster's. */
async function fetchClaims({ get }: ApiServer, snapshot: Snapshot): Promise<ClaimStatus[] | null> {
  if (!usesDra(snapshot)) return snapshot.evidence.slices ? [] : null;
  const answer = await get(['resourceclaims.resource.k8s.io', '--all-namespaces']);
  if (!isTree(answer)) return null;
  const claims = answers.get(answer) ?? readClaims(answer);
  answers.set(answer, claims);
  return claims;
}

/** Most clusters have no DRA, or give no right to read it. That is worth a word only on a node that uses it. */
async function fetchSlices({ node, get }: ApiServer, snapshot: Snapshot): Promise<Slice[] | null> {
  try {
    return slicesEvidence.merge([
      readSlices(await get(['resourceslices.resource.k8s.io', `--field-selector=spec.nodeName=${node}`])),
    ]);
  } catch (error) {
    if (error instanceof Trouble && !usesDra(snapshot)) return null;
    throw error;
  }
}

export const FETCHERS: { [Name in EvidenceName]?: Fetch<Evidence[Name]> } = {
  pods: fetchPods,
  node: fetchNode,
  slices: fetchSlices,
  claims: fetchClaims,
};

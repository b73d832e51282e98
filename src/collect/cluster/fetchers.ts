// How each kind of evidence is asked of the API server.

import { readClaims } from '../../evidence/claims/parse.ts';
import { readEvents } from '../../evidence/events.ts';
import { readNodes } from '../../evidence/node.ts';
import { podsEvidence } from '../../evidence/pods/index.ts';
import { readPodList } from '../../evidence/pods/parse.ts';
import { slicesEvidence } from '../../evidence/slices/index.ts';
import { readSlices } from '../../evidence/slices/parse.ts';
import { isTree } from '../../formats/tree.ts';
import { asksForClaims, usesDra } from '../../model/dra.ts';
import type { EvidenceName } from '../../model/evidence.ts';
import { isTerminal } from '../../model/pod.ts';
import type { ClaimStatus, Slice } from '../../model/schema/dra.ts';
import type { PodEvent } from '../../model/schema/events.ts';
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
function readOnce<T>(known: WeakMap<object, T>, answer: unknown, read: (document: unknown) => T): T | null {
  if (!isTree(answer)) return null;
  const value = known.get(answer) ?? read(answer);
  known.set(answer, value);
  return value;
}

const claimAnswers = new WeakMap<object, ClaimStatus[]>();

/** No field selector narrows claims to a node, so a node without DRA is spared the whole cluster's. */
async function fetchClaims({ get }: ApiServer, snapshot: Snapshot): Promise<ClaimStatus[] | null> {
  if (!usesDra(snapshot)) return snapshot.evidence.slices ? [] : null;
  return readOnce(claimAnswers, await get(['resourceclaims.resource.k8s.io', '--all-namespaces']), readClaims);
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

/** Whether a pod with devices or claims has yet to start, or should have ended. */
function isHeldUp({ phase, containers, deletionDeadline }: PodStatus, capturedAt: string | null): boolean {
  if (!containers.some((each) => each.requests.some(({ count }) => count > 0) || asksForClaims(each))) return false;
  if (Date.parse(deletionDeadline ?? '') <= Date.parse(capturedAt ?? '')) return true;
  return !isTerminal(phase) && (phase !== 'Running' || containers.some(({ state }) => state === 'waiting'));
}

const eventAnswers = new WeakMap<object, PodEvent[]>();

/** No field selector narrows Events to a node either, so they are asked for only when they could explain something. */
async function fetchEvents({ get }: ApiServer, { podList, capturedAt }: Snapshot): Promise<PodEvent[] | null> {
  if (!podList?.some((pod) => isHeldUp(pod, capturedAt))) return null;
  return readOnce(
    eventAnswers,
    await get(['events', '--all-namespaces', '--field-selector=type=Warning,involvedObject.kind=Pod']),
    readEvents,
  );
}

export const FETCHERS: { [Name in EvidenceName]?: Fetch<Evidence[Name]> } = {
  pods: fetchPods,
  node: fetchNode,
  slices: fetchSlices,
  claims: fetchClaims,
  events: fetchEvents,
};

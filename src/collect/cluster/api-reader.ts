// Adds the API server's objects to what a kubelet says. A node may be read every second, and kubectl runs less often.

import { withEvidence } from '../../evidence/join.ts';
import type { EvidenceValue } from '../../evidence/table.ts';
import { msOf } from '../../model/clock.ts';
import { common } from '../../model/collections.ts';
import { asksForClaims, usesDra } from '../../model/dra.ts';
import { nameKey } from '../../model/identity.ts';
import { isNodeName } from '../../model/limits.ts';
import { isTerminal, recordedPods } from '../../model/pod.ts';
import type { PodStatus } from '../../model/schema/pod-list.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import type { ReadOptions } from '../request.ts';
import { adding, asTrouble, type NodeReader, type Source } from '../source.ts';
import {
  ANY_AGE,
  type ApiKind,
  type ApiObjects,
  type ApiServer,
  apiServerOf,
  type Failures,
  type Freshness,
  KINDS_BY_NODE,
  withFailures,
} from './api-server.ts';
import { failedWith } from './kubectl-errors.ts';

/** The API server hears of a change a little after the kubelet, so the pause begins short and then doubles. */
const SHORTEST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 10_000;
/** A cluster's pod list that is older than this is used only for a node whose kubelet still has the same pods. */
const TRUSTED_MS = 5000;

interface Answer {
  node: string | null;
  values: EvidenceValue[];
  failures: Failures;
}

interface ApiReading {
  api: ApiServer;
  /** The name of the Node that this snapshot is of. A Trouble says why that is not known. */
  nameOf(snapshot: Snapshot): Promise<string>;
  /** When the cluster's lists are used in place of calls about this node: at its first read, and while it is idle. */
  shares?: { first: boolean; idle: boolean };
}

function withAnswer(snapshot: Snapshot, { node, values, failures }: Answer): Snapshot {
  // What the API server gave makes up for a failure of the kubelet's Pods API.
  const gaps = snapshot.gaps.filter(({ evidence }) => !values.some(({ name }) => name === evidence));
  const bare = { ...snapshot, node, gaps, caveats: gaps.map(({ message }) => message) };
  return withFailures(withEvidence(bare, values), failures);
}

/** Whether a pod with devices or claims has yet to start, or should have ended. */
function isHeldUp({ phase, containers, deletionDeadline }: PodStatus, capturedAt: string | null): boolean {
  if (!containers.some((each) => each.requests.some(({ count }) => count > 0) || asksForClaims(each))) return false;
  if (msOf(deletionDeadline) <= msOf(capturedAt)) return true;
  return !isTerminal(phase) && (phase !== 'Running' || containers.some(({ state }) => state === 'waiting'));
}

/** No field selector narrows these kinds to a node, so they are read only where they could explain something. */
export function extraKindsFor(snapshot: Snapshot): ApiKind[] {
  const hasHeldUpPod = snapshot.podList?.some((pod) => isHeldUp(pod, snapshot.capturedAt));
  const isWanted = { taints: snapshot.evidence.slices?.length, claims: usesDra(snapshot), events: hasHeldUpPod };
  return (['taints', 'claims', 'events'] as const).filter((kind) => isWanted[kind]);
}

function hasSamePods({ pods }: Snapshot, podList: PodStatus[]): boolean {
  const [listed, known] = [new Set(pods.map(nameKey)), new Set(podList.map(nameKey))];
  const isCurrent = (pod: PodStatus): boolean =>
    isTerminal(pod.phase) || (pod.phase === 'Running' && listed.has(nameKey(pod)));
  return pods.every((pod) => known.has(nameKey(pod))) && podList.every(isCurrent);
}

export function withApiServer(reader: NodeReader, readOptions: ReadOptions, reading: ApiReading): NodeReader {
  const { api, nameOf, shares } = reading;
  const { clock } = readOptions.environment;
  const wanted = readOptions.needs.fromApiServer;
  let round = 0;
  let last: { state: string; changedAt: number; until: number; answer: Answer } | undefined;

  async function ask(snapshot: Snapshot, isShared: boolean, freshness: Freshness): Promise<Answer> {
    const node = await nameOf(snapshot).catch(asTrouble);
    if (node instanceof Trouble)
      return { node: snapshot.node, values: [], failures: wanted.includes('pods') ? { pods: node } : {} };
    const objects = await api.read(common(KINDS_BY_NODE, wanted), isShared ? null : node, freshness);
    const { failures, askedAt } = objects;
    const answer = { node, values: objects.evidenceOf(node), failures };
    const isOld = isShared && !failures.pods && clock.monotonic() - askedAt > TRUSTED_MS;
    if (isOld && !hasSamePods(snapshot, objects.podsOn(node)))
      return ask(snapshot, false, { round, since: clock.monotonic() });

    const kinds = common(extraKindsFor(withAnswer(snapshot, answer)), wanted);
    // After one call has run out of time, the next would too.
    if (failedWith(failures.pods, 'timeout')) return answer;
    const extras = await Promise.all(kinds.map((kind) => api.read([kind], null, freshness)));
    const hasNoClaims = objects.all.slices && wanted.includes('claims') && !kinds.includes('claims');
    if (hasNoClaims) answer.values.push({ name: 'claims', value: [] });
    answer.values.push(...extras.flatMap((each) => each.evidenceOf(node)));
    return { ...answer, failures: Object.assign({}, failures, ...extras.map((each) => each.failures)) };
  }

  const joined = adding(reader, async (snapshot) => {
    const { kubeletStartedAt, pods, allocatable, checkpoints, podList, evidence } = snapshot;
    const state = JSON.stringify([kubeletStartedAt, pods, allocatable, checkpoints, podList, evidence]);
    const now = clock.monotonic();
    if (last?.state !== state || now >= last.until) {
      const changedAt = last?.state === state ? last.changedAt : now;
      const pauseMs = Math.min(LONGEST_PAUSE_MS, Math.max(SHORTEST_PAUSE_MS, now - changedAt));
      const isShared = last ? shares?.idle && pauseMs === LONGEST_PAUSE_MS : shares?.first;
      const since = last ? Math.max(changedAt, now - pauseMs / 3) : ANY_AGE.since;
      const answer = await ask(snapshot, isShared ?? false, { round, since });
      last = { state, changedAt, until: clock.monotonic() + pauseMs, answer };
    }
    return withAnswer(snapshot, last.answer);
  });

  function close(): Promise<void> {
    round++;
    last = undefined;
    return reader.close();
  }

  const read: NodeReader['read'] = async (isUrgent) => ({ ...(await joined.read(isUrgent)), asksApiServer: true });
  return { ...reader, read, close };
}

/** Which Node this machine is. Its host name need not be the Node's, and another cluster can have a Node of that name. */
async function findOwnNode(api: ApiServer, snapshot: Snapshot, name: string | null, since: number): Promise<string> {
  const { bootId } = snapshot;
  const read = (kind: ApiKind, node: string | null): Promise<ApiObjects> => api.read([kind], node, { round: 0, since });
  // A static pod's UID is a hash without dashes, which two clusters can share.
  const ourUids = new Set(recordedPods(snapshot).flatMap(({ uid }) => (uid?.includes('-') ? uid : [])));
  const byName = name !== null && isNodeName(name) ? await read('node', name) : undefined;
  const [named, failure] = [byName?.all.node?.[0], byName?.failures.node];
  if (named && (bootId === null || named.bootId === null || named.bootId === bootId)) return named.name;
  const isForbidden = failedWith(failure, 'forbidden');
  // A kubelet's credentials may read only its own Node, and the refusal names that Node.
  const ofUser = isForbidden && bootId !== null && name === snapshot.node ? failure.kubeletOfUser : undefined;
  if (ofUser && ofUser !== name) return findOwnNode(api, snapshot, ofUser, since);
  // After a reboot, the Node has the old boot ID until the kubelet is back.
  const theirPods = name !== null && (named || isForbidden) ? (await read('pods', name)).podsOn(name) : [];
  if (name !== null && theirPods.some(({ uid }) => ourUids.has(uid ?? ''))) return name;
  if (isForbidden) throw new Trouble("podres may not get this machine's Node, which it needs first");
  if (failure && !failedWith(failure, 'not-found')) throw failure;

  const nodes = bootId === null ? undefined : await read('node', null);
  // The nodes of a kind cluster share one kernel, and so one boot ID.
  const [match, another] = (nodes?.all.node ?? []).filter((each) => each.bootId === bootId);
  if (match && !another) return match.name;
  if (named) throw new Trouble(`the cluster's Node ${name} has another boot ID, so it may be another machine`);
  const byBootId = another ? 'several have its boot ID' : 'none has its boot ID';
  throw nodes?.failures.node ?? new Trouble(`no Node is named ${name ?? 'like this machine'}, and ${byBootId}`);
}

/** This machine's kubelet, with the API server that `--kubeconfig` or `--context` names. */
export function withOwnApiServer(source: Source, readOptions: ReadOptions): Source {
  const api = apiServerOf(readOptions);
  let found: string | undefined;
  const nameOf = async (snapshot: Snapshot): Promise<string> => {
    found ??= await findOwnNode(api, snapshot, snapshot.node, readOptions.environment.clock.monotonic());
    return found;
  };
  const joined = (reader: NodeReader): NodeReader => withApiServer(reader, readOptions, { api, nameOf });
  return { ...source, nodes: source.nodes.map((node) => ({ ...node, reader: joined(node.reader) })) };
}

// The evidence that the API server has of one node.
import { withEvidence } from '../../evidence/join.ts';
import type { EvidenceValue } from '../../evidence/table.ts';
import type { Clock } from '../../model/clock.ts';
import { common, without } from '../../model/collections.ts';
import { EVIDENCE_NAMES, EVIDENCE_TITLES, type EvidenceName, evidenceOf, namesOf } from '../../model/evidence.ts';
import { unreadEvidence, withGaps } from '../../model/gap.ts';
import { asSentence } from '../../model/phrases.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import { Interrupted, Trouble } from '../../model/trouble.ts';
import { type ApiServer, FETCHERS } from './fetchers.ts';
import { type Kubectl, parseKubectlJson } from './kubectl.ts';
import { isForbidden, isNotFound, isNotServed, KubectlFailure } from './kubectl-errors.ts';

export interface Answer {
  name: EvidenceName;
  result: EvidenceValue | Trouble;
}

/** How new an answer about the whole cluster has to be. */
interface Freshness {
  /** A node's reader begins a new round when it is closed: `diff --run` runs its command in between. */
  round: number;
  /** By the monotonic clock. */
  since: number;
}

export interface ClusterApi extends Pick<ApiServer, 'get'> {
  /** A call that does not name the node, as that for the claims, gives one answer to all the nodes. */
  about(node: string, freshness: Freshness): ApiServer;
}

export function asTrouble(error: unknown): Trouble {
  if (!(error instanceof Trouble) || error instanceof Interrupted) throw error;
  return error;
}

/** One for all the nodes of a command. */
export function apiOf(kubectl: Kubectl, clock: Clock): ClusterApi {
  // What is forbidden or not served stays so for every node and every look.
  const refusals = new Map<string | undefined, Trouble>();
  const shared = new Map<string, Freshness & { answer: Promise<unknown> }>();

  async function get(args: string[], retries = 1): Promise<unknown> {
    const [resource] = args;
    if (refusals.has(resource)) throw refusals.get(resource);
    try {
      return parseKubectlJson(await kubectl.get([...args, '-o', 'json']));
    } catch (error) {
      if (!(error instanceof KubectlFailure) || error.advice || isNotFound(error)) throw error;
      if (isForbidden(error) || isNotServed(error)) refusals.set(resource, error);
      if (retries === 0) throw error;
      return get(args, retries - 1);
    }
  }

  function getShared(args: string[], { round, since }: Freshness): Promise<unknown> {
    const known = shared.get(args.join(' '));
    if (known && known.round >= round && known.since >= since) return known.answer;
    const answer = get(args);
    shared.set(args.join(' '), { round, since: clock.monotonic(), answer });
    return answer;
  }

  const about = (node: string, freshness: Freshness): ApiServer => ({
    node,
    get: (args: string[]) =>
      args.some((arg) => arg === node || arg.endsWith(`=${node}`)) ? get(args) : getShared(args, freshness),
  });
  return { get, about };
}

/** The kinds that the API server can add. A pod list from the Pods API is no second witness, so it is asked for too. */
export function lacking(snapshot: Snapshot, wanted: EvidenceName[]): EvidenceName[] {
  const fetchable = common(EVIDENCE_NAMES, wanted).filter((name) => name in FETCHERS);
  const podList = snapshot.podList?.some(({ isFromKubelet }) => isFromKubelet) ? null : snapshot.podList;
  return without(fetchable, namesOf(evidenceOf({ ...snapshot, podList })));
}

/** A cluster without DRA lacks nothing. The Node seldom matters, and a check that needs it raises its own gap. */
function gapsOf({ name, result }: Answer): Gap[] {
  if (!(result instanceof Trouble) || isNotServed(result) || name === 'node') return [];
  const cause = isForbidden(result) ? 'it is forbidden' : result.message;
  return [unreadEvidence(name, asSentence(`${EVIDENCE_TITLES[name]} could not be read: ${cause}`))];
}

/** It is an extra. Without it the node is still read, with a gap. */
export function withAnswers(snapshot: Snapshot, answers: Answer[]): Snapshot {
  const evidenceValues = answers.flatMap(({ result }) => (result instanceof Trouble ? [] : result));
  const gaps = snapshot.gaps.filter(({ evidence }) => !evidenceValues.some(({ name }) => name === evidence));
  const caveats = gaps.map(({ message }) => message);
  const unread = answers.filter(({ name }) => !(name in evidenceOf(snapshot))).flatMap(gapsOf);
  return withEvidence(withGaps({ ...snapshot, gaps, caveats }, unread), evidenceValues);
}

/** After a call that has run out of time, the others would too. */
function givingUp({ node, get }: ApiServer): ApiServer {
  let stuck: KubectlFailure | undefined;
  const remember = (error: unknown): never => {
    if (error instanceof KubectlFailure && error.advice) stuck = error;
    throw error;
  };
  return { node, get: (args: string[]) => (stuck ? Promise.reject(stuck) : get(args).catch(remember)) };
}

/** One by one, because each kind is told those above it. */
export async function answersOf(server: ApiServer, snapshot: Snapshot, names: EvidenceName[]): Promise<Answer[]> {
  const asked = givingUp(server);
  const answers: Answer[] = [];
  for (const name of names) {
    const value = await FETCHERS[name]?.(asked, withAnswers(snapshot, answers)).catch(asTrouble);
    if (value) answers.push({ name, result: value instanceof Trouble ? value : { name, value } });
  }
  return answers;
}

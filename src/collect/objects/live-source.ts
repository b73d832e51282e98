// `--no-agent`: nodes as the API server knows them. It is asked once for each kind, however many nodes there are.
import { type EvidenceValue, evidenceValuesIn, mergeEvidence } from '../../evidence/table.ts';
import { documentsOf } from '../../formats/json-stream.ts';
import { peekExpanded } from '../../formats/streams.ts';
import { sortedText } from '../../model/collections.ts';
import { EVIDENCE_TITLES } from '../../model/evidence.ts';
import { unreadEvidence } from '../../model/gap.ts';
import { isNodeName } from '../../model/limits.ts';
import { asSentence } from '../../model/phrases.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { asTrouble } from '../cluster/api-server.ts';
import { type Kubectl, LONG_TIMEOUTS } from '../cluster/kubectl.ts';
import { isForbidden, isNotFound, isNotServed, KubectlFailure } from '../cluster/kubectl-errors.ts';
import { kubectlOf } from '../cluster/source.ts';
import type { ReadResult } from '../reader.ts';
import type { NodeChoice, ReadOptions } from '../request.ts';
import type { NodeSource, Source } from '../source.ts';
import { failedNode } from '../source.ts';
import { asksForUnscheduled, type ClusterObjects, clusterObjects } from './nodes.ts';

/** kubectl prints nothing until it has every page, so a larger cluster is given more time. */
const NODES_PER_TIMEOUT = 100;

const KINDS = ['pods', 'slices', 'claims', 'events'] as const;
type Kind = 'node' | (typeof KINDS)[number];

interface Answer {
  name: Kind;
  result: EvidenceValue | Trouble;
}

function callsFor(choice: NodeChoice): Record<Kind, string[]> {
  const [only, another] = 'names' in choice ? choice.names : [];
  const node = only !== undefined && another === undefined ? only : null;
  const ofNode = node === null ? [] : [`--field-selector=spec.nodeName=${node}`];
  const selector = 'selector' in choice && choice.selector !== null ? [`--selector=${choice.selector}`] : [];
  return {
    node: node === null ? ['nodes', ...selector] : ['node', node],
    pods: ['pods', '--all-namespaces', ...ofNode],
    slices: ['resourceslices.resource.k8s.io', ...ofNode],
    claims: ['resourceclaims.resource.k8s.io', '--all-namespaces'],
    events: ['events', '--all-namespaces', '--field-selector=type=Warning,involvedObject.kind=Pod'],
  };
}

/** kubectl's empty list does not say of what, so the kind is the one that was asked for. */
async function readKind(name: Kind, chunks: AsyncIterable<Buffer>): Promise<EvidenceValue> {
  const pieces: EvidenceValue[] = [{ name, value: [] }];
  let isEmpty = true;
  for await (const document of documentsOf(await peekExpanded(chunks, 4))) {
    isEmpty = false;
    pieces.push(...evidenceValuesIn(document).filter((each) => each.name === name));
  }
  if (isEmpty) throw new KubectlFailure('the answer through kubectl is not JSON', 'Try again.');
  return mergeEvidence(pieces)[0] as EvidenceValue;
}

/** A cluster without DRA lacks nothing. */
function gapsOf({ name, result }: Answer): Gap[] {
  if (!(result instanceof Trouble) || isNotServed(result)) return [];
  const cause = isForbidden(result) ? 'it is forbidden' : result.message;
  return [unreadEvidence(name, asSentence(`${EVIDENCE_TITLES[name]} could not be read: ${cause}`))];
}

/** Without the Nodes the pods still name theirs, but nothing else knows a node's labels. */
function checkNodes(result: Answer['result'], choice: NodeChoice): void {
  const selector = 'selector' in choice ? choice.selector : null;
  if (!(result instanceof Trouble)) return;
  if (isNotFound(result)) throw new Trouble(result.message, 'See `kubectl get nodes`.');
  if (!isForbidden(result))
    throw new Trouble(
      result.message,
      result.advice ?? 'Check --context, --kubeconfig and that `kubectl get nodes` works.',
    );
  if (selector !== null)
    throw new Trouble(result.message, 'Ask for the right to list nodes, or name each with --node.');
}

interface Fetched extends ClusterObjects {
  /** The Nodes that the API server gave. Null if it refused. */
  listed: string[] | null;
}

async function fetchObjects(kubectl: Kubectl, choice: NodeChoice, { environment }: ReadOptions): Promise<Fetched> {
  const calls = callsFor(choice);
  const capturedAt = new Date(environment.clock.now()).toISOString();
  const progress = { done: 0, failed: 0, total: KINDS.length + 1, unit: 'kinds of object' };
  async function ask(name: Kind, timeouts: number): Promise<Answer> {
    const call = kubectl.stream([...calls[name], '-o', 'json'], timeouts, (chunks) => readKind(name, chunks));
    const result = await call.catch(asTrouble);
    environment.showProgress({ ...progress, done: ++progress.done });
    return { name, result };
  }
  environment.showProgress(progress);
  try {
    // The first call goes alone, so that the user is asked to sign in only once.
    const nodes = await ask('node', LONG_TIMEOUTS);
    checkNodes(nodes.result, choice);
    const listed = nodes.result instanceof Trouble ? null : (nodes.result as EvidenceValue<'node'>).value;
    const timeouts = LONG_TIMEOUTS + Math.floor((listed?.length ?? 0) / NODES_PER_TIMEOUT);
    const answers = [nodes, ...(await Promise.all(KINDS.map((name) => ask(name, timeouts))))];
    const pods = answers.find(({ name }) => name === 'pods')?.result;
    if (!listed && pods instanceof Trouble)
      throw new Trouble(pods.message, pods.advice ?? 'Ask for the rights to list nodes, and pods in all namespaces.');
    const values = answers.flatMap(({ result }) => (result instanceof Trouble ? [] : result));
    const objects = clusterObjects(values, answers.flatMap(gapsOf), capturedAt);
    return { ...objects, listed: listed && sortedText(listed.map(({ name }) => name)) };
  } finally {
    environment.showProgress(null);
  }
}

function namesOf({ listed, names }: Fetched, choice: NodeChoice): string[] {
  if ('names' in choice) return sortedText(choice.names);
  // A pod can outlive its Node, and with a selector most pods are of other nodes.
  const chosen = listed ?? names;
  if (chosen.length > 0) return chosen;
  const cause = choice.selector ? `no node matches ${choice.selector}` : 'the cluster has no node';
  throw new Trouble(cause, 'See `kubectl get nodes --show-labels`.');
}

export async function apiServerSource(choice: NodeChoice, readOptions: ReadOptions): Promise<Source> {
  const stray = 'names' in choice ? choice.names.find((name) => !isNodeName(name)) : undefined;
  if (stray !== undefined) throw new Trouble(`${stray} is not the name of a node`, 'See `kubectl get nodes`.');
  const kubectl = kubectlOf(readOptions);
  let latest = { round: 0, objects: fetchObjects(kubectl, choice, readOptions) };
  const first = await latest.objects;
  const known = new Set(first.listed ?? first.names);

  /** A reader that was closed and looks again wants a new answer: `diff --run` has run its command in between. */
  function nodeSource(name: string | null): NodeSource {
    if (name !== null && !known.has(name))
      return failedNode(name, new Trouble('the API server has nothing of such a node', 'See `kubectl get nodes`.'));
    let [round, hasLooked] = [0, false];
    const look = async (): Promise<ReadResult> => {
      hasLooked = true;
      if (latest.round < round) latest = { round, objects: fetchObjects(kubectl, choice, readOptions) };
      return { snapshot: (await latest.objects).snapshotOf(name) };
    };
    const close = async (): Promise<void> => {
      if (hasLooked) [round, hasLooked] = [latest.round + 1, false];
    };
    return { name, reader: { look, close } };
  }

  const names = namesOf(first, choice);
  const unscheduled = asksForUnscheduled(first, readOptions.needs) && !('names' in choice) ? [null] : [];
  const extent = 'names' in choice && names.length === 1 ? 'node' : 'fleet';
  // Like a file, it has no kubelet to wait for.
  return { sourceKind: 'file', extent, nodes: [...names, ...unscheduled].map(nodeSource) };
}

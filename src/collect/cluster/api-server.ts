// The one reader of the API server. It reads lists page by page, and gives one answer to all the nodes that can use it.
import * as v from 'valibot';
import { INSTANCE_TYPE } from '../../evidence/node.ts';
import { type EvidenceValue, evidenceIn, evidenceKind, mergeEvidence, withClusterFacts } from '../../evidence/table.ts';
import { isTree, objectsOf, type Tree } from '../../formats/tree.ts';
import { validated } from '../../formats/validate.ts';
import { usesDra } from '../../model/dra.ts';
import { EVIDENCE_TITLES } from '../../model/enums.ts';
import { newGap, unreadEvidence, withGaps } from '../../model/gap.ts';
import { asSentence } from '../../model/phrases.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { type ClusterObjects, clusterObjects } from '../objects.ts';
import type { ReadOptions } from '../request.ts';
import { asTrouble } from '../source.ts';
import { type Kubectl, kubectlOf, LONG_TIMEOUTS, SHORT_TIMEOUTS } from './kubectl.ts';
import { failedWith, KubectlFailure } from './kubectl-errors.ts';

/** Each page starts kubectl, and with it a credential plugin that can take a second. So pages are large. */
const PAGE_SIZE = 5000;
/** A page that failed may have been too large. */
const RETRY_PAGE_SIZE = 1000;
/** One node is compared with this many of its instance type, which are read again only this seldom. */
const PEERS = { limit: 100, maxAgeMs: 300_000 };
const DRA_API = '/apis/resource.k8s.io';
const API_GROUP = v.object({ versions: v.array(v.object({ version: v.string() })) });
const API_VERSION = v.object({ resources: v.array(v.object({ kind: v.string() })) });

export type ApiKind = 'pods' | 'node' | 'slices' | 'taints' | 'claims' | 'events';

const KINDS: Record<ApiKind, { kind: string; isDra?: true; isOptional?: true; fieldSelector?: string }> = {
  node: { kind: 'Node' },
  pods: { kind: 'Pod' },
  slices: { kind: 'ResourceSlice', isDra: true, isOptional: true },
  taints: { kind: 'DeviceTaintRule', isDra: true, isOptional: true },
  claims: { kind: 'ResourceClaim', isDra: true, isOptional: true },
  events: { kind: 'Event', isOptional: true, fieldSelector: 'type=Warning,involvedObject.kind=Pod' },
};
export const API_KINDS = Object.keys(KINDS) as ApiKind[];
/** The kinds that can be asked for by node. These are also the calls that a kubelet's own credentials may make. */
export const KINDS_BY_NODE: ApiKind[] = ['node', 'pods', 'slices'];

/** How new an answer has to be. */
export interface Freshness {
  /** A node's reader begins a new round each time that it is closed: `diff --run` runs its command in between. */
  round: number;
  /** By the monotonic clock. */
  since: number;
}
export const ANY_AGE: Freshness = { round: 0, since: Number.NEGATIVE_INFINITY };

export type Failures = Partial<Record<ApiKind | 'peers', Trouble>>;

export interface ApiObjects extends ClusterObjects {
  failures: Failures;
  /** By the monotonic clock. */
  askedAt: number;
}

type Page<T> = { batches: T[]; count: number; metadata: Tree };
/** With a `limit`, only the first page is read. */
type Query = { fieldSelector?: string | undefined; labelSelector?: string | undefined; limit?: string };

export interface ApiServer {
  exec: Kubectl['exec'];
  /** One object. */
  get(path: string): Promise<unknown>;
  /** What `readBatch` made of the items of a list, a few at a time. */
  list<T>(kind: string, path: string, query: Query, readBatch: (items: unknown[]) => T): Promise<T[]>;
  /** The objects of one node, or with null those of the cluster. A kind that fails takes no other with it. */
  read(kinds: ApiKind[], node: string | null, freshness: Freshness): Promise<ApiObjects>;
}

/** A failure with no known cause is tried once more. */
function retried<T>(call: (isRetry: boolean) => Promise<T>): Promise<T> {
  return call(false).catch((error: unknown) => (failedWith(error, 'other') ? call(true) : Promise.reject(error)));
}

function itemsOf(kind: string, list: unknown): unknown[] {
  const all = isTree(list) && list.items;
  const items = Array.isArray(all) && (all.length === 0 ? [] : objectsOf(kind, list, (item) => item !== list));
  if (!items) throw new KubectlFailure(`the answer through kubectl is not a list of ${kind}s`, 'Try again.');
  return items;
}

export function apiServerOf(readOptions: ReadOptions): ApiServer {
  const { request, environment } = readOptions;
  const { clock, showProgress } = environment;
  const kubectl = kubectlOf(readOptions);
  const labelSelector = (request.nodes && 'selector' in request.nodes && request.nodes.selector) || undefined;
  const answers = new Map<string, Freshness & { answer: Promise<unknown> }>();
  /** An optional kind that is forbidden or not served is not asked for again. */
  const refusals: Failures = {};
  /** A query for other nodes' objects that was refused, or found none, is not repeated either. */
  const emptyQueries = new Set<string>();
  let draGroup: Promise<unknown> | undefined;

  async function get(path: string): Promise<unknown> {
    const documents: unknown[] = [];
    await retried(() => kubectl.get(path, SHORT_TIMEOUTS, (document) => documents.push(document)));
    return documents.at(-1);
  }

  async function list<T>(kind: string, path: string, query: Query, readBatch: (items: unknown[]) => T): Promise<T[]> {
    const timeouts = query.fieldSelector?.startsWith('spec.nodeName') ? SHORT_TIMEOUTS : LONG_TIMEOUTS;
    let isShown = false;

    async function readPage(token: string, isRetry: boolean): Promise<Page<T>> {
      const parameters = Object.entries({
        limit: `${isRetry ? RETRY_PAGE_SIZE : PAGE_SIZE}`,
        ...query,
        continue: token,
      });
      const search = new URLSearchParams(parameters.filter((pair): pair is [string, string] => Boolean(pair[1])));
      const page: Page<T> = { batches: [], count: 0, metadata: {} };
      await kubectl.get(`${path}?${search}`, timeouts, (document) => {
        const items = itemsOf(kind, document);
        page.batches.push(readBatch(items));
        page.count += items.length;
        Object.assign(page.metadata, (document as Tree).metadata);
      });
      return page;
    }

    async function readPages(token = '', before = 0): Promise<T[]> {
      const { batches, count, metadata } = await retried((isRetry) => readPage(token, isRetry));
      if (!metadata.continue || query.limit) return batches;
      if (metadata.continue === token) throw new KubectlFailure('the API server repeats one page', 'Try again.');
      const done = before + count;
      isShown = true;
      showProgress({ done, failed: 0, total: done + (Number(metadata.remainingItemCount) || 0), unit: `${kind}s` });
      return batches.concat(await readPages(String(metadata.continue), done));
    }

    // The API server keeps the state of a list for about five minutes. After that, the list has to be started again.
    return readPages()
      .catch((error: unknown) => (failedWith(error, 'expired') ? readPages() : Promise.reject(error)))
      .finally(() => isShown && showProgress(null));
  }

  /** Tries the versions that the server has, best first, since not every version has every kind. */
  async function inDraApi<T>(listIn: (api: string) => Promise<T>): Promise<T> {
    draGroup ??= get(DRA_API);
    const group = await draGroup.catch((error: unknown) => {
      // NotFound is the lasting answer of a cluster without DRA.
      if (!failedWith(error, 'not-found')) draGroup = undefined;
      throw error;
    });
    const { versions } = validated('list of versions', API_GROUP, group);
    const from = ([first, ...others]: typeof versions): Promise<T> =>
      listIn(`${DRA_API}/${first?.version}`).catch((error: unknown) =>
        others.length > 0 && failedWith(error, 'not-found') ? from(others) : Promise.reject(error),
      );
    return from(versions);
  }

  async function fetchKind(name: ApiKind, node: string | null, query?: Query): Promise<EvidenceValue> {
    const { kind, isDra, fieldSelector = node === null ? undefined : `spec.nodeName=${node}` } = KINDS[name];
    const parse = (items: unknown[]): EvidenceValue =>
      ({ name, value: evidenceKind(name).parse?.({ kind: `${kind}List`, items }) }) as EvidenceValue;
    if (name === 'node' && node !== null) return parse([await get(`/api/v1/nodes/${node}`)]);
    const selectors = query ?? (name === 'node' ? { labelSelector } : { fieldSelector });
    const listIn = (api: string): Promise<EvidenceValue[]> =>
      list(kind, `${api}/${kind.toLowerCase()}s`, selectors, parse).catch(async (error: unknown) => {
        // The API server says Forbidden also of a kind that it does not serve, and most clusters do not serve this one.
        if (name !== 'taints' || !failedWith(error, 'forbidden')) throw error;
        const { success, output } = v.safeParse(API_VERSION, await get(api));
        const isAbsent = success && !output.resources.some((each) => each.kind === kind);
        throw isAbsent ? new KubectlFailure(`the cluster has no ${kind}s`, null, 'not-found') : error;
      });
    return mergeEvidence(await (isDra ? inDraApi(listIn) : listIn('/api/v1')))[0] as EvidenceValue;
  }

  function shared<T>(key: string, { round, since }: Freshness, fetch: () => Promise<T>): Promise<T> {
    const known = answers.get(key);
    if (known && known.round >= round && known.since >= since) return known.answer as Promise<T>;
    const answer = fetch();
    answers.set(key, { round, since: clock.monotonic(), answer });
    return answer;
  }

  /** Adds to one node's objects its peers, and the slices whose devices each name their own node. */
  async function withOthers(own: EvidenceValue[], failures: Failures, freshness: Freshness): Promise<EvidenceValue[]> {
    const readOthers = async (name: 'node' | 'slices', query: Query, fresh: Freshness): Promise<EvidenceValue[]> => {
      const key = JSON.stringify(query);
      if (emptyQueries.has(key)) return [];
      const result = await shared(key, fresh, () => fetchKind(name, null, query).catch(asTrouble));
      // A kubelet's credentials may not list them, which is no gap.
      if (result instanceof Trouble ? failedWith(result, 'forbidden') : !evidenceIn([result])[name]?.length)
        emptyQueries.add(key);
      else if (result instanceof Trouble) failures[name === 'node' ? 'peers' : name] = result;
      return result instanceof Trouble ? [] : [result];
    };
    const { node: [node] = [], slices } = evidenceIn(own);
    const peers = { labelSelector: `${INSTANCE_TYPE}=${node?.instanceType}`, limit: `${PEERS.limit}` };
    const others = await Promise.all([
      node?.instanceType ? readOthers('node', peers, { round: 0, since: clock.monotonic() - PEERS.maxAgeMs }) : [],
      slices ? readOthers('slices', { fieldSelector: 'spec.nodeName=' }, freshness) : [],
    ]);
    return mergeEvidence([...others.flat(), ...own]);
  }

  async function fetchAll(kinds: ApiKind[], node: string | null, freshness: Freshness): Promise<ApiObjects> {
    const [askedAt, capturedAt] = [clock.monotonic(), new Date(clock.now()).toISOString()];
    const failures: Failures = {};
    const readKind = async (name: ApiKind): Promise<EvidenceValue[]> => {
      const scope = KINDS_BY_NODE.includes(name) ? node : null;
      const fetch = (): Promise<EvidenceValue | Trouble> => fetchKind(name, scope).catch(asTrouble);
      const result = refusals[name] ?? (await shared(`${name} ${scope ?? ''}`, freshness, fetch));
      if (!(result instanceof Trouble)) return [result];
      if (KINDS[name].isOptional && failedWith(result, 'forbidden', 'not-found')) refusals[name] = result;
      failures[name] = result;
      return [];
    };
    // A taint rule matters only where there are slices.
    const readIfNeeded = async (name: ApiKind): Promise<EvidenceValue[]> =>
      name === 'taints' && kinds.includes('slices') && !evidenceIn(await readKind('slices')).slices?.length
        ? []
        : readKind(name);
    const values = (await Promise.all(kinds.map(readIfNeeded))).flat();
    const all =
      node !== null && kinds.length > 1 ? await withOthers(values, failures, freshness) : withClusterFacts(values);
    return { ...clusterObjects(all, [], capturedAt), failures, askedAt };
  }

  const read: ApiServer['read'] = (kinds, node, freshness) =>
    shared(`all ${kinds} ${node ?? ''}`, freshness, () => fetchAll(kinds, node, freshness));
  return { exec: kubectl.exec, get, list, read };
}

/** A gap for each kind that was not read. One for the pods or the Node makes the run a failed read. */
export function withFailures(snapshot: Snapshot, failures: Failures): Snapshot {
  const gaps = API_KINDS.flatMap((name) => {
    const failure = failures[name];
    // A node that does not use DRA lacks nothing if the cluster has no DRA, or if its kubelet has listed what it has.
    const isSpare = KINDS[name].isDra && (failedWith(failure, 'not-found') || snapshot.apis.length > 0);
    // Most clusters have no taint rules. Where the claims were refused too, one gap is enough.
    const needsNoRules =
      name === 'taints' && (failedWith(failure, 'not-found') || failures.claims || !snapshot.evidence.slices?.length);
    if (!failure || needsNoRules || (isSpare && !usesDra(snapshot))) return [];
    return unreadEvidence(name, asSentence(`${EVIDENCE_TITLES[name]} could not be read: ${failure.message}`));
  });
  const ofPeers = failures.peers && `The node was not compared with its peers: ${failures.peers.message}.`;
  return withGaps(
    snapshot,
    ofPeers ? [...gaps, newGap('not-compared', ofPeers, { skipped: ['fewer-than-peers'] })] : gaps,
  );
}

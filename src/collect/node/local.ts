// Reads the kubelet on this machine, and the evidence on its host. An agent runs this too.
import { type Stats, statSync } from 'node:fs';
import { withIdentities } from '../../evidence/join.ts';
import { allocatableFromWire, podsFromWire } from '../../evidence/list.ts';
import type { Api } from '../../model/enums.ts';
import { evidenceOf, namesOf } from '../../model/evidence.ts';
import { unknownFieldGaps, withGaps } from '../../model/gap.ts';
import { checkSocketPathLength } from '../../model/limits.ts';
import { asSeenBy } from '../../model/listing.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { KubeletUnavailable, newSnapshot } from '../../model/snapshot.ts';
import { errorCode } from '../../model/trouble.ts';
import { callOptionsOf, needsOf, type ReadOptions } from '../request.ts';
import { type Needs, type NodeReader, type ReadResult, readerOf, type Source } from '../source.ts';
import { dial, type KubeletClient } from './client.ts';
import { type Collector, collectorOf, inFiles, LIVE_EVIDENCE } from './collect.ts';
import { checkpointPaths } from './evidence/checkpoints.ts';
import { type JournalReading, withJournal } from './evidence/journal.ts';
import { bootIdOf, type CallOptions, type Host, hostAt, loggedPods, nodeNameOf } from './host.ts';
import { admissionLeftMs, type ListSchedule, listSchedule } from './list-schedule.ts';
import { listPods, withFetchedPod } from './listing.ts';
import { candidatesOf, findKubelet, type Location, type Target } from './locate.ts';
import { withLastReadyTimes } from './sandboxes.ts';
import { checkpointAdvice, kubeletDown, notASocket, permissionDenied } from './socket-errors.ts';

const MOST_ROUNDS = 3;

interface Place {
  location: Location;
  host: Host;
  needs: Needs;
  collect: Collector;
}

interface Kubelet extends KubeletClient {
  startedAt: string;
}

/** What a reader remembers between reads. */
interface Session extends Place {
  schedule: ListSchedule;
  last?: { listing: Snapshot; result: ReadResult };
  /** From the last read, whether or not that called List. */
  latest?: Snapshot;
  comparisons: number;
}

function statSocket(path: string): Stats {
  let stats: Stats;
  try {
    stats = statSync(path);
  } catch (error) {
    throw errorCode(error) === 'EACCES' ? permissionDenied(path) : kubeletDown(path);
  }
  if (!stats.isSocket()) throw notASocket(path, stats.isDirectory());
  return stats;
}

function nodeFacts({ location, host }: Place): Partial<Snapshot> {
  return {
    node: nodeNameOf(location.hostRoot),
    capturedAt: new Date(host.clock.now()).toISOString(),
    bootId: bootIdOf(location.hostRoot),
  };
}

async function withHostEvidence(listing: Snapshot, { location, needs, collect }: Place): Promise<ReadResult> {
  const logged = needs.fromHost.includes('checkpoints') ? loggedPods(location.hostRoot) : [];
  return { snapshot: withIdentities(await collect(listing), logged), logged };
}

/** Adds to an answer to List everything that can be read without a side effect. */
async function withAllButList(kubelet: Kubelet, listing: Snapshot, session: Session): Promise<ReadResult> {
  const asksAllocatable = session.needs.fromHost.includes('allocatable') && listing.apis.includes('v1');
  const reply = asksAllocatable ? await kubelet.allocatable() : null;
  const allocatable = reply && allocatableFromWire(reply);
  const { snapshot, ...rest } = await withHostEvidence({ ...listing, allocatable }, session);
  session.latest = withLastReadyTimes(snapshot, session.latest);
  const result = { ...rest, snapshot: session.latest };
  session.schedule.observe(result);
  return result;
}

async function listsTheSame(kubelet: Kubelet, api: Api, listing: Snapshot): Promise<boolean> {
  const pods = podsFromWire((await kubelet.list(api)) ?? [], api);
  return JSON.stringify(pods) === JSON.stringify(listing.apis.length > 1 ? asSeenBy(api, listing).pods : listing.pods);
}

function areSameListing(a: Snapshot, b: Snapshot | undefined): boolean {
  return JSON.stringify([a.apis, a.pods]) === JSON.stringify([b?.apis, b?.pods]);
}

function asStale(result: ReadResult, { kubeletStartedAt, bootId }: Snapshot): ReadResult {
  return { ...result, snapshot: { ...result.snapshot, kubeletStartedAt, bootId }, isStale: true };
}

/** `reused` already has the other evidence, and is returned if List has not changed. */
async function readWithList(kubelet: Kubelet, session: Session, reused?: ReadResult): Promise<ReadResult> {
  const { location, needs, schedule } = session;
  for (let round = 1; ; round++) {
    const facts = { ...nodeFacts(session), kubeletStartedAt: kubelet.startedAt };
    const { snapshot, reply } = await listPods(kubelet, needs.api, location.socket);
    const fetched = needs.pod ? await withFetchedPod(kubelet, snapshot, needs.pod) : snapshot;
    const listing = withGaps({ ...fetched, ...facts }, unknownFieldGaps(kubelet.unknownFields));
    if (reused && round === 1 && areSameListing(listing, session.last?.listing)) {
      schedule.noteCall();
      return reused;
    }
    const result = { ...(await withAllButList(kubelet, listing, session)), reply };
    // The runtime and the Pods API answer later than List. Their answers match it only if List is the same afterwards.
    const asksOthers = namesOf(evidenceOf(result.snapshot)).some((name) => LIVE_EVIDENCE.includes(name));
    const isHeldBack = schedule.isHeldBack();
    const isOneMoment =
      !asksOthers ||
      round === MOST_ROUNDS ||
      isHeldBack ||
      (await listsTheSame(kubelet, snapshot.apis[0] ?? 'v1', snapshot));
    schedule.noteCall();
    if (isHeldBack && session.last) return asStale(session.last.result, listing);
    session.last = { listing, result };
    if (isOneMoment) return result;
  }
}

async function readAgain(kubelet: Kubelet, session: Session, isUrgent: boolean): Promise<ReadResult> {
  const { last, schedule } = session;
  if (!last) return readWithList(kubelet, session);
  const listing = { ...last.listing, ...nodeFacts(session), kubeletStartedAt: kubelet.startedAt };
  const reused = await withAllButList(kubelet, listing, session);
  const decision = schedule.decide(isUrgent);
  if (decision === 'wait') return asStale(last.result, listing);
  if (decision === 'reuse') return reused;
  if (decision === 'compare') {
    schedule.noteCall();
    // Only v1alpha1 lists a rejected pod from 1.34, and only v1 has CPUs, memory and claims.
    const api = listing.apis.at(-1 - (session.comparisons++ % listing.apis.length)) ?? 'v1';
    if (await listsTheSame(kubelet, api, listing)) return reused;
  }
  return readWithList(kubelet, session, reused);
}

async function readOnce(session: Session, isUrgent: boolean): Promise<ReadResult> {
  const { socket } = session.location;
  const { clock, signal } = session.host;
  checkSocketPathLength(socket);
  // Each start of the kubelet creates the socket again. It may get the old inode, but not the old time.
  const { mtimeMs } = statSocket(socket);
  const assertSameKubelet = (): void => {
    if (statSocket(socket).mtimeMs !== mtimeMs)
      throw new KubeletUnavailable('the kubelet restarted while it was being read', 'Try again.');
  };
  // A later read is given the previous result while List has to wait.
  const waitMs = session.last ? 0 : admissionLeftMs(clock.now() - Math.floor(mtimeMs));
  if (waitMs > 0) await clock.sleep(waitMs, signal).then(assertSameKubelet);
  const kubelet = { ...dial(socket, session.host), startedAt: new Date(mtimeMs).toISOString() };
  try {
    const result = await readAgain(kubelet, session, isUrgent);
    assertSameKubelet();
    return result;
  } finally {
    kubelet.close();
  }
}

/** Adds what can be read while the kubelet is down. A damaged checkpoint may be the reason. */
async function withPartialSnapshot(outage: KubeletUnavailable, places: Place[]): Promise<KubeletUnavailable> {
  for (const { location, host, needs } of places) {
    const fromHost = inFiles(['checkpoints', ...needs.fromHost]);
    const place = { location, host, needs: { ...needs, fromHost }, collect: collectorOf(host, fromHost) };
    const { snapshot } = await withHostEvidence(newSnapshot(nodeFacts(place)), place);
    const advice = checkpointAdvice(snapshot, host, location);
    const partialSnapshot = snapshot.checkpoints.length > 0 ? snapshot : null;
    if (advice.length > 0)
      return new KubeletUnavailable(outage.message, [outage.advice, ...advice].join('\n'), partialSnapshot);
  }
  return outage;
}

/** Once a kubelet has answered, later reads stay with it, so two answers never come from different kubelets. */
export function localReader(target: Target, needs: Needs, callOptions: CallOptions): NodeReader {
  const placeAt = (location: Location): Place => {
    const host = hostAt(location, target.runtimeEndpoint, callOptions);
    return { location, host, needs, collect: collectorOf(host, needs.fromHost) };
  };
  let known: Session | undefined;
  const reader = readerOf(async (isUrgent = false): Promise<ReadResult> => {
    let place = known;
    try {
      place ??= {
        ...placeAt(await findKubelet(candidatesOf(target))),
        schedule: listSchedule(needs, callOptions.clock),
        comparisons: 0,
      };
      const result = await readOnce(place, isUrgent);
      known = place;
      return result;
    } catch (error) {
      if (!(error instanceof KubeletUnavailable)) throw error;
      throw await withPartialSnapshot(error, place ? [place] : candidatesOf(target).map(placeAt));
    }
  });
  // If no kubelet has answered, use the host that has checkpoints.
  const ownHost = (): Host | undefined =>
    known?.host ??
    candidatesOf(target)
      .map((location) => placeAt(location).host)
      .find((host) => checkpointPaths(host).length > 0);
  return {
    ...reader,
    withJournal: (snapshot: Snapshot, reading: JournalReading) => withJournal(snapshot, ownHost(), reading),
  };
}

export function localSource(readOptions: ReadOptions): Source {
  const reader = localReader(readOptions.request.target, needsOf(readOptions), callOptionsOf(readOptions));
  return { sourceKind: 'local', extent: 'node', nodes: [{ name: null, reader }] };
}

// The kubelet on this machine, with what its host tells. An agent runs this too.
import { type Stats, statSync } from 'node:fs';
import { withIdentities } from '../../evidence/join.ts';
import { allocatableFromWire, podsFromWire } from '../../evidence/list/from-wire.ts';
import { evidenceOf, namesOf } from '../../model/evidence.ts';
import { unknownFieldGaps, withGaps } from '../../model/gap.ts';
import { checkSocketPathLength } from '../../model/limits.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { newSnapshot } from '../../model/snapshot.ts';
import { errorCode, KubeletUnavailable } from '../../model/trouble.ts';
import { type Needs, type NodeReader, type ReadResult, readerOf } from '../reader.ts';
import { dial, type KubeletClient } from './client.ts';
import { type Collector, collectorOf, inFiles, LIVE_EVIDENCE } from './collect.ts';
import { checkpointPaths } from './evidence/checkpoints.ts';
import { type JournalReading, withJournal } from './evidence/journal.ts';
import { withFetchedPod } from './get-pod.ts';
import { type CallOptions, type Host, hostAt } from './host.ts';
import { listPods } from './listing.ts';
import { candidatesOf, type Location, locate, type Target } from './locate.ts';
import { bootIdOf, loggedPods, nodeNameOf } from './node-files.ts';
import { pluginFilesOf } from './plugin-files.ts';
import { checkpointAdvice, kubeletDown, notASocket, permissionDenied } from './socket-errors.ts';

const MOST_ROUNDS = 3;

interface Place {
  location: Location;
  host: Host;
  collect: Collector;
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

async function withHostEvidence(
  listing: Snapshot,
  { location, host, collect }: Place,
  needs: Needs,
): Promise<ReadResult> {
  const logged = needs.fromHost.includes('checkpoints') ? loggedPods(location.hostRoot) : [];
  const plugins = needs.fromHost.includes('checkpoints') ? pluginFilesOf(host, listing) : undefined;
  return { snapshot: withIdentities(await collect(listing), logged), logged, plugins };
}

async function ask(kubelet: KubeletClient, place: Place, needs: Needs, kubeletStartedAt: string): Promise<ReadResult> {
  const facts = nodeFacts(place);
  let { snapshot, reply } = await listPods(kubelet, needs.api, place.location.socket);
  if (needs.pod) snapshot = await withFetchedPod(kubelet, snapshot, needs.pod);
  const asksAllocatable = needs.fromHost.includes('allocatable') && snapshot.apis.includes('v1');
  const allocatable = asksAllocatable ? await kubelet.allocatable() : null;
  snapshot = { ...snapshot, ...facts, kubeletStartedAt, allocatable: allocatable && allocatableFromWire(allocatable) };
  snapshot = withGaps(snapshot, unknownFieldGaps(kubelet.unknownFields));
  return { ...(await withHostEvidence(snapshot, place, needs)), reply };
}

/** Another program's answer is from another moment than List. It goes with List if that is the same after it. */
async function isOneMoment(kubelet: KubeletClient, { snapshot, reply = [] }: ReadResult): Promise<boolean> {
  const [api] = snapshot.apis;
  if (!api || !namesOf(evidenceOf(snapshot)).some((name) => LIVE_EVIDENCE.includes(name))) return true;
  const again = (await kubelet.list(api)) ?? [];
  return JSON.stringify(podsFromWire(again, api)) === JSON.stringify(podsFromWire(reply, api));
}

async function lookAt(place: Place, needs: Needs): Promise<ReadResult> {
  const { socket } = place.location;
  checkSocketPathLength(socket);
  // Each start of the kubelet makes the socket anew. Its inode may be the old one's, but not its time.
  const { mtimeMs } = statSocket(socket);
  const kubelet = dial(socket, place.host);
  try {
    for (let round = 1; ; round++) {
      const look = await ask(kubelet, place, needs, new Date(mtimeMs).toISOString());
      if (round < MOST_ROUNDS && !(await isOneMoment(kubelet, look))) continue;
      if (statSocket(socket).mtimeMs === mtimeMs) return look;
      throw new KubeletUnavailable('the kubelet restarted while it was being read', 'Try again.');
    }
  } finally {
    kubelet.close();
  }
}

/** What a kubelet that does not answer has left behind. A damaged checkpoint may be why it is down. */
async function withPartialSnapshot(
  outage: KubeletUnavailable,
  places: Place[],
  needs: Needs,
): Promise<KubeletUnavailable> {
  const all = { ...needs, fromHost: inFiles(['checkpoints', ...needs.fromHost]) };
  for (const { location, host } of places) {
    const place = { location, host, collect: collectorOf(host, all.fromHost) };
    const { snapshot } = await withHostEvidence(newSnapshot(nodeFacts(place)), place, all);
    const advice = checkpointAdvice(snapshot, host, location);
    const partialSnapshot = snapshot.checkpoints.length > 0 ? snapshot : null;
    if (advice.length > 0)
      return new KubeletUnavailable(outage.message, [outage.advice, ...advice].join('\n'), partialSnapshot);
  }
  return outage;
}

/** Once a kubelet has answered, later looks stay with it: two answers are never from two kubelets. */
export function localReader(target: Target, needs: Needs, callOptions: CallOptions): NodeReader {
  const placeAt = (location: Location): Place => {
    const host = hostAt(location, target.runtimeEndpoint, callOptions);
    return { location, host, collect: collectorOf(host, needs.fromHost) };
  };
  let known: Place | undefined;
  const reader = readerOf(async (): Promise<ReadResult> => {
    let place = known;
    try {
      place ??= placeAt(await locate(candidatesOf(target)));
      const look = await lookAt(place, needs);
      known = place;
      return look;
    } catch (error) {
      if (!(error instanceof KubeletUnavailable)) throw error;
      throw await withPartialSnapshot(error, place ? [place] : candidatesOf(target).map(placeAt), needs);
    }
  });
  // Of a kubelet that never answered, the host is the one that has its checkpoints.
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

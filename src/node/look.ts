// One look at the local kubelet, without waiting.
import { type Stats, statSync } from 'node:fs';
import { allocatableFromWire } from '../evidence/list/from-wire.ts';
import { unknownFieldsNote, type WirePod } from '../formats/wire/schema.ts';
import type { Clock } from '../model/clock.ts';
import { withCheckpoints, withIdentities } from '../model/evidence.ts';
import { checkSocketPathLength } from '../model/limits.ts';
import type { PodIdentity } from '../model/pod.ts';
import { type Snapshot, withCaveats } from '../model/snapshot.ts';
import { errorCode, Outage } from '../model/trouble.ts';
import { checkpointAdvice, readCheckpoints } from './checkpoints.ts';
import type { Kubelet } from './client.ts';
import { type PodQuery, withFetchedPod } from './get-pod.ts';
import { type ApiChoice, type Listing, listPods } from './listing.ts';
import { candidatesOf, type Location, locate, type Target } from './locate.ts';
import { bootIdOf, loggedPods, nodeNameOf, numaCpusOf } from './node-files.ts';
import { kubeletDown, notASocket, permissionDenied } from './socket-errors.ts';

export interface LookOptions {
  api: ApiChoice;
  timeoutMs: number;
  allocatable: boolean;
  /** Also read the checkpoints and the names of the log directories. */
  files: boolean;
  pod?: PodQuery | undefined;
}

export interface Look {
  snapshot: Snapshot;
  /** Local only: the List reply as it came, and the pods that have logs on the node. */
  reply?: WirePod[];
  logged?: PodIdentity[];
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

async function ask(kubelet: Kubelet, socket: string, options: LookOptions): Promise<Listing> {
  let { snapshot, reply } = await listPods(kubelet, options.api, socket);
  if (options.pod) snapshot = await withFetchedPod(kubelet, snapshot, options.pod);
  const allocatable = options.allocatable && snapshot.apis.includes('v1') ? await kubelet.allocatable() : null;
  snapshot = { ...snapshot, allocatable: allocatable && allocatableFromWire(allocatable) };
  return { snapshot: withCaveats(snapshot, unknownFieldsNote(kubelet.unknownFields)), reply };
}

async function lookAt(location: Location, options: LookOptions, clock: Clock): Promise<Look> {
  const { socket } = location;
  checkSocketPathLength(socket);
  // Each start of the kubelet makes the socket anew. Its inode may be the old one's, but not its time.
  const { mtimeMs } = statSocket(socket);
  // Files first: List makes the kubelet drop the records of finished pods.
  const logged = options.files ? loggedPods(location.hostRoot) : [];
  const { checkpoints, caveats } = options.files ? await readCheckpoints(location) : { checkpoints: [], caveats: [] };

  const kubelet = (await import('./client.ts')).dial(socket, options.timeoutMs, clock);
  const listing = await ask(kubelet, socket, options).finally(kubelet.close);
  if (statSocket(socket).mtimeMs !== mtimeMs)
    throw new Outage('the kubelet restarted while it was being read', 'Try again.');

  let snapshot: Snapshot = {
    ...withCaveats(listing.snapshot, caveats),
    node: nodeNameOf(location),
    capturedAt: new Date(clock.now()).toISOString(),
    kubeletStartedAt: new Date(mtimeMs).toISOString(),
    bootId: bootIdOf(location),
    numaCpus: options.allocatable ? numaCpusOf(location.hostRoot) : [],
  };
  if (options.files) snapshot = withIdentities(withCheckpoints(snapshot, checkpoints), logged);
  return { snapshot, reply: listing.reply, logged };
}

async function withCheckpointAdvice(outage: Outage, candidates: Location[]): Promise<Outage> {
  const advice = (await Promise.all(candidates.map(checkpointAdvice))).find((lines) => lines.length > 0) ?? [];
  return new Outage(outage.message, [outage.advice, ...advice].join('\n'));
}

/** Once a kubelet has answered, later looks stay with it: two answers are never from two kubelets. */
export function localLooker(target: Target, options: LookOptions, clock: Clock): () => Promise<Look> {
  let known: Location | undefined;
  return async (): Promise<Look> => {
    let candidates = known ? [known] : candidatesOf(target);
    try {
      const location = known ?? (await locate(candidates));
      candidates = [location];
      const look = await lookAt(location, options, clock);
      known = location;
      return look;
    } catch (error) {
      throw error instanceof Outage ? await withCheckpointAdvice(error, candidates) : error;
    }
  };
}

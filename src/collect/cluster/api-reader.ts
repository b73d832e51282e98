// A node's reader with the API server's evidence added. Looks come every second, and kubectl is asked far less often.
import type { Clock } from '../../model/clock.ts';
import type { EvidenceName } from '../../model/evidence.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { adding, type NodeReader, type ReadResult } from '../reader.ts';
import { type Answer, answersOf, asTrouble, type ClusterApi, lacking, withAnswers } from './api-server.ts';

/** The API server hears of a change a little after the kubelet, so the pause begins short and then doubles. */
const SHORTEST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 10_000;

interface Asked {
  /** The node as it was then. */
  state: string;
  changedAt: number;
  /** When the answers are too old, even for a node that has not changed. */
  until: number;
  node: string | null;
  answers: Answer[];
}

export interface ApiReading {
  api: ClusterApi;
  wanted: EvidenceName[];
  clock: Clock;
  /** The name of the Node that this snapshot is of. A Trouble says why that is not known. */
  nameOf(snapshot: Snapshot): Promise<string>;
}

function stateOf({ kubeletStartedAt, pods, allocatable, checkpoints, podList, evidence }: Snapshot): string {
  return JSON.stringify([kubeletStartedAt, pods, allocatable, checkpoints, podList, evidence]);
}

export function withApiServer(reader: NodeReader, { api, wanted, clock, nameOf }: ApiReading): NodeReader {
  let round = 0;
  let last: Asked | undefined;

  async function ask(snapshot: Snapshot, state: string): Promise<Asked> {
    const askedAt = clock.monotonic();
    const changedAt = last?.state === state ? last.changedAt : askedAt;
    const pauseMs = Math.min(LONGEST_PAUSE_MS, Math.max(SHORTEST_PAUSE_MS, askedAt - changedAt));
    // At a node's first look, what was fetched for the other nodes of this round will do.
    const since = last ? Math.max(changedAt, askedAt - pauseMs / 2) : Number.NEGATIVE_INFINITY;
    const node = await nameOf(snapshot).catch(asTrouble);
    // Where the Node is not known, each kind decides whether that is worth a gap.
    const [server, name] =
      node instanceof Trouble
        ? [{ node: '', get: (): Promise<never> => Promise.reject(node) }, snapshot.node]
        : [api.about(node, { round, since }), node];
    const answers = await answersOf(server, { ...snapshot, node: name }, lacking(snapshot, wanted));
    const until = clock.monotonic() + pauseMs;
    return { state, changedAt, until, node: name, answers };
  }

  const joined = adding(reader, async (snapshot) => {
    const state = stateOf(snapshot);
    if (last?.state !== state || clock.monotonic() >= last.until) last = await ask(snapshot, state);
    return withAnswers({ ...snapshot, node: last.node }, last.answers);
  });

  async function look(isUrgent?: boolean): Promise<ReadResult> {
    return { ...(await joined.look(isUrgent)), asksApiServer: true };
  }

  function close(): Promise<void> {
    if (last) round++;
    last = undefined;
    return reader.close();
  }

  return { ...reader, look, close };
}

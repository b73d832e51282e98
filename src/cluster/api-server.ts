// The evidence that the API server has of one node.
import { withEvidence } from '../evidence/join.ts';
import type { ApiServer } from '../evidence/kind.ts';
import { EVIDENCE, EVIDENCE_NAMES, type Piece } from '../evidence/table.ts';
import { type Gap, unreadEvidence, withGaps } from '../model/gap.ts';
import { asSentence } from '../model/phrases.ts';
import type { EvidenceName, Snapshot } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import { type Cluster, parseKubectlJson } from './discovery.ts';
import { isForbidden, KUBECTL_TIMEOUTS, withOneRetry } from './kubectl.ts';

export function apiServerOf({ kubectl, timeoutMs }: Cluster, node: string): ApiServer {
  const get = (args: string[]): Promise<unknown> =>
    withOneRetry(async () =>
      parseKubectlJson(await kubectl(['get', ...args, '-o', 'json'], timeoutMs * KUBECTL_TIMEOUTS)),
    );
  return { node, get };
}

/** It is an extra. Without it the node is still read, with a gap. */
export async function withApiEvidence(snapshot: Snapshot, server: ApiServer, names: EvidenceName[]): Promise<Snapshot> {
  const pieces: Piece[] = [];
  const gaps: Gap[] = [];
  for (const name of EVIDENCE_NAMES.filter((each) => names.includes(each))) {
    const { fetch, title } = EVIDENCE[name];
    try {
      if (fetch) pieces.push({ name, value: await fetch(server) });
    } catch (error) {
      if (!(error instanceof Trouble)) throw error;
      const cause = isForbidden(error) ? 'it is forbidden' : error.message;
      gaps.push(unreadEvidence(name, asSentence(`${title} could not be read: ${cause}`)));
    }
  }
  return withEvidence(withGaps(snapshot, gaps), pieces);
}

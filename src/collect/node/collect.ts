// Collects every kind of evidence that this host has.
import { withEvidence } from '../../evidence/join.ts';
import { oncePer, without } from '../../model/collections.ts';
import { EVIDENCE_NAMES, EVIDENCE_TITLES, type EvidenceName } from '../../model/enums.ts';
import { unreadEvidence, withGaps } from '../../model/gap.ts';
import { asSentence } from '../../model/phrases.ts';
import type { Evidence, Snapshot } from '../../model/schema/snapshot.ts';
import { inOneLine } from '../../model/trouble.ts';
import { asTrouble } from '../source.ts';
import { checkpointCollector } from './evidence/checkpoints.ts';
import { configCollector } from './evidence/config.ts';
import { hardwareCollector } from './evidence/hardware.ts';
import { podsCollector } from './evidence/pods-api.ts';
import { runtimeCollector } from './evidence/runtime/collector.ts';
import type { Collect, Host } from './host.ts';
import { installationOf } from './installation.ts';

/** Each collector is created once per host, so it may cache. Its snapshot has List and the kinds above it. */
const COLLECTORS: {
  [Name in EvidenceName]?: (host: Host, onFound: (socket: string) => void) => Collect<Evidence[Name]>;
} = {
  checkpoints: (host) => checkpointCollector(host),
  runtime: (host, onFound) => runtimeCollector(host, onFound),
  hardware: (host) => hardwareCollector(host),
  config: (host) => configCollector(host),
  pods: (host) => podsCollector(host),
};

/** These come from a running program, so they are never added to a saved source. */
export const LIVE_EVIDENCE: EvidenceName[] = ['runtime', 'pods'];

export type Collector = (snapshot: Snapshot) => Promise<Snapshot>;

/** The kinds that are in files, and so can be read without a kubelet or a runtime. */
export function inFiles(names: EvidenceName[]): EvidenceName[] {
  return without(names, LIVE_EVIDENCE);
}

/** What cannot be read is a gap, never a failure. */
export function collectorOf(host: Host, names: EvidenceName[]): Collector {
  let runtimeSocket: string | null = null;
  const installationWith = oncePer((socket: string | null) => installationOf(host, socket));
  const kinds = EVIDENCE_NAMES.filter((name) => names.includes(name)).map((name) => ({
    name,
    collect: COLLECTORS[name]?.(host, (socket) => {
      runtimeSocket = socket;
    }),
  }));
  return async (listing: Snapshot): Promise<Snapshot> => {
    let snapshot = listing;
    for (const { name, collect } of kinds) {
      const reasons: string[] = [];
      try {
        const value = await collect?.(snapshot, (reason) => reasons.push(reason));
        if (value) snapshot = withEvidence(snapshot, [{ name, value }]);
      } catch (error) {
        reasons.push(asSentence(`${EVIDENCE_TITLES[name]} could not be read: ${inOneLine(asTrouble(error))}`));
      }
      const gaps = reasons.map((reason) => unreadEvidence(name, reason));
      snapshot = withGaps(snapshot, gaps);
    }
    // The installation is read only with the kubelet's configuration, which the quick commands skip.
    const installation = names.includes('config') && !listing.installation && installationWith(runtimeSocket);
    return installation && Object.values(installation).some(Boolean) ? { ...snapshot, installation } : snapshot;
  };
}

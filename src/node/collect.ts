// The one collector: it asks each kind of evidence for what the host has of it.
import { withEvidence } from '../evidence/join.ts';
import type { Host } from '../evidence/kind.ts';
import { EVIDENCE } from '../evidence/table.ts';
import { EVIDENCE_NAMES, EVIDENCE_TITLES, type EvidenceName } from '../model/evidence.ts';
import { unreadEvidence, withGaps } from '../model/gap.ts';
import { asSentence } from '../model/phrases.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { Interrupted, inOneLine, Trouble } from '../model/trouble.ts';

export type Collector = (snapshot: Snapshot) => Promise<Snapshot>;

/** The kinds that are in files, and so can be read without a kubelet or a runtime. */
export function inFiles(names: EvidenceName[]): EvidenceName[] {
  return names.filter((name) => !EVIDENCE[name].isLive);
}

/** What cannot be read is a gap, never a failure. */
export function collectorOf(host: Host, names: EvidenceName[]): Collector {
  const kinds = EVIDENCE_NAMES.filter((name) => names.includes(name)).map((name) => ({
    name,
    collect: EVIDENCE[name].collector?.(host),
  }));
  return async (listing: Snapshot): Promise<Snapshot> => {
    let snapshot = listing;
    for (const { name, collect } of kinds) {
      const reasons: string[] = [];
      try {
        const value = await collect?.(snapshot, (reason) => reasons.push(reason));
        if (value) snapshot = withEvidence(snapshot, [{ name, value }]);
      } catch (error) {
        if (!(error instanceof Trouble) || error instanceof Interrupted) throw error;
        reasons.push(asSentence(`${EVIDENCE_TITLES[name]} could not be read: ${inOneLine(error)}`));
      }
      snapshot = withGaps(
        snapshot,
        reasons.map((reason) => unreadEvidence(name, reason)),
      );
    }
    return snapshot;
  };
}

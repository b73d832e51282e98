import { unique } from '../model/collections.ts';
import { type Finding, sortFindings } from '../model/finding.ts';
import type { Snapshot } from '../model/snapshot.ts';

/** What `check` or `diff` found on one node. */
export interface Analysis {
  node: string | null;
  findings: Finding[];
  caveats: string[];
  /** False when the verdict was reached without a pod list. */
  knowsPhases: boolean;
  podCount: number;
}

export function analysisOf(snapshot: Snapshot, findings: Finding[], caveats: string[]): Analysis {
  const { node } = snapshot;
  return {
    node,
    findings: sortFindings(findings.map((finding) => ({ ...finding, node }))),
    caveats: unique(caveats),
    knowsPhases: snapshot.podList !== null || snapshot.pods.some((pod) => pod.phase !== null),
    podCount: snapshot.pods.length,
  };
}

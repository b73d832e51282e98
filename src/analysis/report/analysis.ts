import { failedReadsOf } from '../../model/api-server.ts';
import { common } from '../../model/collections.ts';
import { EVIDENCE_NAMES, type EvidenceName, evidenceOf, namesOf } from '../../model/evidence.ts';
import { sortFindings } from '../../model/finding.ts';
import { podCountOf } from '../../model/pod.ts';
import type { Accounted, Finding } from '../../model/schema/report.ts';
import type { Gap, Snapshot } from '../../model/schema/snapshot.ts';
import type { NodeView } from '../../view/index.ts';
import type { NodeFacts } from '../incidents/facts.ts';
import { type Omission, omissionsOf } from './omissions.ts';

/** What an answer about one node rests on. */
export interface Coverage {
  node: string | null;
  evidence: EvidenceName[];
  gaps: Gap[];
  /** What that evidence leaves out. */
  omissions?: Omission[];
  failedReads?: Gap[];
}

/** What `check` or `diff` found on one node. */
export interface Analysis extends Coverage {
  findings: Finding[];
  podCount: number;
  accounted: Accounted;
  /** In a diff, the warnings and faults that BEFORE had too. They are no change, but the node is not well. */
  lasting?: Finding[];
  facts?: NodeFacts;
}

export function coverageOf(snapshot: Snapshot, gaps: Gap[], view?: NodeView): Coverage {
  const { node } = snapshot;
  const evidence = common(EVIDENCE_NAMES, namesOf(evidenceOf(snapshot)));
  return { node, evidence, gaps, omissions: omissionsOf(snapshot, view), failedReads: failedReadsOf(snapshot) };
}

export function analysisOf(
  view: NodeView,
  findings: Finding[],
  gaps: Gap[],
  accounted: Accounted,
  node = view.snapshot.node,
): Analysis {
  const { snapshot } = view;
  const named = sortFindings(findings.map((finding) => ({ ...finding, node })));
  return { ...coverageOf(snapshot, gaps, view), node, findings: named, podCount: podCountOf(snapshot), accounted };
}

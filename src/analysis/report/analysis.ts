import type { Row } from '../../model/change.ts';
import { EVIDENCE_NAMES, type EvidenceName } from '../../model/enums.ts';
import { sortFindings } from '../../model/finding.ts';
import type { NodeState } from '../../model/schema/node.ts';
import type { Accounted, Finding } from '../../model/schema/report.ts';
import type { Gap, Installation } from '../../model/schema/snapshot.ts';
import type { NodeView } from '../../view/node-view.ts';
import { factsOf, type RepairFacts } from '../incidents/facts.ts';
import { type Omission, omissionsOf } from './omissions.ts';

/** What was read of one node, and what was not. */
export interface Coverage {
  node: string | null;
  nodeState?: NodeState | null;
  installation?: Installation;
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
  /** In a diff, the other warnings and faults that a check of AFTER finds. */
  lasting?: Finding[];
  /** In a diff, the rows of its table. */
  rows?: Row[];
  facts?: RepairFacts | undefined;
}

export function coverageOf(view: NodeView, gaps: Gap[]): Coverage {
  const { node, nodeState, installation, sources, failedReads } = view;
  return {
    node,
    nodeState,
    installation,
    evidence: EVIDENCE_NAMES.filter((name) => sources[name]),
    gaps,
    omissions: omissionsOf(view),
    failedReads,
  };
}

export function analysisOf(
  view: NodeView,
  all: Finding[],
  gaps: Gap[],
  accounted: Accounted,
  more: Partial<Analysis> = {},
  mayHaveRestarted = true,
): Analysis {
  const { node = view.node, lasting = [] } = more;
  const findings = sortFindings(all.map((finding) => (finding.node === node ? finding : { ...finding, node })));
  return {
    findings,
    ...coverageOf(view, gaps),
    podCount: view.podCount,
    accounted,
    facts: factsOf(view, [...findings, ...lasting], mayHaveRestarted),
    ...more,
  };
}

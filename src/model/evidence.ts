// Where a snapshot keeps each kind of evidence. Four kinds have top-level keys, which scripts rely on.

import type { EvidenceName } from './enums.ts';
import type { Evidence, Snapshot } from './schema/snapshot.ts';

export function evidenceOf({ apis, pods, allocatable, checkpoints, podList, evidence }: Snapshot): Partial<Evidence> {
  return {
    ...(apis.length > 0 && { list: pods }),
    ...(allocatable && { allocatable }),
    ...(checkpoints.length > 0 && { checkpoints }),
    ...(podList && { pods: podList }),
    ...evidence,
  };
}

export function namesOf(evidence: Partial<Evidence>): EvidenceName[] {
  return Object.keys(evidence) as EvidenceName[];
}

export function replaceEvidence(snapshot: Snapshot, values: Partial<Evidence>): Snapshot {
  const { list, allocatable, checkpoints, pods, ...others } = values;
  return {
    ...snapshot,
    pods: list ?? snapshot.pods,
    allocatable: allocatable ?? snapshot.allocatable,
    checkpoints: checkpoints ?? snapshot.checkpoints,
    podList: pods ?? snapshot.podList,
    evidence: { ...snapshot.evidence, ...others },
  };
}

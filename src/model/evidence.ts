// The kinds of evidence, and where a snapshot keeps each. Four kinds have keys of their own, which scripts rely on.
import type { Evidence, Snapshot } from './schema/snapshot.ts';

/** For sentences such as "Not read: the pod list". Each kind is collected and joined in this order. */
export const EVIDENCE_TITLES = {
  list: 'List',
  allocatable: 'allocatable',
  checkpoints: 'the checkpoints',
  runtime: 'the container runtime',
  hardware: 'the hardware',
  config: "the kubelet's configuration",
  pods: 'the pod list',
  node: 'the Node',
  slices: 'the ResourceSlices',
  taints: 'the DeviceTaintRules',
  claims: 'the ResourceClaims',
  events: 'the Events',
  log: "the kubelet's log",
};

export type EvidenceName = keyof typeof EVIDENCE_TITLES;

export const EVIDENCE_NAMES = Object.keys(EVIDENCE_TITLES) as EvidenceName[];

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

/** Puts these values in place of the snapshot's, and changes nothing else. */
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

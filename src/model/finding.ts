import { compareText } from './collections.ts';
import { podLabel } from './pod.ts';
import type { FORMAT_VERSION, NodeFailure } from './snapshot.ts';

/** From least to most severe. */
export const SEVERITIES = ['note', 'warning', 'fault'] as const;
export type Severity = (typeof SEVERITIES)[number];

export const CODES = [
  'double-allocation',
  'allocation-lost',
  'allocation-changed',
  'admission-failed',
  'request-unmet',
  'unexpected-pod',
  'missing-pod',
  'cpu-in-shared-pool',
  'device-not-allocatable',
  'checkpoint-mismatch',
  'duplicate-entries',
  'allocatable-changed',
  'pod-added',
  'pod-removed',
  'pod-finished',
  'pod-recreated',
  'allocation-released',
  'allocation-gained',
  'api-difference',
  'finished-pod',
  'stranded-allocation',
  'numa-split',
  'shared-cpu-pool',
  'kubelet-down',
  'kubelet-up',
] as const;
export type Code = (typeof CODES)[number];

export interface Holder {
  namespace: string | null;
  pod: string | null;
  uid: string | null;
  container: string | null;
}

export interface Finding extends Holder {
  code: Code;
  severity: Severity;
  node: string | null;
  resource: string | null;
  ids: string[];
  previousIds: string[];
  otherHolders: Holder[];
  /** Entries for `duplicate-entries`, missing devices for `request-unmet`. */
  count: number | null;
  message: string;
  hint: string;
}

export interface Report {
  kind: 'Report';
  formatVersion: typeof FORMAT_VERSION;
  findings: Finding[];
  caveats: string[];
  failures: NodeFailure[];
  /** `diff` only. */
  kubeletRestarted?: boolean | null;
  rebooted?: boolean | null;
}

export function holderOf(
  { namespace, name, uid }: { namespace: string | null; name: string | null; uid: string | null },
  container: string | null = null,
): Holder {
  return { namespace, pod: name, uid, container };
}

export function holderPodLabel({ namespace, pod, uid }: Holder): string {
  return podLabel({ namespace, name: pod, uid });
}

/** `ml/train-0 (container main)`. */
export function holderLabel(holder: Holder): string {
  if (holder.container === null) return holderPodLabel(holder);
  if (holder.pod === null && holder.uid === null) return `container ${holder.container}`;
  return `${holderPodLabel(holder)} (container ${holder.container})`;
}

type FindingFields = Pick<Finding, 'code' | 'severity' | 'message' | 'hint'> & Partial<Finding>;

export function newFinding({ code, severity, message, hint, ...fields }: FindingFields): Finding {
  return {
    code,
    severity,
    node: null,
    namespace: null,
    pod: null,
    uid: null,
    container: null,
    resource: null,
    ids: [],
    previousIds: [],
    otherHolders: [],
    count: null,
    ...fields,
    message,
    hint,
  };
}

export function isAtLeast(severity: Severity, lowest: Severity): boolean {
  return SEVERITIES.indexOf(severity) >= SEVERITIES.indexOf(lowest);
}

/** Faults first. */
export function sortFindings(findings: Finding[]): Finding[] {
  return findings.toSorted(
    (a, b) =>
      SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity) ||
      compareText(a.node, b.node) ||
      compareText(a.namespace, b.namespace) ||
      compareText(a.pod, b.pod) ||
      compareText(a.uid, b.uid) ||
      CODES.indexOf(a.code) - CODES.indexOf(b.code) ||
      compareText(a.container, b.container) ||
      compareText(a.resource, b.resource),
  );
}

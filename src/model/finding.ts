// Labels, counts and the order of findings, and the verdict that they add up to.

import { CATALOGUE, CODES, SEVERITIES, type Severity } from './catalogue.ts';
import { compareText, keyOf, sum } from './collections.ts';
import type { VERDICTS } from './enums.ts';
import type { PodIdentity } from './identity.ts';
import { counted } from './phrases.ts';
import { podLabel } from './pod.ts';
import type { Accounted, Finding, Holder } from './schema/report.ts';

export function holderOf({ namespace, name, uid }: PodIdentity, container: string | null = null): Holder {
  return { namespace, pod: name, uid, container };
}

export function podOfHolder({ namespace, pod, uid }: Omit<Holder, 'container'>): PodIdentity {
  return { namespace, name: pod, uid };
}

export function holderPodLabel(holder: Holder): string {
  return podLabel(podOfHolder(holder));
}

/** `ml/train-0 (container main)`. */
export function holderLabel(holder: Holder): string {
  if (holder.container === null) return holderPodLabel(holder);
  if (holder.pod === null && holder.uid === null) return `container ${holder.container}`;
  return `${holderPodLabel(holder)} (container ${holder.container})`;
}

/** Stays the same for a finding from one check to the next. */
export function findingKey({ code, namespace, pod, container, resource }: Finding): string {
  return keyOf(code, namespace, pod, container, resource);
}

export function isAtLeast(severity: Severity, lowest: Severity): boolean {
  return SEVERITIES.indexOf(severity) >= SEVERITIES.indexOf(lowest);
}

export type Counts = Record<Severity, number>;

export function countsOf(findings: Finding[]): Counts {
  const counts = { note: 0, warning: 0, fault: 0 };
  for (const { severity } of findings) counts[severity]++;
  return counts;
}

/** `2 faults, 1 note`. */
export function tally(counts: Counts): string {
  const present = SEVERITIES.toReversed().filter((severity) => counts[severity] > 0);
  return present.map((severity) => counted(counts[severity], severity)).join(', ');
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

export function isAlarm({ severity }: Finding): boolean {
  return severity !== 'note';
}

export function isOfPod({ pod, uid }: Holder): boolean {
  return pod !== null || uid !== null;
}

export function holdersOf(finding: Finding): Holder[] {
  return [finding, ...finding.otherHolders].filter(isOfPod);
}

/** In a conflict the other holders are harmed too. Elsewhere they are only in the way. */
export function harmedBy(finding: Finding): Holder[] {
  return finding.code === 'double-allocation' ? [finding, ...finding.otherHolders] : [finding];
}

export function transientMs({ code, severity }: Finding): number {
  return severity === 'note' ? 0 : (CATALOGUE[code].transientMs ?? 0);
}

export type Verdict = (typeof VERDICTS)[number];

export function sumAccounted(all: Accounted[]): Accounted {
  const totalOf = (table: keyof Accounted): Accounted['devices'] => ({
    total: sum(all.map((each) => each[table].total)),
    healthy: sum(all.map((each) => each[table].healthy)),
    unknown: sum(all.map((each) => each[table].unknown)),
  });
  return { devices: totalOf('devices'), containers: totalOf('containers') };
}

/** `isComplete`: there is no gap, and no warning or fault that is not among `shown`. */
export function verdictOf(shown: Finding[], { devices, containers }: Accounted, isComplete: boolean): Verdict {
  const { fault, warning } = countsOf(shown);
  if (fault + warning > 0) return fault > 0 ? 'fault' : 'warning';
  return isComplete && devices.healthy === devices.total && containers.healthy === containers.total ? 'ok' : 'partial';
}

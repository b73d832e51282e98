import { CATALOGUE, CODES, SEVERITIES, type Severity } from './catalogue.ts';
import { compareText, keyOf } from './collections.ts';
import type { PodIdentity } from './identity.ts';
import { counted } from './phrases.ts';
import { podLabel } from './pod.ts';
import type { Finding, Holder } from './schema/report.ts';

export const CAUSES = [
  'checkpoint-missing',
  'checkpoint-corrupt',
  'policy-changed',
  'hardware-changed',
  'plugin-late',
  'plugin-error',
  'zero-request',
  'too-few-free',
  'numa-fragmented',
  'numa-group-blocked',
  'init-container',
  'container-restarted',
  'force-deleted',
  'plugin-down',
  'device-unhealthy',
  'driver-unregistered',
  'prepare-failed',
  'cdi-missing',
  'self-assigned',
  'offered-twice',
  'version-changed',
  'sandbox-failed',
  'create-failed',
  'own-allocation',
  'ids-changed',
  'variable-conflict',
] as const;
export type Cause = (typeof CAUSES)[number];

export function holderOf({ namespace, name, uid }: PodIdentity, container: string | null = null): Holder {
  return { namespace, pod: name, uid, container };
}

export function podOfHolder({ namespace, pod, uid }: Holder): PodIdentity {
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

/** Equal for one finding at two moments. */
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

export function holdersOf(finding: Finding): Holder[] {
  return [finding, ...finding.otherHolders].filter(({ pod, uid }) => pod !== null || uid !== null);
}

export function transientMs({ code, severity }: Finding): number {
  return severity === 'note' ? 0 : (CATALOGUE[code].transientMs ?? 0);
}

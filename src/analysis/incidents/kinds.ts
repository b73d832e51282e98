// Which kinds of trouble each warning and fault of a node shows, and for which pods.

import { CPU } from '../../model/allocation.ts';
import type { Code } from '../../model/catalogue.ts';
import type { Cause } from '../../model/finding.ts';
import type { IncidentKind } from '../../model/schema/incident.ts';
import type { Finding } from '../../model/schema/report.ts';
import { holdersOf, type NodeFacts, type PodFacts, podsOf } from './facts.ts';

export interface Symptom {
  finding: Finding;
  kind: IncidentKind;
  pods: PodFacts[];
}

/** A `loss` is of devices or of pinning, and a `conflict` takes its kind from the pod that is to blame. */
const KIND_OF_CODE: Record<Code, IncidentKind | 'loss' | 'conflict' | null> = {
  'double-allocation': 'conflict',
  'allocation-lost': 'loss',
  'allocation-changed': 'loss',
  'unrecorded-device': 'loss',
  'request-unmet': 'loss',
  'admission-failed': 'rejected',
  'pod-stopped': 'rejected',
  'start-blocked': 'start-blocked',
  'duplicate-entries': 'start-blocked',
  'release-blocked': 'release-blocked',
  'device-missing': 'device-missing',
  'unexpected-pod': 'unexpected-pods',
  'missing-pod': 'unexpected-pods',
  'cpu-in-shared-pool': 'checkpoint-refused',
  'checkpoint-invalid': 'checkpoint-refused',
  'checkpoint-mismatch': 'checkpoint-mismatch',
  'orphan-container': 'orphaned',
  'pinning-not-applied': 'pinning-not-applied',
  'device-gone': 'device-unavailable',
  'device-not-offered': 'device-unavailable',
  'device-not-allocatable': 'device-unavailable',
  'unhealthy-devices': 'device-unavailable',
  'allocatable-changed': 'device-unavailable',
  'offered-twice': 'offered-twice',
  'restart-risk': 'restart-risk',
  'allocation-released': 'released',
  'numa-split': 'unexplained',
  unaccounted: 'unexplained',
  // These are always notes.
  'kubelet-changed': null,
  'pod-added': null,
  'pod-removed': null,
  'pod-finished': null,
  'pod-recreated': null,
  'allocation-gained': null,
  'finished-pod': null,
  'api-difference': null,
  'stranded-allocation': null,
  'stale-entry': null,
  'sees-all-devices': null,
  'shared-cpu-pool': null,
  'kubelet-down': null,
  'kubelet-up': null,
  resolved: null,
};

/** These causes have to be mended themselves, whatever they have led to. */
const KIND_OF_CAUSE: Partial<Record<Cause, IncidentKind>> = {
  'plugin-down': 'plugin-down',
  'driver-unregistered': 'plugin-down',
  'device-unhealthy': 'device-unavailable',
};

export function isPinned(resource: string | null): boolean {
  return resource === CPU || /^(memory$|hugepages-)/.test(resource ?? '');
}

function ofConflict(finding: Finding, facts: NodeFacts, losers: Set<PodFacts>): Symptom[] {
  const pods = podsOf(holdersOf(finding), facts);
  const blamed: [IncidentKind, PodFacts[]][] = [
    ['forgotten', pods.filter((pod) => pod.orphans.length === 0 && (pod.hasForgottenDevices || losers.has(pod)))],
    ['orphaned', pods.filter(({ orphans }) => orphans.length > 0)],
  ];
  const symptoms = blamed.flatMap(([kind, pods]) => (pods.length > 0 ? { finding, kind, pods } : []));
  return symptoms.length > 0 && !isPinned(finding.resource) ? symptoms : [{ finding, kind: 'shared', pods }];
}

/** A plugin that offers nothing, for no known reason, is more often down than all its devices are broken. */
function isDown({ code, cause, resource }: Finding): boolean {
  if (cause !== null) return KIND_OF_CAUSE[cause] === 'plugin-down';
  return (code === 'unhealthy-devices' || code === 'device-not-allocatable') && Boolean(resource?.includes('/'));
}

/** Each finding has one at least. */
export function symptomsOf(alarms: Finding[], facts: NodeFacts): Symptom[] {
  const losses = alarms.filter(({ code, resource }) => KIND_OF_CODE[code] === 'loss' && !isPinned(resource));
  const losers = new Set(podsOf(losses, facts));
  const down = new Set(alarms.filter(isDown).map(({ resource }) => resource));
  return alarms.flatMap((finding): Symptom[] => {
    const { code, cause, resource } = finding;
    const pods = podsOf([finding], facts);
    const kind = KIND_OF_CODE[code] ?? 'unexplained';
    if (cause === 'self-assigned') return [{ finding, kind: cause, pods }];
    if (kind === 'conflict') return ofConflict(finding, facts, losers);
    if (kind === 'loss') return [{ finding, kind: isPinned(resource) ? 'unpinned' : 'forgotten', pods }];
    if (kind === 'device-unavailable') return [{ finding, kind: down.has(resource) ? 'plugin-down' : kind, pods }];
    const root = cause && kind !== 'restart-risk' && KIND_OF_CAUSE[cause];
    return [...(root ? [{ finding, kind: root, pods: [] }] : []), { finding, kind, pods }];
  });
}

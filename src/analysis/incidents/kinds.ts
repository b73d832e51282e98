// Which kinds of trouble each warning and fault of a node shows, and for which pods.
import { isPinned } from '../../model/allocation.ts';
import type { Cause } from '../../model/enums.ts';
import { holdersOf } from '../../model/finding.ts';
import type { IncidentKind } from '../../model/schema/incident.ts';
import type { Finding } from '../../model/schema/report.ts';
import { repairOf } from '../words.ts';
import { type PodFacts, podsOf, type RepairFacts } from './facts.ts';

export interface Symptom {
  finding: Finding;
  kind: IncidentKind;
  pods: PodFacts[];
}

/** These causes have to be mended themselves, whatever they have led to. */
const KIND_OF_CAUSE: Partial<Record<Cause, IncidentKind>> = {
  'plugin-down': 'plugin-down',
  'driver-unregistered': 'plugin-down',
  'device-unhealthy': 'device-unavailable',
};

function ofConflict(finding: Finding, facts: RepairFacts, losers: Set<PodFacts>): Symptom[] {
  const pods = podsOf(holdersOf(finding), facts);
  const blamed: [IncidentKind, PodFacts[]][] = [
    ['forgotten', pods.filter((pod) => pod.orphans.length === 0 && (pod.hasForgottenDevices || losers.has(pod)))],
    ['orphaned', pods.filter(({ orphans }) => orphans.length > 0)],
  ];
  const symptoms = blamed.flatMap(([kind, pods]) => (pods.length > 0 ? { finding, kind, pods } : []));
  return symptoms.length > 0 && !isPinned(finding.resource) ? symptoms : [{ finding, kind: 'shared', pods }];
}

/** A plugin that offers nothing, for no known reason, is more often down than all its devices are broken. */
function isDown({ code, cause, resource, count }: Finding): boolean {
  if (cause !== null) return KIND_OF_CAUSE[cause] === 'plugin-down';
  const offersNone = code === 'unhealthy-devices' || (code === 'device-not-allocatable' && count === null);
  return offersNone && Boolean(resource?.includes('/'));
}

/** Each finding has one at least. */
export function symptomsOf(alarms: Finding[], facts: RepairFacts): Symptom[] {
  const losses = alarms.filter(({ code, resource }) => repairOf(code) === 'loss' && !isPinned(resource));
  const losers = new Set(podsOf(losses, facts));
  const down = new Set(alarms.filter(isDown).map(({ resource }) => resource));
  return alarms.flatMap((finding): Symptom[] => {
    const { code, cause, resource } = finding;
    const pods = podsOf([finding], facts);
    const kind = repairOf(code);
    if (cause === 'self-assigned') return [{ finding, kind: cause, pods }];
    if (kind === 'conflict') return ofConflict(finding, facts, losers);
    if (kind === 'loss') return [{ finding, kind: isPinned(resource) ? 'unpinned' : 'forgotten', pods }];
    if (kind === 'device-unavailable') return [{ finding, kind: down.has(resource) ? 'plugin-down' : kind, pods }];
    const root = cause && kind !== 'restart-risk' && KIND_OF_CAUSE[cause];
    return [...(root ? [{ finding, kind: root, pods: [] }] : []), { finding, kind, pods }];
  });
}

// Which findings are one incident: those with one cause, and those whose repairs would get in each other's way.

import { type Group, groupsOf, keyOf } from '../../model/collections.ts';
import type { IncidentKind } from '../../model/schema/incident.ts';
import type { Symptom } from './kinds.ts';

/** Until one of these is mended, a new pod with its resource fails, or is given a device that is in use. */
const HAZARDS: IncidentKind[] = ['forgotten', 'orphaned', 'offered-twice', 'plugin-down'];

/** Their repair can delete a pod, and so makes a new one. */
const RECREATING: IncidentKind[] = ['forgotten', 'shared', 'device-missing', 'start-blocked', 'rejected', 'unpinned'];

/** Pods that fail for two causes are two events. */
function eventKey({ kind, finding: { cause } }: Symptom): string {
  if (kind === 'rejected' || kind === 'start-blocked') return keyOf(kind, cause);
  return kind === 'offered-twice' ? 'shared' : kind;
}

/** Symptoms that have a link in common are in one incident. */
function linker(symptoms: Symptom[]): (symptom: Symptom) => unknown[] {
  const hazardous = new Set(
    symptoms.flatMap(({ kind, finding }) => (HAZARDS.includes(kind) && finding.resource) || []),
  );
  const recreated = new Set(symptoms.flatMap(({ kind, pods }) => (RECREATING.includes(kind) ? pods : [])));
  return (symptom: Symptom): unknown[] => {
    const { finding, kind, pods } = symptom;
    const asked = RECREATING.includes(kind) ? pods.flatMap(({ resources }) => resources) : [];
    const resources = HAZARDS.includes(kind) || RECREATING.includes(kind) ? [finding.resource ?? '', ...asked] : [];
    return [
      finding,
      eventKey(symptom),
      ...(finding.cause ? [keyOf('cause', finding.cause)] : []),
      ...resources.filter((resource) => hazardous.has(resource)).map((resource) => keyOf('resource', resource)),
      ...pods.filter((pod) => recreated.has(pod)),
    ];
  };
}

export function groupSymptoms(symptoms: Symptom[]): Group<Symptom>[] {
  const linksOf = linker(symptoms);
  const parents = new Map<unknown, unknown>();
  function rootOf(start: unknown): unknown {
    let link = start;
    while (parents.has(link)) {
      const parent = parents.get(link);
      if (parents.has(parent)) parents.set(link, parents.get(parent));
      link = parent;
    }
    return link;
  }
  for (const symptom of symptoms) {
    for (const link of linksOf(symptom)) {
      const [own, other] = [rootOf(symptom), rootOf(link)];
      if (own !== other) parents.set(own, other);
    }
  }
  return groupsOf(symptoms, rootOf);
}

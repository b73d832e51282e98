// What `--resource` asks `podres wait` to count.

import { allocationsOf, CPU, type Resources, resourcesOf } from '../../model/allocation.ts';
import { globMatcher } from '../../model/glob.ts';
import { shellWord } from '../../model/phrases.ts';
import type { Filter, Snapshot } from '../../model/schema/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';

const USUAL_MEMORY_TYPES = ['memory', 'hugepages-2Mi', 'hugepages-1Gi'];

export function countsCpus({ resource }: Filter): boolean {
  return resource !== null && globMatcher(resource)(CPU);
}

function isMemoryType(resource: string): boolean {
  return /^(memory$|hugepages-)/i.test(resource);
}

/** The API v1alpha1 tells neither CPUs nor memory. */
export function isUnreported({ reports }: Snapshot, filter: Filter): boolean {
  return (
    (countsCpus(filter) && !reports.includes('cpus')) ||
    (isMemoryType(filter.resource ?? '') && !reports.includes('memory'))
  );
}

/** What the node offers, and what its pods hold. */
function resourcesOn({ pods, allocatable }: Snapshot): Resources[] {
  return [...pods.flatMap(allocationsOf), ...(allocatable ? resourcesOf(allocatable) : [])];
}

/** A count of 0 would be no answer for memory, or for a resource that is spelt in the wrong case. */
export function refuseUncounted(snapshot: Snapshot, { resource }: Filter): void {
  if (resource === null) return;
  const matches = globMatcher(resource);
  const present = resourcesOn(snapshot);
  const names = [CPU, ...present.map((each) => each.resource)];
  const selected = (names.some(matches) ? names : USUAL_MEMORY_TYPES).filter(matches);
  const memory = [resource, ...selected].find(isMemoryType);
  if (memory) {
    throw new Trouble(
      `${memory} comes in bytes, and held, free and allocatable count only devices and CPUs`,
      `Name a device's resource, or count the pods that hold it:\n  podres wait pods=0 --resource ${shellWord(memory)}`,
    );
  }
  const matchesInAnyCase = globMatcher(resource.toLowerCase());
  const meant = selected.length === 0 && names.find((name) => matchesInAnyCase(name.toLowerCase()));
  if (meant) throw new Trouble(`nothing here matches --resource ${resource}`, `Did you mean ${meant}?`);
}

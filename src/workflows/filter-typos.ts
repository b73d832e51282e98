// Warns about a filter that matches nothing. It is probably a typo, and the empty output would look like all is well.
import { allocationsOf, resourcesOf } from '../model/allocation.ts';
import { CPU } from '../model/enums.ts';
import { globMatcher, podNameFor } from '../model/filter.ts';
import { podOfHolder } from '../model/finding.ts';
import { nearest } from '../model/phrases.ts';
import { recordedPods } from '../model/pod.ts';
import type { Filter, Snapshot } from '../model/schema/snapshot.ts';

const NAMED_FLAGS = ['namespace', 'pod', 'container', 'resource'] as const;
type NamedFlag = (typeof NAMED_FLAGS)[number];

/** Remembers the names in a snapshot, and returns the snapshot. */
export type RememberNames = (snapshot: Snapshot) => Snapshot;

interface FilterTypos {
  rememberNames: RememberNames;
  /** A sentence for each filter that matched nothing in any snapshot. */
  misses(): string[];
}

function resourcesIn(snapshot: Snapshot): string[] {
  const { allocatable, checkpoints, podList, evidence } = snapshot;
  const resources = [
    ...recordedPods(snapshot).flatMap(allocationsOf),
    ...(allocatable ? resourcesOf(allocatable) : []),
    ...checkpoints.flatMap(({ registered }) => registered),
    ...(podList ?? []).flatMap(({ containers }) => containers.flatMap(({ requests }) => requests)),
    ...(evidence.node ?? []).flatMap((node) => node.resources),
  ];
  const drivers = [
    ...(evidence.slices ?? []),
    ...(evidence.claims ?? []).flatMap(({ devices }) => devices),
    ...checkpoints.flatMap(({ unhealthy }) => unhealthy),
  ];
  return [
    ...resources.map(({ resource }) => resource),
    ...drivers.map(({ driver }) => driver),
    ...checkpoints.flatMap(({ kind, numaMemory }) => (kind === 'cpus' ? CPU : numaMemory.map(({ type }) => type))),
  ];
}

function namesIn(snapshot: Snapshot, flag: NamedFlag, value: string): (string | null)[] {
  const running = (snapshot.evidence.runtime?.containers ?? []).map((each) => ({
    ...podOfHolder(each),
    containers: [each],
  }));
  const pods = [...recordedPods(snapshot), ...(snapshot.podList ?? []), ...running];
  switch (flag) {
    case 'namespace':
      return pods.map(({ namespace }) => namespace);
    case 'pod':
      return pods.map(({ namespace, name }) => podNameFor(value, namespace, name));
    case 'container':
      return pods.flatMap(({ containers }) => containers.map(({ name }) => name));
    case 'resource':
      return resourcesIn(snapshot);
  }
}

function missSentences(flag: NamedFlag, value: string, names: string[]): string[] {
  if (names.some(flag === 'namespace' ? (name: string): boolean => name === value : globMatcher(value))) return [];
  const near = nearest(value, names);
  return [`Nothing here matches --${flag} ${value}.${near.length > 0 ? ` Did you mean ${near.join(' or ')}?` : ''}`];
}

export function filterTypos(filter: Filter): FilterTypos {
  const filters = NAMED_FLAGS.flatMap((flag) => {
    const value = filter[flag];
    return value === null ? [] : { flag, value, names: new Set<string>() };
  });
  let hasSeenAny = false;
  return {
    rememberNames(snapshot: Snapshot): Snapshot {
      hasSeenAny = true;
      for (const { flag, value, names } of filters) {
        for (const name of namesIn(snapshot, flag, value)) if (name !== null) names.add(name);
      }
      return snapshot;
    },
    misses: () =>
      hasSeenAny ? filters.flatMap(({ flag, value, names }) => missSentences(flag, value, [...names])) : [],
  };
}

import { CATALOGUE } from './catalogue.ts';
import { globMatcher } from './glob.ts';
import type { Finding, Holder } from './schema/report.ts';
import type { Filter } from './schema/snapshot.ts';

export const NO_FILTER: Filter = { namespace: null, pod: null, container: null, resource: null, holding: false };

export function isActive(filter: Filter): boolean {
  return Object.values(filter).some((value) => value !== null && value !== false);
}

export type NameTest = (name: string | null) => boolean;

export interface Selector {
  pod(namespace: string | null, name: string | null): boolean;
  container: NameTest;
  resource: NameTest;
  holder(holder: Holder): boolean;
  /** Whether a container that holds nothing is shown. */
  takesIdle: boolean;
}

function nameTest(glob: string | null): NameTest {
  if (glob === null) return () => true;
  const matches = globMatcher(glob);
  return (name: string | null): boolean => name !== null && matches(name);
}

/** What a `--pod` glob is held against: with a slash in it, `namespace/name`. */
export function podNameFor(glob: string | null, namespace: string | null, name: string | null): string | null {
  return glob?.includes('/') && name !== null ? `${namespace}/${name}` : name;
}

export function selectorOf(filter: Filter): Selector {
  const podName = nameTest(filter.pod);
  const container = nameTest(filter.container);
  const pod = (namespace: string | null, name: string | null): boolean =>
    (filter.namespace === null || namespace === filter.namespace) && podName(podNameFor(filter.pod, namespace, name));
  return {
    pod,
    container,
    resource: nameTest(filter.resource),
    holder: (holder: Holder): boolean => pod(holder.namespace, holder.pod) && container(holder.container),
    takesIdle: !filter.holding && filter.resource === null,
  };
}

/** A conflict is shown when any of its holders is selected. */
export function filterFindings<T extends Finding>(findings: T[], filter: Filter): T[] {
  const selects = selectorOf(filter);
  return findings.filter(
    (finding) =>
      CATALOGUE[finding.code].passesFilters ||
      ([finding, ...finding.otherHolders].some(selects.holder) &&
        selects.resource(finding.resource) &&
        (!filter.holding || finding.resource !== null)),
  );
}

export function describeFilter({ namespace, pod, container, resource, holding }: Filter): string {
  return Object.entries({ namespace, pod, container, resource })
    .flatMap(([flag, value]) => (value === null ? [] : [`--${flag} ${value}`]))
    .concat(holding ? ['--holding'] : [])
    .join(' ');
}

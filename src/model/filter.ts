// The filter flags: which pods, containers, resources and findings they select.
import { claimResource, holdsAnything } from './allocation.ts';
import { CATALOGUE } from './catalogue.ts';
import { CPU } from './enums.ts';
import type { Claim, Container, Pod } from './schema/list.ts';
import type { Finding, Holder } from './schema/report.ts';
import type { Filter } from './schema/snapshot.ts';

export const NO_FILTER: Filter = { namespace: null, pod: null, container: null, resource: null, holding: false };

export function isActive(filter: Filter): boolean {
  return Object.values(filter).some((value) => value !== null && value !== false);
}

type NameTest = (name: string | null) => boolean;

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

/** The text that a `--pod` glob is matched against: `namespace/name` if the glob has a slash. */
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

type Token = '*' | ((character: string) => boolean);

function inClass(members: string, character: string): boolean {
  return [...members.matchAll(/(.)(?:-(.))?/gsu)].some(
    ([, first = '', last = first]) => character >= first && character <= last,
  );
}

function tokenOf([text, negation, members]: RegExpMatchArray): Token {
  if (text === '*') return '*';
  if (text === '?') return (): boolean => true;
  if (members !== undefined) return (character: string): boolean => inClass(members, character) === !negation;
  return (character: string): boolean => character === text;
}

/**
 * `*`, `?` and `[a-z]`. Unlike in a path glob, `*` also matches a slash, so that `*gpu` finds `nvidia.com/gpu`.
 * No regular expression: a glob can come from a saved file, and must not backtrack for ever.
 */
export function globMatcher(glob: string): (text: string) => boolean {
  const tokens = [...glob.matchAll(/\[([!^])?([^[\]]+)\]|./gs)].map(tokenOf);
  return (text: string): boolean => {
    let next = 0;
    let afterStar: { next: number; at: number } | undefined;
    for (let at = 0; at < text.length; ) {
      const token = tokens[next];
      if (token === '*') {
        afterStar = { next: ++next, at };
      } else if (token?.(text.charAt(at))) {
        next++;
        at++;
      } else if (afterStar) {
        next = afterStar.next;
        at = ++afterStar.at;
      } else {
        return false;
      }
    }
    return tokens.slice(next).every((token) => token === '*');
  };
}

function selectCpusAndMemory<T extends Pick<Pod, 'cpuIds' | 'memory'>>(owner: T, selects: NameTest): T {
  return {
    ...owner,
    cpuIds: selects(CPU) ? owner.cpuIds : [],
    memory: owner.memory.filter((block) => selects(block.type)),
  };
}

function selectClaims(claims: Claim[], selects: NameTest): Claim[] {
  return claims.flatMap((claim) => {
    const devices = claim.devices.filter((device) => selects(claimResource(claim, device)));
    return devices.length > 0 || selects(null) ? [{ ...claim, devices }] : [];
  });
}

function selectResources(container: Container, selects: NameTest): Container {
  return {
    ...selectCpusAndMemory(container, selects),
    devices: container.devices.filter((device) => selects(device.resource)),
    claims: selectClaims(container.claims, selects),
  };
}

export function selectPods(pods: Pod[], selects: Selector): Pod[] {
  const takesWholePods = selects.container(null);
  return pods
    .filter((pod) => selects.pod(pod.namespace, pod.name))
    .map((pod) => ({
      ...selectCpusAndMemory(pod, takesWholePods ? selects.resource : (): boolean => false),
      containers: pod.containers
        .filter((container) => selects.container(container.name))
        .map((container) => selectResources(container, selects.resource))
        .filter((container) => selects.takesIdle || holdsAnything(container)),
    }))
    .filter(
      (pod) =>
        (selects.takesIdle && takesWholePods) || pod.containers.length + pod.cpuIds.length + pod.memory.length > 0,
    );
}

import { indexBy } from './collections.ts';
import type { Finding, Holder } from './finding.ts';
import { globMatcher } from './glob.ts';
import { CPU, claimResource, holdsAnything } from './holding.ts';
import type { Claim, Container, Filter, Pod, PodStatus, Snapshot } from './snapshot.ts';

export const NO_FILTER: Filter = { namespace: null, pod: null, container: null, resource: null, holding: false };

export function isActive(filter: Filter): boolean {
  return Object.values(filter).some((value) => value !== null && value !== false);
}

/** Under such a filter, a pod that is not shown may still be on the node. */
function hidesIdlePods(filter: Filter): boolean {
  return filter.holding || filter.resource !== null;
}

type NameTest = (name: string | null) => boolean;

export interface Selector {
  pod(namespace: string | null, name: string | null): boolean;
  container: NameTest;
  resource: NameTest;
  holder(holder: Holder): boolean;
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

function selectPods(pods: Pod[], filter: Filter, hideIdle: boolean): Pod[] {
  const selects = selectorOf(filter);
  return pods
    .filter((pod) => selects.pod(pod.namespace, pod.name))
    .map((pod) => ({
      ...selectCpusAndMemory(pod, filter.container === null ? selects.resource : (): boolean => false),
      containers: pod.containers
        .filter((container) => selects.container(container.name))
        .map((container) => selectResources(container, selects.resource))
        .filter((container) => !hideIdle || holdsAnything(container)),
    }))
    .filter((pod) => {
      const mayBeEmpty = !hideIdle && filter.container === null;
      return mayBeEmpty || pod.containers.length + pod.cpuIds.length + pod.memory.length > 0;
    });
}

function selectStatuses(statuses: PodStatus[], selects: Selector): PodStatus[] {
  return statuses
    .filter((status) => selects.pod(status.namespace, status.name))
    .map((status) => ({
      ...status,
      containers: status.containers
        .filter((container) => selects.container(container.name))
        .map((each) => ({
          ...each,
          requests: each.requests.filter(({ resource }) => selects.resource(resource)),
          claims: selects.resource(null) ? each.claims : [],
        })),
    }));
}

/** The filter is recorded, so that a later diff does not take what it hid for lost. */
export function filterSnapshot(snapshot: Snapshot, filter: Filter, hideIdle = hidesIdlePods(filter)): Snapshot {
  if (!isActive(filter)) return snapshot;
  return {
    ...snapshot,
    reports: snapshot.reports.filter((topic) => topic !== 'pods' || !hideIdle),
    filters: [...indexBy([...snapshot.filters, filter], (each) => JSON.stringify(each)).values()],
    pods: selectPods(snapshot.pods, filter, hideIdle),
    checkpoints: snapshot.checkpoints.map((each) => ({ ...each, pods: selectPods(each.pods, filter, hideIdle) })),
    podList: snapshot.podList && selectStatuses(snapshot.podList, selectorOf(filter)),
  };
}

/** A conflict is shown when any of its holders is selected. */
export function filterFindings<T extends Finding>(findings: T[], filter: Filter): T[] {
  const selects = selectorOf(filter);
  return findings.filter(
    (finding) =>
      [finding, ...finding.otherHolders].some(selects.holder) &&
      selects.resource(finding.resource) &&
      (!filter.holding || finding.resource !== null),
  );
}

export function describeFilter({ namespace, pod, container, resource, holding }: Filter): string {
  return Object.entries({ namespace, pod, container, resource })
    .flatMap(([flag, value]) => (value === null ? [] : [`--${flag} ${value}`]))
    .concat(holding ? ['--holding'] : [])
    .join(' ');
}

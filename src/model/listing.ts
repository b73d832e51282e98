// Merges the answers of the v1 and v1alpha1 APIs into one snapshot, and splits them again.
import { indexBy, sortedText } from './collections.ts';
import { type Api, TOPICS, type Topic } from './enums.ts';
import { nameKey } from './identity.ts';
import { normalisePods } from './normalise.ts';
import type { Container, Pod } from './schema/list.ts';
import type { Snapshot } from './schema/snapshot.ts';
import { newSnapshot } from './snapshot.ts';

export function topicsOf(apis: Api[]): Topic[] {
  if (apis.includes('v1')) return [...TOPICS];
  return apis.length > 0 ? ['pods', 'devices'] : [];
}

export function listingSnapshot(api: Api, pods: Pod[]): Snapshot {
  return newSnapshot({ apis: [api], reports: topicsOf([api]), pods });
}

/**
 * Where both versions list a container, v1 decides what it holds, because the two calls are made at different times.
 */
function mergePod(v1: Pod, alpha: Pod): Pod {
  const inV1 = new Set(v1.containers.map((container) => container.name));
  const containers = alpha.containers.map((each) => (inV1.has(each.name) ? { ...each, devices: [] } : each));
  return { ...alpha, uid: v1.uid, phase: v1.phase, containers };
}

/** Adds the answer of the other API version. */
export function withListing(snapshot: Snapshot, api: Api, pods: Pod[]): Snapshot {
  const [v1, alpha] = api === 'v1' ? [pods, snapshot.pods] : [snapshot.pods, pods];
  const inV1 = indexBy(v1, nameKey);
  const additions = alpha.map((pod) => {
    const twin = inV1.get(nameKey(pod));
    return twin ? mergePod(twin, pod) : pod;
  });
  const apis = sortedText([...snapshot.apis, api]);
  return { ...snapshot, apis, reports: topicsOf(apis), pods: normalisePods([...v1, ...additions]) };
}

function containerAsSeenBy(api: Api, container: Container): Container {
  if (api === 'v1') return { ...container, listedBy: [api] };
  const devices = container.devices.map((device) => ({ ...device, numaNodes: [] }));
  return { name: container.name, listedBy: [api], devices, cpuIds: [], memory: [], claims: [] };
}

/** The snapshot as one API version alone would report it. */
export function asSeenBy(api: Api, snapshot: Snapshot): Snapshot {
  const isListed = ({ listedBy }: Pod | Container): boolean => listedBy.includes(api) || !snapshot.apis.includes(api);
  const pods = snapshot.pods.filter(isListed).map((pod) => ({
    ...pod,
    ...(api === 'v1' ? {} : { cpuIds: [], memory: [] }),
    listedBy: [api],
    containers: pod.containers.filter(isListed).map((container) => containerAsSeenBy(api, container)),
  }));
  return { ...snapshot, apis: [api], reports: topicsOf([api]), pods };
}

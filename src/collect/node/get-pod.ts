import { podsFromWire } from '../../evidence/list/from-wire.ts';
import { indexBy } from '../../model/collections.ts';
import { nameKey, type PodQuery } from '../../model/identity.ts';
import { normalisePods } from '../../model/normalise.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { Api } from '../../model/snapshot.ts';
import type { KubeletClient } from './client.ts';

/** `listedBy` stays what List said: empty for what only Get returns. */
function asListed(fetched: Pod, listed: Pod | undefined): Pod {
  const containers = indexBy(listed?.containers ?? [], (container) => container.name);
  const listedBy = (name: string | null): Api[] => containers.get(name)?.listedBy ?? [];
  return {
    ...fetched,
    listedBy: listed?.listedBy ?? [],
    containers: fetched.containers.map((container) => ({ ...container, listedBy: listedBy(container.name) })),
  };
}

/** Puts v1 Get's answer in place of List's. Where Get is missing or gated off, List's stays. */
export async function withFetchedPod(kubelet: KubeletClient, snapshot: Snapshot, query: PodQuery): Promise<Snapshot> {
  if (!snapshot.apis.includes('v1')) return snapshot;
  const pods = indexBy(snapshot.pods, nameKey);
  const namespaces = snapshot.pods.flatMap((pod) => (pod.name === query.name ? (pod.namespace ?? []) : []));
  for (const namespace of query.namespace === null ? namespaces : [query.namespace]) {
    const reply = await kubelet.get(namespace, query.name);
    for (const pod of podsFromWire(reply ? [reply] : [], 'v1')) {
      pods.set(nameKey(pod), asListed(pod, pods.get(nameKey(pod))));
    }
  }
  return { ...snapshot, pods: normalisePods([...pods.values()]) };
}

// Asks the kubelet for its pods over one API version or both, and for one pod with Get.
import { podsFromWire, unsortedPodsFromWire } from '../../evidence/list.ts';
import type { WirePod } from '../../formats/wire/messages.ts';
import { indexBy } from '../../model/collections.ts';
import type { Api } from '../../model/enums.ts';
import { nameKey, type PodQuery } from '../../model/identity.ts';
import { listingSnapshot, withListing } from '../../model/listing.ts';
import { normalisePods } from '../../model/normalise.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { KubeletClient } from './client.ts';
import { apiNotServed, wrongService } from './socket-errors.ts';

export const API_CHOICES = ['auto', 'v1', 'v1alpha1', 'both'] as const;
export type ApiChoice = (typeof API_CHOICES)[number];

const MOST_ROUNDS = 3;

export interface Listing {
  snapshot: Snapshot;
  /** The reply as it came. It is v1's if both versions were asked. */
  reply: WirePod[];
}

function listingOf(api: Api, reply: WirePod[]): Listing {
  return { snapshot: listingSnapshot(api, podsFromWire(reply, api)), reply };
}

function samePods(a: WirePod[], b: WirePod[]): boolean {
  const names = new Set(a.map(nameKey));
  return a.length === b.length && b.every((pod) => names.has(nameKey(pod)));
}

/**
 * A pod that only v1alpha1 lists counts as finished, but a pod that arrived between the two calls looks the same. So
 * where the answers differ, v1 is asked again until it gives the same answer before and after.
 */
async function listBoth(kubelet: KubeletClient, firstV1: WirePod[]): Promise<Listing> {
  let v1 = firstV1;
  for (let round = 1; ; round++) {
    const alpha = await kubelet.list('v1alpha1');
    if (!alpha) return listingOf('v1', v1);
    const earlier = v1;
    if (!samePods(v1, alpha)) v1 = (await kubelet.list('v1')) ?? v1;
    if (!samePods(earlier, v1) && round < MOST_ROUNDS) continue;
    const { snapshot } = listingOf('v1', v1);
    return { snapshot: withListing(snapshot, 'v1alpha1', unsortedPodsFromWire(alpha, 'v1alpha1')), reply: v1 };
  }
}

export async function listPods(kubelet: KubeletClient, choice: ApiChoice, socket: string): Promise<Listing> {
  const [first, second]: [Api, Api] = choice === 'v1alpha1' ? ['v1alpha1', 'v1'] : ['v1', 'v1alpha1'];
  const reply = await kubelet.list(first);
  if (reply) return choice === 'both' ? listBoth(kubelet, reply) : listingOf(first, reply);
  const fallback = await kubelet.list(second);
  if (!fallback) throw wrongService(socket);
  if (choice === first) throw apiNotServed(first, second);
  return listingOf(second, fallback);
}

/** Keeps `listedBy` from List. It is empty for what only Get returns. */
function asListed(fetched: Pod, listed: Pod | undefined): Pod {
  const containers = indexBy(listed?.containers ?? [], (container) => container.name);
  const listedBy = (name: string | null): Api[] => containers.get(name)?.listedBy ?? [];
  return {
    ...fetched,
    listedBy: listed?.listedBy ?? [],
    containers: fetched.containers.map((container) => ({ ...container, listedBy: listedBy(container.name) })),
  };
}

/** Replaces List's entry with Get's answer, unless Get is missing or its feature gate is off. */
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

// Asking for the pods over one API version or both.
import { podsFromWire, unsortedPodsFromWire } from '../../evidence/list/from-wire.ts';
import type { WirePod } from '../../formats/wire/messages.ts';
import { nameKey } from '../../model/identity.ts';
import { listingSnapshot, withListing } from '../../model/listing.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { Api } from '../../model/snapshot.ts';
import type { KubeletClient } from './client.ts';
import { apiNotServed, wrongService } from './socket-errors.ts';

export const API_CHOICES = ['auto', 'v1', 'v1alpha1', 'both'] as const;
export type ApiChoice = (typeof API_CHOICES)[number];

const MOST_ROUNDS = 3;

export interface Listing {
  snapshot: Snapshot;
  /** The reply of the best API asked, in the kubelet's order. */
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
 * A pod that only v1alpha1 lists counts as finished, and so would one that arrived between the two calls.
 * Where the answers differ, v1 is therefore asked again, until it says the same before and after.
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

import { normalisePods } from '../../model/normalise.ts';
import type { Pod } from '../../model/schema/list.ts';
import { newContainer } from '../../model/snapshot.ts';

/** Moves a pod's claims to one nameless container, as the DRA checkpoint has them. */
export function withClaimsOnPod(pod: Pod): Pod {
  const claims = pod.containers.flatMap((container) => container.claims);
  if (claims.length === 0) return pod;
  const containers = [...pod.containers.map((container) => ({ ...container, claims: [] })), newContainer({ claims })];
  return normalisePods([{ ...pod, containers }])[0] ?? pod;
}

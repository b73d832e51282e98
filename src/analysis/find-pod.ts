// Which pods `get` is asked for.
import { unique } from '../model/collections.ts';
import { NO_FILTER } from '../model/filter.ts';
import type { PodQuery } from '../model/identity.ts';
import { isHiddenByV1, podLabel } from '../model/pod.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { nearest } from '../model/suggest.ts';
import { Trouble } from '../model/trouble.ts';
import { selectedOf } from './selected.ts';

export function podQueryOf(text: string, namespace: string | null): PodQuery {
  const [, given, name] = /^(?:([^/]+)\/)?([^/*?[]+)$/.exec(text) ?? [];
  if (!name) {
    throw new Trouble(
      `"${text}" is not a pod's name`,
      'Give POD or NAMESPACE/POD. For a glob, use `podres list --pod`.',
    );
  }
  if (given && namespace && given !== namespace) {
    throw new Trouble(`${text} is not in namespace ${namespace}`, 'Give the namespace only once.');
  }
  return { namespace: given ?? namespace, name };
}

/** The nodes that have such a pod, with that pod alone. */
export function findPods(snapshots: Snapshot[], { namespace, name }: PodQuery): Snapshot[] {
  return snapshots
    .map((snapshot) => selectedOf(snapshot, { ...NO_FILTER, namespace, pod: name }))
    .filter(({ pods }) => pods.length > 0);
}

export function noSuchPod(text: string, { name }: PodQuery, snapshots: Snapshot[]): Trouble {
  const labels = unique(snapshots.flatMap(({ pods }) => pods.map(podLabel)));
  const near = nearest(name, labels, (label) => label.slice(label.indexOf('/') + 1));
  const advice = near.length > 0 ? `Did you mean ${near.join(' or ')}?` : '`podres list` shows all.';
  return new Trouble(`there is no pod ${text}`, advice);
}

export function remarksOnFound(found: Snapshot[]): string[] {
  const hidden = found.flatMap((snapshot) => snapshot.pods.filter((pod) => isHiddenByV1(pod, snapshot)));
  const count = found.flatMap(({ pods }) => pods).length;
  return [
    ...hidden.map((pod) => `v1 List does not have ${podLabel(pod)}: it has finished, and what it shows is stale.`),
    ...(count > 1 ? [`${count} pods have this name. NAMESPACE/POD or --node picks one.`] : []),
  ];
}

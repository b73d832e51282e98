// Fires when v1 and v1alpha1 were both read, and only one of them lists a pod or container. Also for a sidecar that
// holds something and that neither lists.
import { describeResources } from '../../model/allocation.ts';
import { flatMapped, NO_ITEMS } from '../../model/collections.ts';
import type { Api } from '../../model/enums.ts';
import { holderOf } from '../../model/finding.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Comparison } from '../../view/comparison.ts';
import { holderOfRow } from '../../view/containers.ts';
import type { NodeView } from '../../view/node-view.ts';
import { isLive, listedPods } from '../../view/pods.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

export function inOneApi(pod: Pod, container: string | null, api: Api): Finding {
  const usual =
    container === null ? api === 'v1alpha1' && 'api-difference/finished' : api === 'v1' && 'api-difference/sidecar';
  return newFinding(usual || 'api-difference', { ...holderOf(pod, container), value: api, witnesses: ['list'] });
}

function run(view: NodeView): Finding[] {
  if (view.apis.length < 2) return [];
  const ifAlone = (pod: Pod, name: string | null, [api, other]: Api[]): Finding[] =>
    api && !other ? [inOneApi(pod, name, api)] : NO_ITEMS;
  return flatMapped(listedPods(view), (pod) =>
    pod.listedBy.length === 1
      ? ifAlone(pod, null, pod.listedBy)
      : flatMapped(pod.containers, ({ name, listedBy }) => ifAlone(pod, name, listedBy)),
  );
}

function unlistedSidecars({ containers }: NodeView): Finding[] {
  return containers
    .filter(
      ({ pod, listEntry, status, recorded }) =>
        recorded.length > 0 && !listEntry && status?.role === 'sidecar' && isLive(pod),
    )
    .map((container) =>
      newFinding('api-difference/unlisted-sidecar', {
        ...holderOfRow(container),
        names: container.recorded.map(describeResources),
        witnesses: ['list', 'checkpoints'],
      }),
    );
}

export const apiDifference: Check = {
  needs: ['list'],
  run: (view: NodeView) => [...run(view), ...unlistedSidecars(view)],
  wasThere: (_: Finding, { before }: Comparison) => before.apis.length < 2,
};

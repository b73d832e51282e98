// Fires when v1 and v1alpha1 were both read, and only one of them lists a pod or container.
import { holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { podLabel } from '../../model/pod.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Api } from '../../model/snapshot.ts';
import type { NodeView } from '../../view/index.ts';
import { defineCheck } from './check.ts';

export function podInOneApi(pod: Pod, api: Api): Finding {
  const isAlpha = api === 'v1alpha1';
  return newFinding({
    code: 'api-difference',
    ...holderOf(pod),
    message: `${podLabel(pod)} is listed by ${api} only${isAlpha ? ', so it has finished or was rejected' : ''}.`,
    witnesses: ['list'],
    ...(!isAlpha && { hint: 'v1alpha1 lists every pod, so this one came or went between the two calls.' }),
  });
}

export function containerInOneApi(pod: Pod, container: string | null, api: Api): Finding {
  const holder = holderOf(pod, container);
  return newFinding({
    code: 'api-difference',
    ...holder,
    message: `${holderLabel(holder)} is listed by ${api} only${api === 'v1' ? ', so it is a sidecar' : ''}.`,
    witnesses: ['list'],
    hint: 'v1alpha1 never lists sidecars, the init containers that keep running.',
  });
}

function onlyApi({ listedBy }: { listedBy: Api[] }): Api | undefined {
  return listedBy.length === 1 ? listedBy[0] : undefined;
}

function apiDifferences({ snapshot }: NodeView): Finding[] {
  if (snapshot.apis.length < 2) return [];
  return snapshot.pods.flatMap((pod) => {
    const podApi = onlyApi(pod);
    if (podApi) return [podInOneApi(pod, podApi)];
    return pod.containers.flatMap((container) => {
      const api = onlyApi(container);
      return api ? [containerInOneApi(pod, container.name, api)] : [];
    });
  });
}

export const apiDifference = defineCheck({
  needs: ['list'],
  run: apiDifferences,
  // With one API version, BEFORE could not have shown any, so none is known to be new.
  known: (earlier: NodeView, later: NodeView) => apiDifferences(earlier.snapshot.apis.length < 2 ? later : earlier),
});

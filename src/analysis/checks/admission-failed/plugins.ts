// Refusals that come from a device plugin, or from its absence.

import { someOf } from '../../../model/phrases.ts';
import type { Refusal } from '../../../model/refusal.ts';
import { hasRebooted } from '../../../view/awaited.ts';
import { podDemandOf } from '../../../view/demand.ts';
import { currentStart, kubeletOf } from '../../../view/kubelet.ts';
import { pluginOf } from '../../../view/plugins.ts';
import {
  type Case,
  type Explanation,
  holdersOf,
  numbersOf,
  podsOf,
  recreateAdvice,
  requestedResources,
} from './explanation.ts';

/** podres keeps only the phrases of it that it knows. */
const PLUGIN_WORDS = '`kubectl describe pod` shows its whole error.';

/** Null where nothing tells. */
function isOffered({ refusal: { resource }, view, supply }: Case): boolean | null {
  if (supply.offered) return resource !== null && supply.offered.has(resource);
  const counted = view.evidence.node?.[0]?.resources.find((each) => each.resource === resource);
  if (counted) return counted.allocatable > 0;
  // The plugin came after the last pod that was refused for want of it.
  const last = currentStart(view)?.events.findLast((each) =>
    each.event === 'pod-refused'
      ? each.refusal.resource === resource
      : each.event === 'plugin-registered' && each.resource === resource,
  );
  return last?.event === 'plugin-registered' ? true : null;
}

/** Where what the plugin fails to offer now is reason enough, no other pod is in the way. */
export function explainUnavailable(refused: Case): Explanation | null {
  const { status, refusal, view, supply } = refused;
  if (refusal.resource === null) return null;
  const { resource, problem, offered, unavailable, ids } = pluginOf(view, refusal.resource);
  const demands = status ? podDemandOf(status, kubeletOf(view)).filter((each) => each.resource === resource) : [];
  const asked = demands[0]?.amount ?? (requestedResources(status).includes(resource) ? 0 : 1);
  if (problem === null || asked === 0) return null;
  if (problem === 'plugin-down') {
    const hint = `The device plugin of ${resource} is down now, so a new pod fails again. Mend the plugin first: see its pod and log.`;
    return { cause: problem, hint };
  }
  const lacking = asked - (supply.free(resource) ?? 0);
  const isReason: Partial<Record<Refusal['kind'], boolean>> = {
    'no-plugin': offered === 0,
    'too-few': lacking > 0 && lacking <= unavailable,
    'plugin-error': true,
    unhealthy: true,
  };
  if (!isReason[refusal.kind]) return null;
  const which = `${unavailable} of ${resource}${ids.length > 0 ? ` (${someOf(ids, 3)})` : ''}`;
  const [why, quoted] =
    refusal.kind === 'plugin-error'
      ? ['The plugin probably refused the pod because it', ` ${PLUGIN_WORDS}`]
      : ['The plugin', ''];
  return {
    cause: problem,
    numbers: refusal.kind === 'too-few' ? numbersOf(demands, supply) : '',
    hint: `${why} calls ${which} unhealthy or gone. A new pod can fail again until that is mended: see the plugin's log and dmesg.${quoted}`,
  };
}

/** What else had happened, as far as the evidence shows it. */
function occasionOf({ status, refusal: { resource }, view, earlier }: Case): string {
  if (hasRebooted(earlier?.snapshot, view.snapshot)) return ' That is usual after a reboot.';
  const isForInit = status?.containers.some(
    ({ role, requests }) => role === 'init' && requests.some((each) => each.resource === resource),
  );
  return isForInit ? ' With an init container that uses the device, a plain restart of the kubelet does that.' : '';
}

export function explainAbsentPlugin(refused: Case): Explanation {
  const {
    status,
    refusal: { resource },
  } = refused;
  const askers = (status?.containers ?? []).flatMap((container) =>
    container.requests.filter((each) => each.resource === resource).map(({ count }) => ({ ...container, count })),
  );
  const offered = isOffered(refused);
  if (askers.length > 0 && askers.every(({ count }) => count === 0)) {
    const again = offered ? 'it can fail again whenever the plugin is away' : 'a recreated pod fails again';
    return {
      cause: 'zero-request',
      hint: `The pod names ${resource} with a count of 0, and the kubelet still wants a healthy device of it. Remove the resource from the pod's spec, or ${again}.`,
    };
  }
  if (offered === false) {
    return {
      hint: `The node still offers no healthy ${resource}: see the plugin's pod and log. Recreate the pod once the plugin is back.`,
    };
  }
  const what = `The pod was ${offered ? '' : 'probably '}admitted before its device plugin had registered.`;
  return { ...(offered && { cause: 'plugin-late' }), hint: `${what}${occasionOf(refused)} ${recreateAdvice(refused)}` };
}

/** Replicas differ in the last part of their names. */
function workloadOf(namespace: string | null, name: string | null): string {
  return `${namespace}/${name?.replace(/-[a-z0-9]{5}$/, '-')}`;
}

export function explainPluginError({ pod, refusal: { resource }, supply }: Case): Explanation {
  const replicas = holdersOf(supply.held(resource ?? '')).filter(
    (holder) => workloadOf(holder.namespace, holder.pod) === workloadOf(pod.namespace, pod.name),
  );
  const advice =
    replicas.length > 0
      ? `The replica ${podsOf(replicas)} runs and holds the device, so the failed pods only need deleting.`
      : 'A new pod can fail in the same way until that is mended.';
  return {
    cause: 'plugin-error',
    inTheWay: replicas,
    hint: `The device plugin${resource ? ` of ${resource}` : ''} refused the pod, so the plugin's log has the cause. ${PLUGIN_WORDS} ${advice}`,
  };
}

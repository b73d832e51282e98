// Refusals that come from a device plugin, or from its absence.

import type { NodeView } from '../../../view/index.ts';
import { currentStart } from '../../../view/kubelet.ts';
import { offeredDevices } from '../../../view/offered.ts';
import { type Case, type Explanation, holdersOf, podsOf, RECREATE } from './explanation.ts';

/** Null where nothing tells. */
function isOffered(resource: string | null, view: NodeView): boolean | null {
  const offered = offeredDevices(view.snapshot);
  if (offered) return offered.some((device) => device.resource === resource);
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

export function explainAbsentPlugin({ status, refusal: { resource }, view }: Case): Explanation {
  const askers = (status?.containers ?? []).flatMap((container) =>
    container.requests.filter((each) => each.resource === resource).map(({ count }) => ({ ...container, count })),
  );
  const offered = isOffered(resource, view);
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
  const when = askers.some(({ role }) => role === 'init')
    ? 'With an init container that uses the device, a plain restart of the kubelet does that.'
    : 'That is usual after a reboot.';
  const what = `The pod was ${offered ? '' : 'probably '}admitted before its device plugin had registered.`;
  return { ...(offered && { cause: 'plugin-late' }), hint: `${what} ${when} ${RECREATE}` };
}

/** Replicas differ in the last part of their names. */
function workloadOf(namespace: string | null, name: string | null): string {
  return `${namespace}/${name?.replace(/-[a-z0-9]{5}$/, '-')}`;
}

export function explainPluginError({ pod, refusal: { resource }, supply }: Case): Explanation {
  const inTheWay = holdersOf(supply.held(resource ?? ''));
  const replicas = inTheWay.filter(
    (holder) => workloadOf(holder.namespace, holder.pod) === workloadOf(pod.namespace, pod.name),
  );
  const advice =
    replicas.length > 0
      ? `The replica ${podsOf(replicas)} runs and holds the device, so the failed pods only need deleting.`
      : 'A new pod can fail in the same way until that is mended.';
  return {
    cause: 'plugin-error',
    inTheWay,
    hint: `The device plugin${resource ? ` of ${resource}` : ''} refused the pod, so the plugin's log has the cause. ${advice}`,
  };
}

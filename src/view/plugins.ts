// What each device plugin fails to offer, and why.

import { checkpointOf } from '../model/checkpoint.ts';
import { groupBy, indexBy, sortedText } from '../model/collections.ts';
import type { NodeStatus } from '../model/schema/node.ts';
import { isWithdrawn } from './device-ids.ts';
import type { NodeView } from './index.ts';
import { currentStart } from './kubelet.ts';
import { unofferedGpus } from './unoffered.ts';

export interface Plugin {
  resource: string;
  /** By the Node. */
  counted: NodeStatus['resources'][number] | null;
  offered: number;
  /** How many devices it has and does not offer. */
  unavailable: number;
  /** Those of them that podres can name. */
  ids: string[];
  problem: 'plugin-down' | 'device-unhealthy' | null;
}

/** Only for a plugin that offers nothing. */
function whyNone(resource: string, view: NodeView): Plugin['problem'] {
  // A plugin that calls its devices unhealthy has the checkpoint written. One that goes away does not.
  const registered = checkpointOf(view.snapshot, 'devices')?.registered.find((each) => each.resource === resource);
  if (registered?.ids.length) return 'plugin-down';
  const start = currentStart(view);
  const last = start?.events.findLast((each) => 'resource' in each && each.resource === resource);
  if (last?.event === 'plugin-registered') return 'device-unhealthy';
  return last || start?.isSeen ? 'plugin-down' : null;
}

export function pluginsOf(view: NodeView): Plugin[] {
  const counts = indexBy(view.evidence.node?.[0]?.resources ?? [], ({ resource }) => resource);
  const byResource = groupBy(
    view.deviceIds.filter(({ kind, isNamed }) => kind === 'devices' && isNamed),
    ({ resource }) => resource,
  );
  const unoffered = unofferedGpus(view).filter(({ isMeant }) => isMeant);
  return sortedText([...counts.keys(), ...byResource.keys()]).map((resource) => {
    const counted = counts.get(resource) ?? null;
    const all = byResource.get(resource) ?? [];
    const withdrawn = all.filter(isWithdrawn).map(({ id }) => id);
    const offeredIds = all.filter(({ isOffered }) => isOffered).length;
    // The Node lags behind the kubelet by some seconds, as after each restart.
    const offered = view.evidence.allocatable ? offeredIds : 0;
    const byNode = counted ? counted.capacity - Math.max(counted.allocatable, offered) : 0;
    const unavailable = Math.max(byNode, withdrawn.length);
    const gpus = unoffered.flatMap((gpu) => (gpu.resource === resource ? gpu.id : []));
    const ids = sortedText(withdrawn.length + gpus.length <= unavailable ? [...withdrawn, ...gpus] : withdrawn);
    const offers = view.evidence.allocatable && all.length > 0 ? offeredIds : (counted?.allocatable ?? offeredIds);
    const isGone = offers === 0 && counted?.capacity === 0;
    const why = (): Plugin['problem'] => (offers > 0 ? 'device-unhealthy' : whyNone(resource, view));
    const problem = isGone ? 'plugin-down' : unavailable > 0 ? why() : null;
    return { resource, counted, offered: offers, unavailable, ids, problem };
  });
}

export function pluginOf(view: NodeView, resource: string): Plugin {
  const unknown = { resource, counted: null, offered: 0, unavailable: 0, ids: [], problem: null };
  return view.plugins.find((each) => each.resource === resource) ?? unknown;
}

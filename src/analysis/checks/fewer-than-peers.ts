// Fires when the other nodes of the same instance type have more of a device. `evidence/node.ts` compares them.
import { wholeDeviceCount } from '../../model/dra.ts';
import type { Finding } from '../../model/schema/report.ts';
import { isStarting } from '../../model/snapshot.ts';
import { isOutOfService } from '../../view/node-facts.ts';
import { hasIncompletePool, type NodeView } from '../../view/node-view.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

/** Undefined where the node is not expected to have the resource yet, or its count is not final. */
function ownCount(resource: string, view: NodeView): number | undefined {
  if (resource.includes('/')) {
    const { peers, counted, offered, isAwaited } = view.resourceOf(resource);
    // The Node lags behind the kubelet.
    return peers && !isAwaited ? Math.max(counted?.capacity ?? 0, offered) : undefined;
  }
  const slices = view.deviceIds().flatMap(({ slice }) => (slice?.resource === resource ? slice : []));
  const isEarly = isStarting(view, 'devices') || (slices.length === 0 && view.nodeState === 'joining');
  return isEarly || !view.sources.slices || hasIncompletePool(view, resource) ? undefined : wholeDeviceCount(slices);
}

function run(view: NodeView): Finding[] {
  return (isOutOfService(view) ? [] : (view.nodeObject?.peers ?? [])).flatMap((peers) => {
    const { resource, count } = peers;
    const own = ownCount(resource, view) ?? count;
    if (own >= count) return [];
    return newFinding('fewer-than-peers', {
      resource,
      count: count - own,
      peers,
      value: view.nodeObject?.instanceType ?? null,
      witnesses: resource.includes('/') ? ['node'] : ['node', 'slices'],
    });
  });
}

export const fewerThanPeers: Check = { run };

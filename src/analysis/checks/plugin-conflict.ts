// Fires when two plugins that both run have registered one resource. The kubelet does not say who registers, and one
// plugin can register twice or change its count. So two of three signs must be there.

import { groupsOf } from '../../model/collections.ts';
import { holderOf } from '../../model/finding.ts';
import { compareTimes } from '../../model/kubelet-starts.ts';
import type { Finding } from '../../model/schema/report.ts';
import { TRANSIT_MS } from '../../model/snapshot.ts';
import type { NodeView } from '../../view/node-view.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

function run(view: NodeView): Finding[] {
  const events = view.kubelet.start?.events.flatMap((each) => ('resource' in each ? each : [])) ?? [];
  const byResource = groupsOf(events, ({ resource }) => resource);
  const plugins = view.pods.filter(
    ({ status, isRunning }) => status?.provides === 'devices' && isRunning && !status.isDeleted,
  );
  const hasSparePod = plugins.length > byResource.length;
  return byResource.flatMap((group) => {
    const [{ resource }] = group;
    const last = group.findLast((each) => each.event !== 'plugin-devices');
    if (last?.event !== 'plugin-registered') return [];
    const counts = group.flatMap((each) => (each.event === 'plugin-devices' && each.count > 0 ? each : []));
    const [earlier, latest] = counts.slice(-2);
    // A plugin that is only reconfigured registers again much later, or with more devices.
    const isOverruled = Boolean(
      earlier &&
        latest &&
        latest.count < earlier.count &&
        compareTimes(latest.time, earlier.time) < TRANSIT_MS &&
        compareTimes(last.time, earlier.time) > 0,
    );
    const differs = last.isSecond ? latest !== undefined : isOverruled;
    if ([last.isSecond, differs, hasSparePod].filter(Boolean).length < 2) return [];
    return newFinding('plugin-conflict', {
      resource,
      certainty: last.isSecond && hasSparePod ? 'sure' : 'probable',
      names: latest ? [earlier, latest].map((each) => String(each?.count)) : [],
      otherHolders: plugins.map((pod) => holderOf(pod)),
      witnesses: hasSparePod ? ['log', 'pods'] : ['log'],
    });
  });
}

export const pluginConflict: Check = { run };

// Fires when a device is offered or held, and is not present in the machine.

import { groupsOf, keyOf, sortedText } from '../../model/collections.ts';
import { holderLabel } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import { holderOfRow } from '../../view/containers.ts';
import { offerSource, recordedHolders } from '../../view/holders.ts';
import type { NodeView } from '../../view/node-view.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

function run(view: NodeView): Finding[] {
  if (!view.sources.hardware) return [];
  const gone = view.deviceIds().filter(({ row, isNamed }) => row.isPresent === false && isNamed);
  const held = gone.flatMap(recordedHolders);
  const ofHolders = groupsOf(held, ({ container, device }) =>
    keyOf(holderLabel(holderOfRow(container)), device.resource),
  ).map((group) => {
    const [{ container, device, witness }] = group;
    const ids = sortedText(group.map((each) => each.device.id));
    return newFinding('device-gone', {
      ...holderOfRow(container),
      resource: device.resource,
      ids,
      witnesses: [witness, 'hardware'],
    });
  });
  const idle = gone.filter((device) => device.isOffered && recordedHolders(device).length === 0);
  const ofNode = groupsOf(idle, ({ resource }) => resource).map((group) =>
    newFinding('device-gone/idle', {
      resource: group[0].resource,
      ids: group.map(({ id }) => id),
      witnesses: [offerSource(group[0], view), 'hardware'],
    }),
  );
  return [...ofHolders, ...ofNode];
}

export const deviceGone: Check = { run };

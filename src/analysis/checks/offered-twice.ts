// Fires when two plugins, pools or drivers offer one device.

import { resourcesIn } from '../../model/allocation.ts';
import { groupsOf, keyOf, sortedText, unique } from '../../model/collections.ts';
import type { Finding } from '../../model/schema/report.ts';
import { offerSource, offersOfRow } from '../../view/holders.ts';
import type { NodeView } from '../../view/node-view.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

function run(view: NodeView): Finding[] {
  const offers = view
    .devices()
    .filter(({ ids }) => ids.length > 1)
    .map(offersOfRow)
    .filter(({ length }) => length > 1);
  return groupsOf(offers, (ids) => keyOf(...resourcesIn(ids))).map((group) => {
    const ids = sortedText(group.flatMap(([device]) => device?.id ?? []));
    const names = resourcesIn(group[0]);
    const witnesses = unique(group[0].map((device) => offerSource(device, view)));
    return newFinding('offered-twice', { resource: names[0], ids, count: ids.length, names, witnesses });
  });
}

export const offeredTwice: Check = { run };

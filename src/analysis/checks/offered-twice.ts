// Fires when two plugins, pools or drivers offer one device.

import { groupsOf, keyOf, sortedText, unique } from '../../model/collections.ts';
import { newFinding } from '../../model/finding.ts';
import { allOf, someOf } from '../../model/phrases.ts';
import type { Finding } from '../../model/schema/report.ts';
import { offersOfRow } from '../../view/holders.ts';
import type { NodeView } from '../../view/index.ts';
import { defineCheck } from './check.ts';

function run({ devices }: NodeView): Finding[] {
  const offers = devices
    .filter(({ ids }) => ids.length > 1)
    .map(offersOfRow)
    .filter(({ length }) => length > 1);
  return groupsOf(offers, (ids) => keyOf(...ids.map(({ resource }) => resource))).map((group) => {
    const [first] = group;
    const ids = sortedText(group.flatMap(([device]) => device?.id ?? []));
    return newFinding({
      code: 'offered-twice',
      resource: first[0]?.resource ?? null,
      ids,
      count: ids.length,
      witnesses: unique(first.map(({ kind }) => (kind === 'claims' ? 'slices' : 'allocatable'))),
      message: `${allOf(first.map(({ resource }) => resource))} offer the same ${ids.length > 1 ? `${ids.length} devices` : 'device'}: ${someOf(ids, 4)}.`,
    });
  });
}

export const offeredTwice = defineCheck({ needs: [], run });

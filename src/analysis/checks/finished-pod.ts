// Fires when a pod has finished, and the kubelet still lists it.

import { allocationsOf } from '../../model/allocation.ts';
import { flatMapped, NO_ITEMS } from '../../model/collections.ts';
import { holderOf } from '../../model/finding.ts';
import { isTerminal } from '../../model/pod.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/node-view.ts';
import { allocationFinding, type FindingData, newFinding } from '../words.ts';
import type { Check } from './check.ts';

function run({ pods }: NodeView): Finding[] {
  return flatMapped(pods, ({ listEntry, rejection }) => {
    if (!listEntry || !isTerminal(listEntry.phase) || listEntry.listedBy.length === 0) return NO_ITEMS;
    const stale = allocationsOf(listEntry);
    const about: FindingData = { witnesses: ['list', 'pods'], value: listEntry.phase, isRefused: rejection !== null };
    if (stale.length === 0) return [newFinding('finished-pod', { ...about, ...holderOf(listEntry) })];
    return stale.map((held) => allocationFinding('finished-pod', held, about));
  });
}

export const finishedPod: Check = { needs: ['list'], run };

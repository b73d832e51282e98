// Fires when List repeats a claim's devices without end, as it does while preparing the claim fails. The kubelet also
// repeats them for each pod that shares the claim, and after each reboot, which is harmless.
import { claimDeviceIds, claimEntries, claimLabel, claimsOf, witnessOf } from '../../model/allocation.ts';
import { groupBy, groupsOf, sortedText, sum, unique } from '../../model/collections.ts';
import { holderOf } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/node-view.ts';
import { isLive, listedPods } from '../../view/pods.ts';
import { newFinding } from '../words.ts';
import type { Check, CheckOptions, DiffContext } from './check.ts';
import { wasUnreported } from './double-allocation/recorded.ts';

/** The repeats that each pod of the claim can explain: one start and three reboots. */
const USUAL_PREPARES = 4;

/** A running container's claim is prepared and grows no more. It matters only if it makes the reply very large. */
const HARMLESS_REPEATS = 1000;

/** How often a claim's device may be listed. A diff also allows BEFORE's repeats, and one more after a reboot. */
function allowanceOf(view: NodeView, diff: DiffContext | null): (claim: string) => number {
  const sharers = groupBy(
    listedPods(view).flatMap((pod) => unique(claimsOf([pod]).map(claimLabel))),
    String,
  );
  const earlier = groupBy(claimEntries(claimsOf(diff ? listedPods(diff.before) : [])), ({ claim }) =>
    claimLabel(claim),
  );
  return (claim: string): number => {
    const count = sharers.get(claim)?.length ?? 1;
    const repeats = earlier.get(claim)?.reduce((most, { device }) => Math.max(most, device.repeats), 0) ?? 0;
    return Math.max(count * USUAL_PREPARES, repeats + (diff?.rebooted ? count : 0));
  };
}

function run(view: NodeView, { diff }: CheckOptions): Finding[] {
  if (!view.usesDra) return [];
  const allowance = allowanceOf(view, diff);
  return view.containers.flatMap(({ pod, name, listEntry, isRunning }) => {
    if (!listEntry || !isLive(pod)) return [];
    const repeated = claimEntries(listEntry.claims).filter(
      ({ claim, device }) =>
        device.repeats > allowance(claimLabel(claim)) && (device.repeats > HARMLESS_REPEATS || !isRunning),
    );
    return groupsOf(repeated, ({ resource }) => resource).map((entries) =>
      newFinding('duplicate-entries', {
        ...holderOf(pod, name),
        resource: entries[0].resource,
        ids: sortedText(entries.flatMap(({ device }) => claimDeviceIds(device))),
        count: sum(entries.map(({ device }) => device.repeats)),
        witnesses: [witnessOf(pod.listEntry)],
        asked: entries.length,
        names: unique(entries.map(({ claim }) => claimLabel(claim))),
      }),
    );
  });
}

export const duplicateEntries: Check = { run, wasThere: wasUnreported };

// The kubelet appends a claim's devices each time it prepares the claim: for each pod that starts together with
// another, after each reboot, and without end while preparing fails. Only the last is a problem.
import { claimDeviceIds, claimEntries, claimLabel, claimsOf, witnessOf } from '../../model/allocation.ts';
import { groupBy, groupsOf, sortedText, sum, unique } from '../../model/collections.ts';
import { holderOf } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/node-view.ts';
import { isLive, listedPods } from '../../view/pods.ts';
import { newFinding } from '../words.ts';
import type { Check, CheckOptions, DiffContext } from './check.ts';
import { wasUnreported } from './double-allocation/recorded.ts';

/** For each pod that shares the claim: its start and three reboots. */
const USUAL_PREPARES = 4;

/** The claim of a running container is prepared, so it grows no more. Only its weight in the reply can matter. */
const HARMLESS_REPEATS = 1000;

/** How often a claim's device may be listed. In a diff, BEFORE's repeats are no news, nor one more for a reboot. */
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

// The kubelet appends a claim's devices each time it prepares the claim: for each pod that starts together with
// another, after each reboot, and without end while preparing fails. Only the last is a problem.

import {
  type ClaimEntry,
  claimDeviceIds,
  claimEntries,
  claimLabel,
  claimsOf,
  hasClaims,
} from '../../model/allocation.ts';
import { groupBy, groupsOf, sortedText, sum, unique } from '../../model/collections.ts';
import { holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { counted } from '../../model/phrases.ts';
import { witnessOf } from '../../model/pod.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { NodeView } from '../../view/index.ts';
import { isLive } from '../../view/pods.ts';
import { type CheckOptions, defineCheck } from './check.ts';

/** For each pod that shares the claim: its start and three reboots. */
const USUAL_PREPARES = 4;

/** The claim of a running container is prepared, so it grows no more. Only its weight in the reply can matter. */
const HARMLESS_REPEATS = 1000;

function findingOf(pod: Pod, container: string | null, entries: [ClaimEntry, ...ClaimEntry[]]): Finding {
  const holder = holderOf(pod, container);
  const count = sum(entries.map(({ device }) => device.repeats));
  const claims = unique(entries.map(({ claim }) => claimLabel(claim))).join(', ');
  return newFinding({
    code: 'duplicate-entries',
    ...holder,
    resource: entries[0].resource,
    ids: sortedText(entries.flatMap(({ device }) => claimDeviceIds(device))),
    count,
    witnesses: [witnessOf(pod)],
    message: `${holderLabel(holder)} has ${count} entries for the ${counted(entries.length, 'device')} of claim ${claims}.`,
  });
}

function mostRepeats({ pods }: Snapshot): Map<string, number> {
  const entries = claimEntries(claimsOf(pods)).sort((a, b) => a.device.repeats - b.device.repeats);
  return new Map(entries.map(({ claim, device }) => [claimLabel(claim), device.repeats]));
}

/** How often a claim's device may be listed. In a diff, BEFORE's repeats are no news, nor one more for a reboot. */
function allowanceOf({ pods, bootId }: Snapshot, before: Snapshot | undefined): (claim: string) => number {
  const sharers = groupBy(
    pods.flatMap((pod) => unique(claimsOf([pod]).map(claimLabel))),
    (claim) => claim,
  );
  const earlier = before && mostRepeats(before);
  const hasRebooted = Boolean(bootId && before?.bootId && bootId !== before.bootId);
  return (claim: string): number => {
    const count = sharers.get(claim)?.length ?? 1;
    return Math.max(count * USUAL_PREPARES, (earlier?.get(claim) ?? 0) + (hasRebooted ? count : 0));
  };
}

function run({ snapshot, containers }: NodeView, { earlier }: CheckOptions): Finding[] {
  // What BEFORE could not have shown is not known to be new.
  if (earlier && !earlier.snapshot.reports.includes('claims')) return [];
  if (!snapshot.pods.some(hasClaims)) return [];
  const allowance = allowanceOf(snapshot, earlier?.snapshot);
  return containers.flatMap(({ pod, name, record, isRunning }) => {
    if (!record || !isLive(pod)) return [];
    const repeated = claimEntries(record.claims)
      .filter(({ claim, device }) => device.repeats > allowance(claimLabel(claim)))
      .filter(({ device }) => device.repeats > HARMLESS_REPEATS || !isRunning);
    return groupsOf(repeated, (entry) => entry.resource).map((entries) => findingOf(pod.record, name, entries));
  });
}

export const duplicateEntries = defineCheck({
  needs: [],
  run,
});

import { groupBy, groupsOf, sortedText, sum, unique } from '../../model/collections.ts';
import { type Finding, holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { type ClaimEntry, claimDeviceIds, claimEntries, claimLabel } from '../../model/holding.ts';
import { counted } from '../../model/phrases.ts';
import type { Pod, Snapshot } from '../../model/snapshot.ts';

function findingOf(pod: Pod, container: string | null, entries: [ClaimEntry, ...ClaimEntry[]]): Finding {
  const holder = holderOf(pod, container);
  const count = sum(entries.map(({ device }) => device.repeats));
  const claims = unique(entries.map(({ claim }) => claimLabel(claim))).join(', ');
  return newFinding({
    code: 'duplicate-entries',
    severity: 'warning',
    ...holder,
    resource: entries[0].resource,
    ids: sortedText(entries.flatMap(({ device }) => claimDeviceIds(device))),
    count,
    message: `${holderLabel(holder)} has ${count} entries for the ${counted(entries.length, 'device')} of claim ${claims}.`,
    hint:
      "Each failed try to prepare the claim adds its devices again, until the reply is too large for the node's " +
      "agents. See the pod's events and the DRA driver's log, then delete the pod.",
  });
}

/** The DRA devices that are listed more often than `allowed` says for their claim. */
export function repeatedEntries(snapshot: Snapshot, allowed: (claim: string) => number): Finding[] {
  return snapshot.pods.flatMap((pod) =>
    pod.containers.flatMap(({ name, claims }) => {
      const repeated = claimEntries(claims).filter(({ claim, device }) => device.repeats > allowed(claimLabel(claim)));
      return groupsOf(repeated, (entry) => entry.resource).map((entries) => findingOf(pod, name, entries));
    }),
  );
}

/** Pods that start together each add the devices of the claim they share, which is harmless. */
export function duplicateEntries({ snapshot }: { snapshot: Snapshot }): Finding[] {
  const uses = snapshot.pods.flatMap((pod) => unique(pod.containers.flatMap(({ claims }) => claims.map(claimLabel))));
  const sharers = groupBy(uses, (claim) => claim);
  return uses.length === 0 ? [] : repeatedEntries(snapshot, (claim) => sharers.get(claim)?.length ?? 1);
}

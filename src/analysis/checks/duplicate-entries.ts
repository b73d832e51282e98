import { groupBy, groupsOf, sortedText, sum, unique } from '../../model/collections.ts';
import { type Finding, holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { type ClaimEntry, claimDeviceIds, claimEntries, claimLabel } from '../../model/holding.ts';
import { counted } from '../../model/phrases.ts';
import type { Pod, Snapshot } from '../../model/snapshot.ts';
import type { Question } from '../check.ts';
import { defineCheck } from '../check.ts';
import type { NodeView } from '../view.ts';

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
    witnesses: [pod.listedBy.length > 0 ? 'list' : 'checkpoints'],
    message: `${holderLabel(holder)} has ${count} entries for the ${counted(entries.length, 'device')} of claim ${claims}.`,
  });
}

/** The DRA devices that are listed more often than `allowed` says for their claim. */
function repeatedEntries(snapshot: Snapshot, allowed: (claim: string) => number): Finding[] {
  return snapshot.pods.flatMap((pod) =>
    pod.containers.flatMap(({ name, claims }) => {
      const repeated = claimEntries(claims).filter(({ claim, device }) => device.repeats > allowed(claimLabel(claim)));
      return groupsOf(repeated, (entry) => entry.resource).map((entries) => findingOf(pod, name, entries));
    }),
  );
}

/** Pods that start together each add the devices of the claim they share, which is harmless. */
function duplicateEntries({ snapshot }: NodeView): Finding[] {
  const uses = snapshot.pods.flatMap((pod) => unique(pod.containers.flatMap(({ claims }) => claims.map(claimLabel))));
  const sharers = groupBy(uses, (claim) => claim);
  return uses.length === 0 ? [] : repeatedEntries(snapshot, (claim) => sharers.get(claim)?.length ?? 1);
}

export const check = defineCheck({
  codes: ['duplicate-entries'],
  needs: [],
  inDiff: 'when-new',
  run: (view: NodeView, { earlier }: Question) =>
    (earlier?.snapshot.reports.includes('claims') ?? true) ? duplicateEntries(view) : [],
  known: ({ snapshot }: NodeView) => repeatedEntries(snapshot, () => 1),
});

// The checks that a diff also reports, when what they find is new or has grown.
import { keyOf } from '../../model/collections.ts';
import { podFinder } from '../../model/evidence.ts';
import type { Finding, Holder } from '../../model/finding.ts';
import { isFinished } from '../../model/pod.ts';
import { failedAdmissions } from '../checks/admission-failed.ts';
import { apiDifferences } from '../checks/api-difference.ts';
import { doubleAllocations } from '../checks/double-allocation.ts';
import { duplicateEntries, repeatedEntries } from '../checks/duplicate-entries.ts';
import { unmetRequests } from '../checks/request-unmet.ts';
import type { Comparison } from './comparison.ts';

function holderKey({ namespace, pod, uid, container }: Holder): string {
  return keyOf(namespace, pod ?? uid, container);
}

/** A finding's smallest parts: one for each holder, and for a conflict for each ID too. */
function partsOf(finding: Finding): string[] {
  const ids = finding.code === 'double-allocation' ? finding.ids : [''];
  const holders = [finding, ...finding.otherHolders];
  return holders.flatMap((holder) => ids.map((id) => keyOf(finding.code, finding.resource, holderKey(holder), id)));
}

function newOrGrown(later: Finding[], findEarlier: () => Finding[]): Finding[] {
  if (later.length === 0) return [];
  const known = new Map(findEarlier().flatMap((finding) => partsOf(finding).map((part) => [part, finding.count ?? 0])));
  return later.filter((finding) => partsOf(finding).some((part) => (known.get(part) ?? -1) < (finding.count ?? 0)));
}

/** A pod that BEFORE knew to be finished cannot have failed since, whatever its status says now. */
function newAdmissionFailures({ before, after }: Comparison): Finding[] {
  const failures = failedAdmissions(after, before.snapshot.pods);
  if (failures.length === 0) return [];
  const findEarlier = podFinder(before.snapshot.pods);
  return failures.filter(({ namespace, pod: name, uid }) => {
    const earlier = findEarlier({ namespace, name, uid });
    const status = before.statusOf({ namespace, name, uid });
    return !(earlier && isFinished(earlier, before.snapshot)) && status?.phase !== 'Failed';
  });
}

/** `told` are the pods whose coming or finishing is already reported, which explains their API difference. */
function newApiDifferences({ before, after }: Comparison, told: Finding[]): Finding[] {
  if (before.snapshot.apis.length < 2) return [];
  const pods = new Set(told.filter(({ code }) => code === 'pod-finished' || code === 'pod-added').map(holderKey));
  return newOrGrown(apiDifferences(after), () => apiDifferences(before)).filter((each) => !pods.has(holderKey(each)));
}

export function newProblems(comparison: Comparison, told: Finding[]): Finding[] {
  const { before, after, kinds } = comparison;
  // What BEFORE could not have shown is not known to be new.
  const conflicts = doubleAllocations({
    ...after,
    holdings: after.holdings.filter(({ kind }) => kinds.includes(kind)),
  });
  const duplicates = kinds.includes('claims') ? duplicateEntries(after) : [];
  return [
    ...newOrGrown(conflicts, () => doubleAllocations(before)),
    ...newOrGrown(duplicates, () => repeatedEntries(before.snapshot, () => 1)),
    ...newOrGrown(unmetRequests(after, before.snapshot), () => unmetRequestsBefore(comparison)),
    ...newAdmissionFailures(comparison),
    ...newApiDifferences(comparison, told),
  ];
}

/** A pod's requests never change, so AFTER's pod list also tells what the pods of BEFORE asked for. */
function unmetRequestsBefore({ before, after }: Comparison): Finding[] {
  if (before.snapshot.podList) return unmetRequests(before);
  const pods = before.snapshot.pods.map((pod) => ({ ...pod, phase: pod.phase ?? after.statusOf(pod)?.phase ?? null }));
  return unmetRequests({ ...after, snapshot: { ...before.snapshot, pods, podList: after.snapshot.podList } });
}

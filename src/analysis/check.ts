// What is wrong in one view of a node.
import { without } from '../model/collections.ts';
import type { Finding } from '../model/finding.ts';
import { RESOURCE_KINDS, type Snapshot } from '../model/snapshot.ts';
import { type Analysis, analysisOf } from './analysis.ts';
import { nameTopics, sourceCaveats } from './caveats.ts';
import { failedAdmissions } from './checks/admission-failed.ts';
import { apiDifferences } from './checks/api-difference.ts';
import { checkpointMismatches, uncomparedCheckpointCaveats } from './checks/checkpoint-mismatch.ts';
import { cpusInSharedPool } from './checks/cpu-in-shared-pool.ts';
import { devicesNotAllocatable } from './checks/device-not-allocatable.ts';
import { doubleAllocations } from './checks/double-allocation.ts';
import { duplicateEntries } from './checks/duplicate-entries.ts';
import { hasEveryPod, unexpectedAndMissingPods } from './checks/expected-pods.ts';
import { finishedPods } from './checks/finished-pod.ts';
import { numaSplits } from './checks/numa-split.ts';
import { unlistedClaimCaveats, unmetRequests } from './checks/request-unmet.ts';
import { sharedCpuPools } from './checks/shared-cpu-pool.ts';
import { strandedAllocations } from './checks/stranded-allocation.ts';
import { sharedPools, withoutPools } from './cpu-pool.ts';
import { type NodeView, viewOf } from './view.ts';

const CHECKS: ((view: NodeView) => Finding[])[] = [
  doubleAllocations,
  failedAdmissions,
  unmetRequests,
  cpusInSharedPool,
  devicesNotAllocatable,
  checkpointMismatches,
  duplicateEntries,
  apiDifferences,
  finishedPods,
  strandedAllocations,
  numaSplits,
];

function caveatsOf(view: NodeView, expected: string[]): string[] {
  const { snapshot } = view;
  const caveats = [
    ...sourceCaveats(snapshot, 'This view'),
    ...unlistedClaimCaveats(view),
    ...uncomparedCheckpointCaveats(snapshot),
  ];
  const unseen = without([...RESOURCE_KINDS], snapshot.reports);
  if (unseen.length > 0) caveats.push(`Not checked, because the source cannot report them: ${nameTopics(unseen)}.`);
  if (expected.length > 0 && !hasEveryPod(snapshot)) {
    caveats.push('The source does not have every pod, so no expected pod was called missing.');
  }
  return caveats;
}

/** `expected` are the globs of `--expect`. */
export function check(snapshot: Snapshot, expected: string[] = []): Analysis {
  const pools = sharedPools(snapshot);
  const view = viewOf(withoutPools(snapshot, pools));
  const findings = [
    ...CHECKS.flatMap((run) => run(view)),
    ...unexpectedAndMissingPods(view, expected),
    ...sharedCpuPools(snapshot, pools),
  ];
  return analysisOf(snapshot, findings, caveatsOf(view, expected));
}

// Every check, by the code that it gives. The compiler asks for each code that the catalogue has in `check`.
import type { CheckedCode } from '../../model/catalogue.ts';
import { rejectedByLog } from './admission-failed/by-log.ts';
import { rejectedByStatus } from './admission-failed/by-status.ts';
import { apiDifference } from './api-difference.ts';
import type { Check } from './check.ts';
import { invalidByFiles } from './checkpoint-invalid/by-files.ts';
import { invalidByLog } from './checkpoint-invalid/by-log.ts';
import { checkpointMismatch } from './checkpoint-mismatch.ts';
import { cpuInSharedPool } from './cpu-in-shared-pool.ts';
import { deviceGone } from './device-gone.ts';
import { deviceMissing } from './device-missing.ts';
import { deviceNotAllocatable } from './device-not-allocatable.ts';
import { deviceNotOffered } from './device-not-offered.ts';
import { claimedTwice } from './double-allocation/claims.ts';
import { givenTwice } from './double-allocation/given.ts';
import { heldUnderTwoNames } from './double-allocation/names.ts';
import { recordedTwice } from './double-allocation/recorded.ts';
import { duplicateEntries } from './duplicate-entries.ts';
import { finishedPod } from './finished-pod.ts';
import { missingPod } from './missing-pod.ts';
import { numaSplit } from './numa-split.ts';
import { offeredTwice } from './offered-twice.ts';
import { orphanContainer } from './orphan-container.ts';
import { pinningNotApplied } from './pinning-not-applied.ts';
import { podStopped } from './pod-stopped.ts';
import { releaseBlocked } from './release-blocked.ts';
import { claimUnmet } from './request-unmet/claims.ts';
import { deviceRequestUnmet } from './request-unmet/devices.ts';
import { pinningUnmet } from './request-unmet/pinning.ts';
import { restartRisk } from './restart-risk/index.ts';
import { seesAllDevices } from './sees-all-devices.ts';
import { sharedCpuPool } from './shared-cpu-pool.ts';
import { staleEntry } from './stale-entry.ts';
import { startBlocked } from './start-blocked.ts';
import { strandedAllocation } from './stranded-allocation.ts';
import { unexpectedPod } from './unexpected-pod.ts';
import { unhealthyDevices } from './unhealthy-devices.ts';
import { unrecordedDevice } from './unrecorded-device.ts';

/** `unaccounted` is what the accounting gives where no rule fits. */
export type RuleCode = Exclude<CheckedCode, 'unaccounted'>;

export const CHECKS: Record<RuleCode, Check[]> = {
  'admission-failed': [rejectedByStatus, rejectedByLog],
  'api-difference': [apiDifference],
  'checkpoint-invalid': [invalidByFiles, invalidByLog],
  'checkpoint-mismatch': [checkpointMismatch],
  'cpu-in-shared-pool': [cpuInSharedPool],
  'device-gone': [deviceGone],
  'device-missing': [deviceMissing],
  'device-not-allocatable': [deviceNotAllocatable],
  'device-not-offered': [deviceNotOffered],
  'double-allocation': [claimedTwice, recordedTwice, givenTwice, heldUnderTwoNames],
  'duplicate-entries': [duplicateEntries],
  'finished-pod': [finishedPod],
  'missing-pod': [missingPod],
  'numa-split': [numaSplit],
  'offered-twice': [offeredTwice],
  'orphan-container': [orphanContainer],
  'pinning-not-applied': [pinningNotApplied],
  'release-blocked': [releaseBlocked],
  'pod-stopped': [podStopped],
  'request-unmet': [claimUnmet, pinningUnmet, deviceRequestUnmet],
  'restart-risk': [restartRisk],
  'sees-all-devices': [seesAllDevices],
  'shared-cpu-pool': [sharedCpuPool],
  'stale-entry': [staleEntry],
  'start-blocked': [startBlocked],
  'stranded-allocation': [strandedAllocation],
  'unexpected-pod': [unexpectedPod],
  'unhealthy-devices': [unhealthyDevices],
  'unrecorded-device': [unrecordedDevice],
};

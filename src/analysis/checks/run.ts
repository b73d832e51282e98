// The one runner of checks, for `check`, `diff` and `watch`. The compiler asks for a check for each code.
import { CATALOGUE, type CheckedCode, type Code } from '../../model/catalogue.ts';
import { missingEvidence } from '../../model/gap.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import type { NodeView } from '../../view/node-view.ts';
import { unreportedGaps } from '../../view/source-gaps.ts';
import { account } from '../accounting/accounting.ts';
import { withCause } from '../causes.ts';
import { type Analysis, analysisOf } from '../report/analysis.ts';
import { admissionFailed } from './admission-failed/check.ts';
import { apiDifference } from './api-difference.ts';
import { type Check, DEFAULT_CHECK_OPTIONS, type Results } from './check.ts';
import { checkpointInvalid } from './checkpoint-invalid.ts';
import { checkpointMismatch } from './checkpoint-mismatch.ts';
import { cpuInSharedPool } from './cpu-in-shared-pool.ts';
import { deviceGone } from './device-gone.ts';
import { deviceMissing } from './device-missing.ts';
import { deviceNotAllocatable } from './device-not-allocatable.ts';
import { deviceNotOffered } from './device-not-offered.ts';
import { heldUnderTwoNames } from './double-allocation/names.ts';
import { claimedTwice, recordedTwice } from './double-allocation/recorded.ts';
import { givenTwice } from './double-allocation/running.ts';
import { duplicateEntries } from './duplicate-entries.ts';
import { fewerThanPeers } from './fewer-than-peers.ts';
import { finishedPod } from './finished-pod.ts';
import { missingPod } from './missing-pod.ts';
import { numaSplit } from './numa-split.ts';
import { offeredTwice } from './offered-twice.ts';
import { orphanContainer } from './orphan-container.ts';
import { pinningNotApplied } from './pinning-not-applied.ts';
import { pluginConflict } from './plugin-conflict.ts';
import { pluginFailing } from './plugin-failing.ts';
import { podStopped } from './pod-stopped.ts';
import { releaseBlocked } from './release-blocked.ts';
import { claimUnmet, deviceRequestUnmet, pinningUnmet } from './request-unmet.ts';
import { restartRisk } from './restart-risk/check.ts';
import { seesAllDevices } from './sees-all-devices.ts';
import { sharedCpuPool } from './shared-cpu-pool.ts';
import { staleEntry } from './stale-entry.ts';
import { startBlocked } from './start-blocked.ts';
import { strandedAllocation } from './stranded-allocation.ts';
import { unexpectedPod } from './unexpected-pod.ts';
import { unhealthyDevices } from './unhealthy-devices.ts';
import { unrecordedDevice } from './unrecorded-device.ts';

/** `unaccounted` is what the accounting gives where no rule fits. */
type RuleCode = Exclude<CheckedCode, 'unaccounted'>;

const CHECKS: Record<RuleCode, Check[]> = {
  'admission-failed': [admissionFailed],
  'api-difference': [apiDifference],
  'checkpoint-invalid': [checkpointInvalid],
  'checkpoint-mismatch': [checkpointMismatch],
  'cpu-in-shared-pool': [cpuInSharedPool],
  'device-gone': [deviceGone],
  'device-missing': [deviceMissing],
  'device-not-allocatable': [deviceNotAllocatable],
  'device-not-offered': [deviceNotOffered],
  'double-allocation': [claimedTwice, recordedTwice, givenTwice, heldUnderTwoNames],
  'duplicate-entries': [duplicateEntries],
  'fewer-than-peers': [fewerThanPeers],
  'finished-pod': [finishedPod],
  'missing-pod': [missingPod],
  'numa-split': [numaSplit],
  'offered-twice': [offeredTwice],
  'orphan-container': [orphanContainer],
  'pinning-not-applied': [pinningNotApplied],
  'plugin-conflict': [pluginConflict],
  'plugin-failing': [pluginFailing],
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

export function runCheck(code: Code, check: Check, view: NodeView, options = DEFAULT_CHECK_OPTIONS): Results {
  const { needs = [] } = check;
  const lacking = needs.filter((name) => !view.sources[name]);
  if (lacking.length > 0) {
    const applies = check.appliesTo?.(view, options) ?? CATALOGUE[code].severity !== 'note';
    return { findings: [], gaps: applies ? lacking.map((name) => missingEvidence(name, [code])) : [] };
  }
  const findings = check
    .run(view, options)
    .map((each) => (each.witnesses.length > 0 ? each : { ...each, witnesses: needs }));
  return { findings, gaps: check.gaps?.(view, options) ?? [] };
}

function isOnlyANote(code: Code, { kubelet }: NodeView): boolean {
  const isPromised = code === 'numa-split' && kubelet.topologyPolicy === 'single-numa-node';
  return CATALOGUE[code].in === 'check' && CATALOGUE[code].severity === 'note' && !isPromised;
}

/** What is wrong on a node. In a diff, `wereThere` are those findings that BEFORE lacked only the evidence for. */
export function checkNode(view: NodeView, options = DEFAULT_CHECK_OPTIONS): Analysis & { wereThere: Finding[] } {
  const { diff } = options;
  const [findings, wereThere, gaps]: [Finding[], Finding[], Gap[]] = [[], [], [...view.gaps, ...unreportedGaps(view)]];
  for (const [code, checks] of Object.entries(CHECKS) as [RuleCode, Check[]][]) {
    if (options.isForDiff && isOnlyANote(code, view)) continue;
    for (const check of checks) {
      const results = runCheck(code, check, view, options);
      for (const found of results.findings) {
        const finding = { ...withCause(found, view, diff?.before ?? null), node: view.node };
        findings.push(finding);
        if (diff && check.wasThere?.(finding, diff)) wereThere.push(finding);
      }
      gaps.push(...results.gaps);
    }
  }
  const rest = account(view, { findings, gaps }, options.isLive);
  return { wereThere, ...analysisOf(view, [...findings, ...rest.findings], [...gaps, ...rest.gaps], rest.accounted) };
}

// A pod that the kubelet refuses at its start is told to stop. If it then exits cleanly, its status has no reason.

import { once } from '../../model/collections.ts';
import { asksForClaims } from '../../model/dra.ts';
import { holderOf, newFinding, podOfHolder } from '../../model/finding.ts';
import { missingEvidence } from '../../model/gap.ts';
import { isTerminal, podLabel } from '../../model/pod.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { ageMs } from '../../view/age.ts';
import { mayHaveDevices, type NodeView } from '../../view/index.ts';
import { endedAtStart } from '../../view/kubelet.ts';
import { EXIT_CODE_UNKNOWN, wasEndedOnPurpose } from '../../view/pod-state.ts';
import type { ContainerRow, PodRow } from '../../view/rows.ts';
import { refusedPods } from './admission-failed/by-log.ts';
import { endedEarlier } from './admission-failed/by-status.ts';
import { recreateAdvice } from './admission-failed/explanation.ts';
import { supplyOf } from './admission-failed/supply.ts';
import { type CheckOptions, defineCheck } from './check.ts';

/** One look has no sign of a risk to go by, so it blames a start only for what ended right after it. */
const RIGHT_AFTER_MS = 10_000;

/** A pod that was deleted leaves List within this time of its end. */
const REMOVAL_MS = 2000;

/** Such a pod's containers are started again whenever they exit, so only the kubelet can have ended it. */
export function wasMeantToRun({ status }: PodRow): boolean {
  return status?.restartPolicy === 'Always' && isTerminal(status.phase) && !wasEndedOnPurpose(status);
}

export function stopped(pod: PodRow, view: NodeView, supply = supplyOf(view)): Finding {
  return newFinding({
    code: 'pod-stopped',
    ...holderOf(pod),
    witnesses: ['pods'],
    message: `${podLabel(pod)} was meant to run for ever, and has ended as ${pod.status?.phase}.`,
    hint: `It was probably refused at a start of the kubelet, and exited when told to stop. ${recreateAdvice({ status: pod.status, view, supply })}`,
  });
}

export function probablyStopped(pod: PodRow, what: string): Finding {
  return newFinding({
    code: 'pod-stopped',
    severity: 'warning',
    certainty: 'probable',
    ...holderOf(pod),
    witnesses: pod.status ? ['pods'] : ['runtime'],
    message: `${podLabel(pod)} ${what}.`,
    hint: 'The kubelet probably refused it when it started: see `kubectl describe pod`. Recreate it only if it had not finished its work.',
  });
}

export const ENDED_AT_START = 'ended when the kubelet started, which probably stopped it';

/** Other pods end in this way at a shutdown of the node, and are not podres's to judge. */
function mayHaveHeld({ status, containers }: PodRow): boolean {
  return (
    status?.qosClass === 'Guaranteed' ||
    containers.some(({ status }) => status && (status.requests.length > 0 || asksForClaims(status)))
  );
}

/** It ended right after a start of the kubelet, and more than `forMs` ago. */
function isDownSinceStart({ lastRun }: ContainerRow, view: NodeView, forMs: number): boolean {
  if (!lastRun || !endedAtStart(lastRun, view, RIGHT_AFTER_MS)) return false;
  return (ageMs(view, lastRun.finishedAt) ?? 0) > forMs;
}

/** Without a pod list: a container that has restarted is seldom a job's, and is what a starting kubelet overlooks. */
function looksStopped({ record, status, isFinished, containers }: PodRow, view: NodeView): boolean {
  if (status || !record || !isFinished) return false;
  return containers.some((each) => each.hasRestarted && isDownSinceStart(each, view, REMOVAL_MS));
}

/** The status of a static pod stays Running when the kubelet refuses it. A sandbox that is made anew is back at once. */
function isStoppedStaticPod(pod: PodRow, view: NodeView): boolean {
  const { status, sandbox, isRunning, containers } = pod;
  if (status?.controller !== 'Node' || status.restartPolicy !== 'Always' || !pod.record || !mayHaveHeld(pod))
    return false;
  if (sandbox?.isReady !== false || isRunning !== false) return false;
  return containers.some(
    (each) => each.lastRun?.exitCode !== EXIT_CODE_UNKNOWN && isDownSinceStart(each, view, RIGHT_AFTER_MS),
  );
}

export function stoppedPods(view: NodeView, earlier: NodeView | null): Finding[] {
  const supply = once(() => supplyOf(view));
  // Without a status, only a pod that has finished can show a stop.
  const findings = view.pods
    .filter(({ status, isFinished }) => status || isFinished)
    .flatMap((pod) => {
      if (wasMeantToRun(pod) && !pod.status?.reason && mayHaveHeld(pod)) return stopped(pod, view, supply());
      const seemsStopped = isStoppedStaticPod(pod, view) || (looksStopped(pod, view) && mayHaveDevices(view));
      return seemsStopped ? probablyStopped(pod, ENDED_AT_START) : [];
    });
  if (findings.length === 0) return [];
  const refused = refusedPods(view, earlier);
  return findings.filter((finding) => !refused.has(view.podOf(podOfHolder(finding))));
}

function unseenStops(view: NodeView, { earlier }: CheckOptions): Gap[] {
  const { kubeletStartedAt } = view.snapshot;
  const matters = earlier
    ? !kubeletStartedAt || earlier.snapshot.kubeletStartedAt !== kubeletStartedAt
    : mayHaveDevices(view);
  return matters && !view.evidence.pods ? [missingEvidence('pods', ['pod-stopped'])] : [];
}

export const podStopped = defineCheck({
  needs: [],
  run: (view: NodeView, { earlier }: CheckOptions) => stoppedPods(view, earlier),
  gaps: unseenStops,
  known: (earlier: NodeView, later: NodeView) => endedEarlier(stoppedPods(later, earlier), earlier, later),
});

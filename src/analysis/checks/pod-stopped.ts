// Fires when a starting kubelet has probably stopped a pod, and nothing records a rejection. A pod that exits cleanly
// when the kubelet stops it has no reason in its status, and a controller may have removed it already.
import { once } from '../../model/collections.ts';
import { holderOf } from '../../model/finding.ts';
import { missingEvidence } from '../../model/gap.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { mayHaveDevices, type NodeView } from '../../view/node-view.ts';
import { likelyIdentity, livePods } from '../../view/pods.ts';
import type { PodRow } from '../../view/rows.ts';
import { endingOf, hadEndedBefore, hasEnded, supersededData } from '../endings.ts';
import { type FindingData, newFinding } from '../words.ts';
import { obstaclesOf, supplyOf } from './admission-failed/supply.ts';
import type { Check, CheckOptions, DiffContext } from './check.ts';

/** The pods that have ended. In a diff, also those that are gone in AFTER. */
function candidatesOf(view: NodeView, diff: DiffContext | null): Map<PodRow, DiffContext | null> {
  const own = view.pods.filter(({ isFinished, status }) => isFinished || status?.controller === 'Node');
  const earlier =
    diff && diff.kubeletRestarted !== false ? livePods(diff.before).filter(({ name }) => name !== null) : [];
  const ended = earlier.map((pod) => view.podOf(likelyIdentity(pod))).filter((pod) => diff && hasEnded(pod, diff));
  return new Map([...own.map((pod) => [pod, null] as const), ...ended.map((pod) => [pod, diff] as const)]);
}

function run(view: NodeView, { diff }: CheckOptions): Finding[] {
  const supply = once(() => supplyOf(view));
  return [...candidatesOf(view, diff)].flatMap(([pod, context]) => {
    const ending = endingOf(pod, view, context);
    const about: FindingData = {
      ...holderOf(pod),
      witnesses: [pod.status ? 'pods' : pod.listEntry ? 'runtime' : 'list'],
    };
    const superseded = ending === 'stopped' && supersededData(pod, view, diff);
    if (superseded) return newFinding('pod-stopped/superseded', { ...about, ...superseded });
    if (ending === 'stopped')
      return newFinding('pod-stopped', { ...about, ...obstaclesOf(pod, view, supply()), value: pod.phase });
    return ending === 'at-start' || ending === 'at-reboot' || ending === 'replaced'
      ? newFinding(`pod-stopped/${ending}`, about)
      : [];
  });
}

function gaps(view: NodeView, { diff }: CheckOptions): Gap[] {
  const matters = diff ? diff.kubeletRestarted !== false : mayHaveDevices(view);
  return matters && !view.sources.pods ? [missingEvidence('pods', ['pod-stopped'])] : [];
}

export const podStopped: Check = { run, gaps, wasThere: hadEndedBefore };

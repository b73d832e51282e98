// Fires when the kubelet has rejected a pod, by the pod's status, an Event or the kubelet's log.
import { msOf } from '../../../model/clock.ts';
import { flatMapped, NO_ITEMS, once, unique } from '../../../model/collections.ts';
import { holderOf } from '../../../model/finding.ts';
import { missingEvidence } from '../../../model/gap.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { NodeView } from '../../../view/node-view.ts';
import { controllerOf, isKnownToLive } from '../../../view/pods.ts';
import type { PodRow, Rejection } from '../../../view/rows.ts';
import { endingOf, hadEndedBefore, hasNoContainerLeft, mayHaveFinished, supersededData } from '../../endings.ts';
import { newFinding } from '../../words.ts';
import type { Check, CheckOptions, DiffContext } from '../check.ts';
import { explainRejection, type Rejected } from './causes.ts';
import { obstaclesOf, requestedResources, supplyOf } from './supply.ts';

const SOURCES = { events: 'its Events', log: "the kubelet's log" };
const RULE_OUT = ' A kubelet that starts can also reject a job that had already finished, which must not run again.';

/** A pod that has been deleted since is no longer a fault, unless a diff spans its rejection. */
function counts(pod: PodRow, { time, isCurrent }: Rejection, diff: DiffContext | null): boolean {
  if (pod.status || (pod.listEntry && !pod.goneBy)) return true;
  if (!diff) return isCurrent && !pod.goneBy;
  const earlier = diff.before.podOf(pod);
  // A static pod can run on after its rejection, and no controller removes it.
  const mayBeRemovedForIt = isKnownToLive(earlier) && controllerOf(earlier) !== 'Node';
  return mayBeRemovedForIt || msOf(time) > msOf(diff.before.capturedAt);
}

function rejectionFinding(rejected: Rejected): Finding {
  const { pod, rejection, view, diff } = rejected;
  const { reason, message, witness } = rejection;
  const value = witness === 'pods' ? `${reason}: ${message ?? 'no message'}` : `${reason}, from ${SOURCES[witness]}`;
  const about = { ...holderOf(pod), witnesses: [witness], value };
  if (endingOf(pod, view, diff) === 'finished') {
    const certainty = !diff && hasNoContainerLeft(pod, view, null) ? 'probable' : 'sure';
    return newFinding('admission-failed/finished', { ...about, certainty });
  }
  const superseded = supersededData(pod, view, diff);
  if (superseded)
    return newFinding('admission-failed/superseded', { ...about, ...superseded, resource: rejection.resource });
  const { key, resource = rejection.resource, ...data } = explainRejection(rejected);
  const held = [...(diff?.before.podOf(pod).containers ?? []), ...pod.containers].flatMap(({ listed }) => listed);
  const mayBeDone = mayHaveFinished(pod, view, diff);
  const finding = newFinding(key, {
    ...about,
    ...obstaclesOf(pod, view, rejected.supply),
    ...data,
    resource,
    ids: unique(held.flatMap((allocation) => (allocation.resource === resource ? allocation.ids : []))),
    // If only the log or an Event knows the pod, it may have been deleted since.
    certainty: (pod.status || pod.listEntry || pod.goneBy) && !mayBeDone ? 'sure' : 'probable',
  });
  return mayBeDone ? { ...finding, hint: finding.hint + RULE_OUT } : finding;
}

function run(view: NodeView, { diff }: CheckOptions): Finding[] {
  const supply = once(() => supplyOf(view));
  return flatMapped(view.pods, (pod) => {
    if (!pod.rejection || !counts(pod, pod.rejection, diff)) return NO_ITEMS;
    // A plugin's error names no resource, so it is known only where the pod asks for just one.
    const [only = null, another] = requestedResources(pod);
    const rejection = { ...pod.rejection, resource: pod.rejection.resource ?? (another ? null : only) };
    return [rejectionFinding({ pod, rejection, view, diff, supply: supply() })];
  });
}

export const admissionFailed: Check = {
  run,
  gaps: ({ sources }: NodeView) => (sources.pods ? [] : [missingEvidence('pods', ['admission-failed'])]),
  wasThere: hadEndedBefore,
};

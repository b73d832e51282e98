// Reads Warning Events, from the core API or events.k8s.io: why a pod was rejected, cannot start or cannot end.
import * as v from 'valibot';
import { objectReader, optionalObject, textOrNull } from '../formats/validate.ts';
import { compareText, groupsOf } from '../model/collections.ts';
import { clusterNameOf } from '../model/dra.ts';
import { type PodIdentity, podFinder } from '../model/identity.ts';
import { isAdmissionFailure, recordedPods } from '../model/pod.ts';
import { refusalOf } from '../model/refusal.ts';
import type { PodEvent } from '../model/schema/events.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { deviceProblemOf } from './device-problem.ts';
import type { EvidenceKind } from './kind.ts';

const reference = v.nullish(v.object({ kind: textOrNull, namespace: textOrNull, name: textOrNull, uid: textOrNull }));
const source = optionalObject({ host: textOrNull });

const eventObject = v.object({
  metadata: optionalObject({ creationTimestamp: textOrNull }),
  type: textOrNull,
  reason: textOrNull,
  eventTime: textOrNull,
  series: optionalObject({ lastObservedTime: textOrNull }),
  reportingInstance: textOrNull,
  // The core API's field names, followed by their equivalents in events.k8s.io.
  involvedObject: reference,
  message: textOrNull,
  firstTimestamp: textOrNull,
  lastTimestamp: textOrNull,
  source,
  regarding: reference,
  note: textOrNull,
  deprecatedLastTimestamp: textOrNull,
  deprecatedSource: source,
});

function podEventOf(event: v.InferOutput<typeof eventObject>): PodEvent[] {
  const { kind, namespace, name, uid = null } = event.involvedObject ?? event.regarding ?? {};
  const { type, reason, series, metadata } = event;
  // The output of a probe or a hook comes from the container, and can say anything.
  if (kind !== 'Pod' || !name || !reason || /^Unhealthy$|Probe|Hook$/.test(reason)) return [];
  if (type !== 'Warning' && reason !== 'Pulling') return [];
  const message = event.message ?? event.note;
  const refusal = isAdmissionFailure(reason) ? refusalOf(reason, message ?? '') : null;
  const problem = refusal ? null : deviceProblemOf(`${reason}: ${message}`);
  if (!problem && !refusal) return [];
  const last = series.lastObservedTime ?? event.lastTimestamp ?? event.deprecatedLastTimestamp;
  const created = event.eventTime ?? metadata.creationTimestamp ?? Number.NaN;
  const time = new Date(last ?? created).toJSON();
  const firstTime = new Date(event.firstTimestamp ?? created).toJSON();
  const node = event.source.host || event.deprecatedSource.host || event.reportingInstance || null;
  return [{ namespace: namespace ?? 'default', name, uid, node, reason, time, firstTime, problem, refusal }];
}

/** Oldest first. Repeats of an Event become one, with the first and the last time. */
function merge(values: PodEvent[][]): PodEvent[] {
  const keyOfEvent = (event: PodEvent): string => JSON.stringify({ ...event, time: null, firstTime: null });
  return groupsOf(values.flat(), keyOfEvent)
    .map((same) => {
      const times = same.flatMap(({ time }) => time || []).sort();
      const firstTimes = same.flatMap(({ firstTime }) => firstTime || []).sort();
      return { ...same[0], time: times.at(-1) ?? null, firstTime: firstTimes[0] ?? null };
    })
    .sort((a, b) => compareText(a.time ?? '', b.time ?? '') || compareText(keyOfEvent(a), keyOfEvent(b)));
}

/** An Event outlives its pod, whose name may have been reused. A rejection is kept also when its pod is gone. */
function forNode(events: PodEvent[], snapshot: Snapshot): PodEvent[] {
  const { podList, evidence } = snapshot;
  const find = podFinder<PodIdentity>(podList ?? [...recordedPods(snapshot), ...(evidence.runtime?.pods ?? [])]);
  const node = clusterNameOf(snapshot) ?? snapshot.node;
  return events.filter((event) => find(event) || (event.refusal && node !== null && event.node === node));
}

export const eventsEvidence: EvidenceKind<PodEvent[]> = {
  scope: 'cluster',
  ...objectReader('Event', eventObject, podEventOf, (each) => 'involvedObject' in each || 'regarding' in each),
  merge,
  forNode,
  select: (events, selects) => events.filter(({ namespace, name }) => selects.pod(namespace, name)),
};

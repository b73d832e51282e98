// How old something is. The reader's clock says nothing of a saved node.
import type { Snapshot } from '../model/schema/snapshot.ts';
import { TRANSIT_MS } from '../model/snapshot.ts';

/** The capture or, where the files do not say when that was, the newest time in them. NaN if they have none. */
export function momentOf({ capturedAt, podList, evidence: { runtime, events, node } }: Snapshot): number {
  if (capturedAt !== null) return Date.parse(capturedAt);
  const runs = [...(runtime?.containers ?? []), ...(podList ?? []).flatMap(({ containers }) => containers)];
  const times = [
    ...runs.flatMap(({ startedAt, finishedAt }) => [startedAt, finishedAt]),
    ...(podList ?? []).map(({ createdAt }) => createdAt),
    ...(events ?? []).map(({ time }) => time),
    ...(node ?? []).map(({ reportedAt }) => reportedAt),
  ];
  const newest = times.reduce((most, time) => Math.max(most, Date.parse(time ?? '') || 0), 0);
  return newest || Number.NaN;
}

/** Null where either time is unknown. */
export function ageMs({ moment }: { moment: number }, time: string | null | undefined): number | null {
  if (!time) return null;
  const age = moment - Date.parse(time);
  return Number.isNaN(age) ? null : age;
}

export function isRecent(view: { moment: number }, time: string | null | undefined): boolean {
  return (ageMs(view, time) ?? TRANSIT_MS) < TRANSIT_MS;
}

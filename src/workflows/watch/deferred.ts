// What `watch` reports later: a pod or plugin that a starting kubelet lacks, and a finding that may go away by itself.
// Each is compared with the last snapshot before it was deferred. Everything else is compared with the previous poll.

import type { Difference } from '../../analysis/diff/diff.ts';
import type { Allocation } from '../../model/allocation.ts';
import { type Row, shownRows } from '../../model/change.ts';
import { keyOf, unique } from '../../model/collections.ts';
import { findingKey, podOfHolder, sortFindings } from '../../model/finding.ts';
import { type PodIdentity, podKey } from '../../model/identity.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { awaitedPods, awaitedResources } from '../../view/awaited.ts';

export interface Pending {
  before: Snapshot;
  sinceMs: number;
  findings: Finding[];
}

export interface Deferred {
  /** For each pod and resource, the last snapshot that had it. */
  awaited: Map<string, Snapshot>;
  /** Keyed by `findingKey`, which is the same for the finding that reverses it. */
  pending: Map<string, Pending>;
}

export const NOTHING_DEFERRED: Deferred = { awaited: new Map(), pending: new Map() };

/** A finding from a checkpoint or the runtime may have the UID alone. */
function keysOfPod(pod: PodIdentity): string[] {
  return [podKey(pod), ...(pod.uid === null ? [] : [keyOf(pod.uid)])];
}

function keyOfOffer(resource: string | null): string {
  return keyOf('allocatable', null, resource);
}

function subjectsOf(finding: Finding): string[] {
  const pods = [finding, ...finding.otherHolders].flatMap((holder) => keysOfPod(podOfHolder(holder)));
  return finding.witnesses.includes('allocatable') ? [...pods, keyOfOffer(finding.resource)] : pods;
}

function lastSnapshotWith(subjects: string[], awaited: Deferred['awaited']): Snapshot | undefined {
  return subjects.map((subject) => awaited.get(subject)).find(Boolean);
}

export function isAwaited(pod: PodIdentity, { awaited }: Deferred): boolean {
  return lastSnapshotWith(keysOfPod(pod), awaited) !== undefined;
}

/** What was there before a restart and has not been listed since. */
export function stillAwaited(baseline: Snapshot, snapshot: Snapshot, { awaited }: Deferred): Deferred['awaited'] {
  const earlier = unique([baseline, ...awaited.values()]).filter(
    ({ kubeletStartedAt }) => kubeletStartedAt !== snapshot.kubeletStartedAt,
  );
  return new Map(
    earlier.flatMap((before) =>
      [...awaitedPods(snapshot, before).flatMap(keysOfPod), ...awaitedResources(snapshot, before).map(keyOfOffer)]
        .filter((subject) => (awaited.get(subject) ?? baseline) === before)
        .map((subject) => [subject, before] as const),
    ),
  );
}

interface Sorting {
  baseline: Snapshot;
  /** From the previous poll. */
  deferred: Deferred;
  /** From this poll. */
  awaited: Deferred['awaited'];
  atMs: number;
  diffFrom(before: Snapshot): Difference;
  /** How long a healthy node can show the finding. */
  mayPassMs(finding: Finding): number;
}

/** Splits this poll's findings and losses into those that are due and those that stay deferred. */
export function splitDue(sorting: Sorting): { due: Finding[]; rows: Row[]; losses: Allocation[]; deferred: Deferred } {
  const { baseline, deferred, awaited, atMs, mayPassMs } = sorting;
  const originOf = (subjects: string[]): Snapshot => lastSnapshotWith(subjects, deferred.awaited) ?? baseline;
  const origins = [
    baseline,
    ...deferred.awaited.values(),
    ...[...deferred.pending.values()].map(({ before }) => before),
  ];
  const pending: Deferred['pending'] = new Map();
  const due: Finding[] = [];
  const rows: Row[] = [];
  const losses: Allocation[] = [];
  for (const before of unique(origins)) {
    const difference = sorting.diffFrom(before);
    for (const loss of difference.losses) if (originOf(keysOfPod(loss.pod)) === before) losses.push(loss);
    const dueBefore = due.length;
    for (const finding of difference.findings) {
      const [key, subjects] = [findingKey(finding), subjectsOf(finding)];
      const earlier = deferred.pending.get(key);
      if ((earlier?.before ?? originOf(subjects)) !== before) continue;
      const sinceMs = earlier?.sinceMs ?? atMs;
      if (!lastSnapshotWith(subjects, awaited) && atMs - sinceMs >= mayPassMs(finding)) due.push(finding);
      else if (mayPassMs(finding) > 0)
        pending.set(key, { before, sinceMs, findings: [...(pending.get(key)?.findings ?? []), finding] });
    }
    rows.push(...shownRows(difference.rows ?? [], due.slice(dueBefore)));
  }
  return { due: sortFindings(due), rows, losses, deferred: { awaited, pending } };
}

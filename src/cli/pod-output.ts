// What `list`, `get` and `devices` share.
import type { Coverage } from '../analysis/report/analysis.ts';
import { gapsOf } from '../analysis/report/report.ts';
import type { Source } from '../collect/source.ts';
import { gapSentence } from '../model/gap.ts';
import { podLabel } from '../model/pod.ts';
import type { Gap, NodeFailure, Snapshot } from '../model/schema/snapshot.ts';
import { snapshotDocument } from '../model/snapshot.ts';
import { assignmentRecords } from '../render/assignments.ts';
import { podsText } from '../render/pod-table.ts';
import type { Style } from '../render/terminal.ts';
import { withOwnDevices } from '../view/claims.ts';
import { listingGaps, listingView, snapshotCoverage, startupGaps, statusFinder } from '../workflows/listing.ts';
import type { Context } from './command.ts';
import type { OutputFlags } from './flags.ts';
import type { Printable } from './output.ts';

/** Pass `view` if it has been built already. */
export function listingCoverage(
  snapshot: Snapshot,
  { sourceKind }: Source,
  more: Gap[] = [],
  view = listingView(snapshot),
): Coverage {
  const gaps = [...(sourceKind === 'file' ? [] : startupGaps(snapshot)), ...listingGaps(snapshot, view), ...more];
  return snapshotCoverage(snapshot, gaps, view);
}

/** JSON and YAML are snapshots that may be compared later, so they keep whole claims, as the kubelet lists them. */
export function shownAs({ output }: OutputFlags, snapshot: Snapshot): Snapshot {
  return output === 'json' || output === 'yaml' ? snapshot : withOwnDevices(snapshot);
}

export function printGaps(context: Context, coverages: Coverage[], source: Source): void {
  for (const { message } of source.gaps ?? []) context.notify(message);
  for (const gap of gapsOf(coverages, null)) context.notify(gapSentence(gap, coverages.length));
}

export function printablePods(snapshots: Snapshot[], failures: NodeFailure[], { extent }: Source): Printable {
  return {
    document: () => snapshotDocument(snapshots, failures, extent),
    records: () => snapshots.flatMap(assignmentRecords),
    names: () => snapshots.flatMap(({ pods }) => pods.map(podLabel)),
    text: (style: Style) => podsText(snapshots, statusFinder, extent, style),
  };
}

import { podLabel } from '../model/pod.ts';
import type { NodeFailure, Snapshot } from '../model/snapshot.ts';
import { assignmentsOf } from '../render/assignments.ts';
import type { Style } from '../render/terminal.ts';
import { type Printable, snapshotDocument } from './output.ts';

/** The pods of `list` and `get`. cli-table3 loads only if a table is drawn. */
export function printablePods(snapshots: Snapshot[], failures: NodeFailure[], isFleet: boolean): Printable {
  return {
    document: () => snapshotDocument(snapshots, failures, isFleet),
    records: () => snapshots.flatMap(assignmentsOf),
    names: () => snapshots.flatMap(({ pods }) => pods.map(podLabel)),
    text: async (style: Style) => (await import('../render/pod-table.ts')).podTable(snapshots, isFleet, style),
  };
}

// The text of `wait` after a timeout: what it waited for, and the last state.
import { describeResources } from '../model/allocation.ts';
import { formatDuration } from '../model/quantity.ts';
import type { NodeWait, SeenPod, Wait } from '../model/schema/wait.ts';
import type { Extent } from '../model/snapshot.ts';
import { coverageLines } from './coverage.ts';
import { inventoryTable } from './devices.ts';
import { type Column, drawTable, NONE } from './table.ts';
import { asLines, type Style, wrap } from './terminal.ts';

const COLUMNS: Column<SeenPod>[] = [
  { header: 'NAMESPACE', cell: (pod: SeenPod) => pod.namespace ?? '' },
  { header: 'POD', cell: (pod: SeenPod) => pod.name ?? '' },
  { header: 'STATE', cell: (pod: SeenPod) => pod.state ?? '?' },
  { header: 'HOLDS', cell: (pod: SeenPod) => pod.holds.map(describeResources).join('; ') || NONE },
];

function nodeText({ node, waitedMs, awaited, pods, devices }: NodeWait, extent: Extent, style: Style): string {
  const sentence = `${extent === 'fleet' ? `${node}: ` : ''}Timed out after ${formatDuration(waitedMs)} waiting for ${awaited}.`;
  const tables = [drawTable(COLUMNS, pods, style) || 'No pods.\n', inventoryTable(devices, 'node', style)];
  return `${style.paint.fault(wrap(sentence, style.width))}\n${tables.filter(Boolean).join('\n')}`;
}

/** Empty if the conditions hold. */
export function waitText(wait: Wait, extent: Extent, style: Style): string {
  const unmet = wait.nodes.filter(({ isMet }) => !isMet);
  const lines = unmet.length > 0 && wait.gaps.length > 0 ? coverageLines(wait, wait.nodes.length, style) : [];
  return unmet.map((node) => nodeText(node, extent, style)).join('\n') + asLines(lines);
}

// The table of a diff: before and after, side by side.
import type { Code } from '../model/catalogue.ts';
import { OF_PODS, type ShownRow } from '../model/change.ts';
import { sortedNumbers, without } from '../model/collections.ts';
import { CPU } from '../model/enums.ts';
import { holderPodLabel, isAlarm, isOfPod } from '../model/finding.ts';
import { counted } from '../model/phrases.ts';
import type { Finding, Report } from '../model/schema/report.ts';
import type { Extent } from '../model/snapshot.ts';
import { type Column, cpuCell, fittedTable, idCell, idShortener, NONE } from './table.ts';
import type { Paint, Style } from './terminal.ts';

const SIGNS = { added: '+', removed: '-', changed: '~' };

/** The last column of a row. */
const REMARKS: Partial<Record<Code, string>> = {
  'double-allocation': 'shared',
  'allocation-lost': 'lost',
  'allocation-changed': 'changed',
  'allocation-gained': 'gained',
  'allocation-released': 'released',
  'admission-failed': 'rejected',
  'pod-stopped': 'stopped',
  'unrecorded-device': 'lost',
  'request-unmet': 'lost',
  'start-blocked': 'cannot start',
  'orphan-container': 'still running',
  'pod-added': 'new pod',
  'pod-removed': 'pod gone',
  'pod-finished': 'finished',
  'pod-recreated': 'recreated',
};

/** If more IDs than this are unchanged, a cell shows only those that differ. */
const MOST_UNCHANGED = 2;

function remarkOf({ finding, isOver, isRecreated }: ShownRow): string {
  const remark = `${REMARKS[finding.code] ?? ''}${isOver && finding.code === 'pod-added' ? ', has ended' : ''}`;
  return isAlarm(finding) ? `${remark.toUpperCase()}${isRecreated ? ', recreated' : ''}` : remark;
}

function paintOf({ finding: { severity }, change }: ShownRow, { paint }: Style): Paint {
  return severity === 'note' ? paint[change] : paint[severity];
}

/** `watch` passes `time`, which becomes the first column. */
export function changeLines(rows: ShownRow[], extent: Extent, style: Style, time?: string): string[] {
  const shorten = style.wide ? String : idShortener(rows.flatMap(({ before, after }) => [...before, ...after]));
  const sideOf = ({ resource }: ShownRow, ids: string[], others: string[], count: number | null): string => {
    if (count !== null) return String(count);
    if (resource === CPU) return cpuCell(sortedNumbers(ids.map(Number)));
    const differing = without(ids, others);
    const same = ids.length - differing.length;
    if (style.wide || same <= MOST_UNCHANGED) return idCell(ids.map(shorten), style);
    return `${idCell(differing.map(shorten), style) || '-'} (+${same} unchanged)`;
  };
  const columns: Column<ShownRow>[] = [
    { header: 'TIME', cell: () => time ?? '', isShown: time !== undefined },
    { header: '', cell: ({ change }) => SIGNS[change] },
    { header: 'NODE', cell: ({ node }) => node ?? '', isShown: extent === 'fleet' },
    {
      header: 'POD',
      cell: ({ holder }) => (isOfPod(holder) || holder.container !== null ? holderPodLabel(holder) : '(offered)'),
    },
    { header: 'CONTAINER', cell: ({ container }) => container ?? '' },
    { header: 'RESOURCE', cell: ({ resource }) => resource ?? NONE },
    { header: 'BEFORE', cell: (row) => sideOf(row, row.before, row.after, row.beforeCount) },
    { header: 'AFTER', cell: (row) => sideOf(row, row.after, row.before, row.afterCount) },
    { header: '', cell: (row) => remarkOf(row) || ' ' },
  ];
  const painted = columns.map((column) => ({
    ...column,
    paint: (row: ShownRow) => (column.cell(row) === ' ' ? String : paintOf(row, style)),
  }));
  return fittedTable(painted, rows, () => rows, style)
    .split('\n')
    .slice(0, -1)
    .map((line) => line.trimEnd());
}

/** `1 pod added, 1 removed, 1 recreated`. Empty where no pod came or went. */
export function podTally(findings: Finding[]): string {
  const countOf = (code: Code): number => findings.filter((finding) => finding.code === code).length;
  return OF_PODS.map((code) => ({ verb: code.replace('pod-', ''), count: countOf(code) }))
    .filter(({ count }) => count > 0)
    .map(({ verb, count }, at) => `${at === 0 ? counted(count, 'pod') : count} ${verb}`)
    .join(', ');
}

type Restart = Pick<Report, 'kubeletRestarted' | 'rebooted'>;

export function restartSentence({ kubeletRestarted, rebooted }: Restart): string {
  if (rebooted) return 'The node rebooted.';
  if (kubeletRestarted) return 'The kubelet restarted.';
  return kubeletRestarted === false ? 'The kubelet did not restart.' : 'Whether the kubelet restarted is unknown.';
}

export function restartsSentence(nodes: Restart[]): string {
  const count = (key: keyof Restart, value: boolean | null): number =>
    nodes.filter((node) => node[key] === value).length;
  const unknown = count('kubeletRestarted', null);
  if (unknown === nodes.length) return 'Whether the kubelets restarted is unknown.';
  const restarts = `${counted(count('kubeletRestarted', true), 'kubelet')} restarted`;
  return `${restarts}, ${counted(count('rebooted', true), 'node')} rebooted${unknown > 0 ? `; unknown for ${unknown}` : ''}.`;
}

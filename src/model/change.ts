// The rows of a diff's table, and which of them a report shows.

import { CODES, type Code, SEVERITIES } from './catalogue.ts';
import { compareText, groupBy, keyOf } from './collections.ts';
import { harmedBy, holderPodLabel, isAlarm, sortFindings } from './finding.ts';
import type { Change, Finding, Holder } from './schema/report.ts';

/** `holder` adds the UID, which identifies a pod that has no name. */
export interface Row extends Omit<Change, 'code'> {
  holder: Holder;
  /** The pod is new and has already ended. */
  isOver?: boolean;
  /** The name is a new pod's now. */
  isRecreated?: boolean;
}

export interface ShownRow extends Row {
  /** The most severe finding about the row. */
  finding: Finding;
}

export const OF_PODS: Code[] = ['pod-added', 'pod-removed', 'pod-finished', 'pod-recreated'];

export const OF_ALLOCATIONS: Code[] = [
  'allocation-lost',
  'allocation-changed',
  'allocation-released',
  'allocation-gained',
];

/** These findings name one resource, but affect everything that the pod held. */
const ENDS_POD: Code[] = ['admission-failed', 'pod-stopped'];

/** Whether the table already shows everything that this note says. */
export function isInTable({ code }: Finding): boolean {
  return code === 'allocatable-changed' || OF_PODS.includes(code) || OF_ALLOCATIONS.includes(code);
}

function podKeyOf(node: string | null, holder: Holder): string {
  return keyOf(node, holder.pod === null && holder.uid === null ? null : holderPodLabel(holder));
}

/** The rows that have a finding among `shown`, most severe first. */
export function shownRows(rows: Row[], shown: Finding[]): ShownRow[] {
  const byPod = groupBy(
    sortFindings(rows.length > 0 ? shown : []).flatMap((finding) =>
      harmedBy(finding).map((holder) => ({ holder, finding })),
    ),
    ({ holder, finding }) => podKeyOf(finding.node, holder),
  );
  const rank = ({ severity }: Finding): number => -SEVERITIES.indexOf(severity);
  return rows
    .flatMap((row) => {
      const about = (byPod.get(podKeyOf(row.node, row.holder)) ?? [])
        .filter(
          ({ holder, finding }) =>
            ((holder.container ?? row.container) === row.container &&
              (finding.resource ?? row.resource) === row.resource) ||
            ENDS_POD.includes(finding.code),
        )
        .map(({ finding }) => finding)
        .sort((a, b) => rank(a) - rank(b) || CODES.indexOf(a.code) - CODES.indexOf(b.code));
      const [finding] = about.filter((each) => isAlarm(each) || isInTable(each));
      const isShown = about.some((each) => isInTable(each) && each.resource === row.resource);
      return finding && isShown ? { ...row, finding } : [];
    })
    .sort(
      (a, b) =>
        rank(a.finding) - rank(b.finding) ||
        compareText(a.node, b.node) ||
        compareText(a.namespace, b.namespace) ||
        compareText(a.pod, b.pod),
    );
}

export function changeOf({ holder, isOver, isRecreated, finding, ...row }: ShownRow): Change {
  return { ...row, code: finding.code };
}

// The one way from the tests of the rules into src/, so that they outlast a move or a new name there.
import { DEFAULT_CHECK_OPTIONS } from '../../src/analysis/checks/check.ts';
import { checkNode } from '../../src/analysis/checks/run.ts';
import { differenceOf } from '../../src/analysis/diff/diff.ts';
import { inventoryOf as inventoryOfView } from '../../src/analysis/inventory/inventory.ts';
import { newFinding } from '../../src/analysis/words.ts';
import { filterSnapshot, withEvidence } from '../../src/evidence/join.ts';
import { mergeEvidence } from '../../src/evidence/table.ts';
import { NO_FILTER } from '../../src/model/filter.ts';
import { verdictOf } from '../../src/model/finding.ts';
import type { Checkpoint } from '../../src/model/schema/checkpoint.ts';
import type { PodStatus } from '../../src/model/schema/pod-list.ts';
import type { Finding, Holder } from '../../src/model/schema/report.ts';
import type { Evidence, Filter, Gap, Snapshot } from '../../src/model/schema/snapshot.ts';
import { newSnapshot } from '../../src/model/snapshot.ts';
import { compare } from '../../src/view/comparison.ts';
import { viewOf } from '../../src/view/node-view.ts';
import { GPU } from './nodes.ts';

export function diff(before: Snapshot, after: Snapshot, losses = [], watched = null) {
  return differenceOf(compare(before, after), losses, watched && { ...watched, former: viewOf(watched.former) });
}

export const inventoryOf = (snapshot: Snapshot) => inventoryOfView(viewOf(snapshot));

export function check(snapshot: Snapshot, expected: string[] = [], event = null, isLive = false) {
  return checkNode(viewOf(snapshot), { ...DEFAULT_CHECK_OPTIONS, expected, event, isLive });
}

/** Adds evidence as `--with` does. */
export function given(snapshot: Snapshot, evidence: Partial<Evidence>): Snapshot {
  return withEvidence(snapshot, mergeEvidence(Object.entries(evidence).map(([name, value]) => ({ name, value }))));
}

export const withCheckpoints = (snapshot: Snapshot, checkpoints: Checkpoint[]) => given(snapshot, { checkpoints });
export const withPodList = (snapshot: Snapshot, pods: PodStatus[]) => given(snapshot, { pods });

/** Checkpoints as the source, without a listing. */
export function fromCheckpoints(...checkpoints: Checkpoint[]): Snapshot {
  return withCheckpoints(newSnapshot({}), checkpoints);
}

export function filtered(snapshot: Snapshot, filter: Partial<Filter>): Snapshot {
  return filterSnapshot(snapshot, { ...NO_FILTER, ...filter });
}

/** Each gap's code or, for missing evidence, its name. */
export function gapsIn({ gaps }: { gaps: Gap[] }): string[] {
  return [...new Set(gaps.map(({ code, evidence }) => evidence ?? code))];
}

/** Whether there is a gap of another kind than evidence that nobody supplied. */
export function hasCaveat({ gaps }: { gaps: Gap[] }): boolean {
  return gaps.some(({ evidence, skipped }) => evidence === null || skipped.length === 0);
}

/** `namespace:pod#uid/container`, without the parts that are null and without the usual namespace, `ns`. */
export function holderText({ namespace, pod, uid, container }: Holder): string {
  const isUsual = namespace === (pod === null ? null : 'ns');
  return [!isUsual && `${namespace}:`, pod, uid && `#${uid}`, container && `/${container}`].filter(Boolean).join('');
}

function dataOf(finding: Finding): string[] {
  const { resource, ids, previousIds, otherHolders, count } = finding;
  return [
    holderText(finding),
    resource === GPU ? 'gpu' : resource,
    ids.join(),
    previousIds.length > 0 && `was ${previousIds}`,
    otherHolders.length > 0 && `with ${otherHolders.map(holderText)}`,
    count !== null && `count ${count}`,
  ].filter(Boolean);
}

interface Result {
  findings: Finding[];
}

/** All the data of each finding in a line: `fault double-allocation a/main gpu G0 with b/main`. */
export function lines({ findings }: Result): string[] {
  return findings.map((finding) => [finding.severity, finding.code, ...dataOf(finding)].join(' '));
}

/** The lines of one code, without the code. */
export function linesOf(code: string, { findings }: Result): string[] {
  return findings.filter((each) => each.code === code).map((each) => [each.severity, ...dataOf(each)].join(' '));
}

/** The message of the first finding with this code. */
export function messageOf(code: string, { findings }: Result) {
  return findings.find((finding) => finding.code === code)?.message;
}

/** The hint of the first finding with this code. */
export function hintOf(code: string, { findings }: Result) {
  return findings.find((finding) => finding.code === code)?.hint;
}

export function verdictOn(snapshot: Snapshot) {
  const { findings, accounted, gaps } = check(snapshot);
  return verdictOf(findings, accounted, gaps.length === 0);
}

export function findingWith({ code, ...fields }: Partial<Finding>): Finding {
  return { ...newFinding(code, fields), ...fields };
}

/** As `diff` reports them. */
export const resolvedBetween = (before: Snapshot, after: Snapshot) => diff(before, after).resolved();

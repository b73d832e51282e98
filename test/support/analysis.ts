// The one way from the tests of the rules into src/, so that they outlast a move or a new name there.
import { check } from '../../src/analysis/check.ts';
import { diff } from '../../src/analysis/diff.ts';
import { inventoryOf } from '../../src/analysis/inventory/index.ts';
import { advanceWatch, startWatch } from '../../src/analysis/watch.ts';
import { withCheckpoints, withPodList } from '../../src/model/evidence.ts';
import { filterSnapshot, NO_FILTER } from '../../src/model/filter.ts';
import type { Finding, Holder } from '../../src/model/finding.ts';
import { type Checkpoint, type Filter, newSnapshot, type Snapshot } from '../../src/model/snapshot.ts';
import { GPU } from './nodes.ts';

export { check, diff, inventoryOf, withCheckpoints, withPodList };

/** Checkpoints as the source, without a listing. */
export function fromCheckpoints(...checkpoints: Checkpoint[]): Snapshot {
  return withCheckpoints(newSnapshot({}), checkpoints);
}

export function filtered(snapshot: Snapshot, filter: Partial<Filter>): Snapshot {
  return filterSnapshot(snapshot, { ...NO_FILTER, ...filter });
}

/** What each poll reports, and how many losses are remembered after the last. */
export function watchOver(first: Snapshot, ...polls: Snapshot[]) {
  let state = startWatch(first);
  const reports = polls.map((snapshot) => {
    const step = advanceWatch(state, snapshot);
    state = step.state;
    return lines(step);
  });
  return { reports, lossCount: state.losses.length };
}

export function hasCaveat({ caveats }: { caveats: string[] }): boolean {
  return caveats.length > 0;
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

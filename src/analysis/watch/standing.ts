// Which of the warnings and faults that a watch has found on a node still hold.

import { resourcesOf } from '../../model/allocation.ts';
import { CATALOGUE } from '../../model/catalogue.ts';
import { indexBy, keyOf, without } from '../../model/collections.ts';
import { findingKey, podOfHolder } from '../../model/finding.ts';
import type { Finding, Holder } from '../../model/schema/report.ts';
import { recordedIds } from '../../view/containers.ts';
import { type NodeView, viewOf } from '../../view/index.ts';
import { isLive } from '../../view/pods.ts';
import { checkNode } from '../checks/run.ts';
import { factsOf, holdersOf, isAlarm, type NodeFacts } from '../incidents/facts.ts';
import { overTest } from '../incidents/resolved.ts';
import { transientMs } from './deferred.ts';
import { isSettled, type Step } from './index.ts';

export interface Standing {
  node: string | null;
  /** Also those that were there before the watch began, since a repair has to cover them. */
  findings: Finding[];
  facts: NodeFacts;
}

export function standingKey(finding: Finding): string {
  return keyOf(findingKey(finding), finding.pod === null ? finding.uid : null);
}

/** No check finds these again, so the view has to tell whether they hold. Undefined for any other. */
function stillHolds(finding: Finding, view: NodeView): boolean | undefined {
  const { code, resource, ids, previousIds, container, witnesses } = finding;
  const pod = view.podOf(podOfHolder(finding));
  const isThere = (holder: Holder): boolean => isLive(view.podOf(podOfHolder(holder)));
  const lacks = (had: string[]): boolean =>
    isLive(pod) && without(had, recordedIds(view.containerOf(pod, container), resource ?? '')).length > 0;
  if (code === 'allocation-lost') return lacks(ids);
  if (code === 'allocation-changed') return lacks(previousIds);
  if (code === 'pod-stopped' || code === 'allocation-released') return pod.record !== null || pod.status !== null;
  if (code === 'double-allocation' && !witnesses.includes('runtime') && holdersOf(finding).every(isThere)) return true;
  if (code !== 'allocatable-changed') return CATALOGUE[code].in === 'diff' ? true : undefined;
  const offered =
    view.snapshot.allocatable && resourcesOf(view.snapshot.allocatable).find((each) => each.resource === resource);
  return without(previousIds.length > 0 ? previousIds : ids, offered?.ids ?? []).length > 0;
}

/** Takes each step of one node in turn. Null where the step changes nothing that an incident rests on. */
export function standingFollower(): (step: Step) => Standing | null {
  let open: Finding[] = [];
  let judged = '';
  return ({ state, findings }: Step): Standing | null => {
    const fresh = findings.filter(isAlarm);
    const mayHaveEnded = open.length > 0 && isSettled(state) && state.fingerprint !== judged;
    if (fresh.length === 0 && !mayHaveEnded) return null;
    const { baseline } = state;
    const [view, now] = [viewOf(baseline), checkNode(baseline)];
    if (mayHaveEnded) {
      const isOver = overTest(open, now);
      open = open.filter((finding) => stillHolds(finding, view) ?? !isOver(finding));
    }
    if (isSettled(state)) judged = state.fingerprint;
    const present = open.length + fresh.length > 0 ? now.findings.filter(isAlarm) : [];
    const lasting = present.filter((finding) => transientMs(finding) === 0);
    open = [...indexBy([...lasting, ...open, ...fresh], standingKey).values()];
    const all = [...new Set([...open, ...fresh])];
    return { node: baseline.node, findings: all, facts: factsOf(view, all) };
  };
}

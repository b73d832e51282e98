// A double allocation that needs no earlier snapshot: the runtime has one device in the containers of two pods.

import { describeResources } from '../../../model/allocation.ts';
import { compareText, type Group, groupsOf, keyOf, unique } from '../../../model/collections.ts';
import { newFinding } from '../../../model/finding.ts';
import { someOf } from '../../../model/phrases.ts';
import { podLabel } from '../../../model/pod.ts';
import type { Finding, Holder } from '../../../model/schema/report.ts';
import { holderOfRow } from '../../../view/containers.ts';
import { isUnrecorded } from '../../../view/given-cell.ts';
import { mayHaveDevices, type NodeView } from '../../../view/index.ts';
import type { GivenUse } from '../../../view/rows.ts';
import { defineCheck } from '../check.ts';
import { causeOfOrphan, runnerLabel, stopCommand } from '../orphan-container.ts';
import { runtimeGaps } from '../runtime-gaps.ts';

function isConflict(sharers: GivenUse[]): boolean {
  const spansPods = unique(sharers.map(({ container }) => container.pod)).length > 1;
  if (!sharers.some(({ isExclusive }) => isExclusive)) return false;
  // Pods may share a claim, and claims a device, as long as the kubelet knows.
  return spansPods && (sharers[0]?.kind === 'devices' || sharers.some(isUnrecorded));
}

function explanation(sharers: Group<GivenUse>): { said: string; hint?: string } {
  const podsThatAre = (record: GivenUse['record']): string =>
    someOf(unique(sharers.flatMap((each) => (each.record === record ? podLabel(each.container.pod) : []))), 4);
  const [forgotten, orphaned, ending] = [podsThatAre('forgotten'), podsThatAre('orphaned'), podsThatAre('ending')];
  if (forgotten) {
    const hint = `Recreate ${forgotten}, so that it is given devices of its own.`;
    return { said: ` The kubelet has forgotten that ${forgotten} has it.`, hint };
  }
  const stop = `runs on to the end of its grace period. \`${stopCommand(sharers[0].attempt)}\` ends it now.`;
  if (orphaned && sharers[0].container.pod.isReplaced) {
    return { said: ' The kubelet has only the new pod of that name.', hint: `The old pod's container ${stop}` };
  }
  if (orphaned || ending) {
    return {
      said: ` The kubelet ${orphaned ? `no longer has the pod ${orphaned}` : `counts ${ending} as finished`}.`,
      hint: `Its container ${stop}`,
    };
  }
  return { said: '' };
}

const BLAME: GivenUse['record'][] = ['forgotten', 'orphaned', 'ending', 'unknown', 'recorded'];

/** Each group has the sharers of one device, and all groups the same containers. */
function findingOf(groups: Group<Group<GivenUse>>, { evidence }: NodeView): Finding {
  const [sharers] = groups;
  const [first] = sharers;
  const [holder, ...otherHolders] = sharers.map(({ container }) => holderOfRow(container)) as Group<Holder>;
  // A holder that the kubelet knows tells the resource of a bare device node.
  const { resource } = sharers.find(({ record }) => record === 'recorded') ?? first;
  const ids = groups.map(([{ id }]) => id);
  const { said, hint } = explanation(sharers);
  const names = `${runnerLabel(first)} and ${someOf(sharers.slice(1).map(runnerLabel), 4)}`;
  return newFinding({
    code: 'double-allocation',
    // Saved answers may be of another moment than List.
    certainty: first.record === 'orphaned' && !evidence.runtime?.isWhole ? 'probable' : 'sure',
    ...holder,
    resource,
    ids,
    otherHolders,
    cause: first.record === 'orphaned' ? causeOfOrphan(first.container.pod) : null,
    message: `${names} ${otherHolders.length > 1 ? 'all' : 'both'} run with ${describeResources({ kind: first.kind, resource, ids })}.${said}`,
    hint,
  });
}

function sharedDevices(view: NodeView): Finding[] {
  const contested = view.devices
    .filter(({ given }) => given.length > 1)
    .map(({ given }) => given.filter(({ isExclusive }) => isExclusive !== false))
    .filter((sharers): sharers is Group<GivenUse> => isConflict(sharers))
    .map((sharers) => sharers.sort((a, b) => BLAME.indexOf(a.record) - BLAME.indexOf(b.record)))
    .sort(([a], [b]) => compareText(a.id, b.id));
  const sameSharers = (sharers: GivenUse[]): string =>
    keyOf(...sharers.flatMap(({ attempt, resource, record }) => [attempt.id, resource, record]));
  return groupsOf(contested, sameSharers).map((groups) => findingOf(groups, view));
}

export const givenTwice = defineCheck({
  needs: ['runtime'],
  appliesTo: mayHaveDevices,
  run: sharedDevices,
  gaps: runtimeGaps,
});

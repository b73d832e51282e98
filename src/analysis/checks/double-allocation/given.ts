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
import { causeOfUnrecorded, SELF_ASSIGNED } from '../unrecorded-device.ts';

const MAY_BE_SHARED =
  'That is right only if its plugin shares it between pods, as time slicing does. Check the node itself to be sure.';

function isProven(sharers: GivenUse[]): boolean {
  return sharers.some(({ isExclusive }) => isExclusive);
}

function isConflict(sharers: GivenUse[]): boolean {
  const spansPods = unique(sharers.map(({ container }) => container.pod)).length > 1;
  // What may be shared by design is no conflict where the kubelet records it for each.
  if (sharers.every(({ isExclusive, record }) => !isExclusive && record === 'recorded')) return false;
  // Pods may share a claim, and claims a device, as long as the kubelet knows.
  return spansPods && (sharers[0]?.kind === 'devices' || sharers.some(isUnrecorded));
}

function explanation(sharers: Group<GivenUse>): { said: string; hint?: string } {
  const podsThatAre = (record: GivenUse['record']): string =>
    someOf(unique(sharers.flatMap((each) => (each.record === record ? podLabel(each.container.pod) : []))), 4);
  const [forgotten, orphaned, ending] = [podsThatAre('forgotten'), podsThatAre('orphaned'), podsThatAre('ending')];
  if (podsThatAre('self-assigned'))
    return {
      said: ` ${podsThatAre('self-assigned')} asks for no such device, and names it by itself.`,
      hint: SELF_ASSIGNED,
    };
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
  return isProven(sharers) ? { said: '' } : { said: '', hint: MAY_BE_SHARED };
}

const BLAME: GivenUse['record'][] = ['self-assigned', 'forgotten', 'orphaned', 'ending', 'unknown', 'recorded'];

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
    severity: isProven(sharers) ? 'fault' : 'warning',
    // Saved answers may be of another moment than List.
    certainty: !isProven(sharers) || (first.record === 'orphaned' && !evidence.runtime?.isWhole) ? 'probable' : 'sure',
    ...holder,
    resource,
    ids,
    otherHolders,
    cause: first.record === 'orphaned' ? causeOfOrphan(first.container.pod) : causeOfUnrecorded(first),
    message: `${names} ${otherHolders.length > 1 ? 'all' : 'both'} run with ${describeResources({ kind: first.kind, resource, ids })}.${said}`,
    hint,
  });
}

function sharedDevices(view: NodeView): Finding[] {
  const contested = view.deviceIds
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

// A double allocation that needs no earlier snapshot: the runtime has one device in the containers of two pods.

import { describeResources } from '../../../model/allocation.ts';
import { type Group, groupsOf, keyOf, unique } from '../../../model/collections.ts';
import { holderOf, newFinding } from '../../../model/finding.ts';
import { someOf } from '../../../model/phrases.ts';
import { podLabel, podOf } from '../../../model/pod.ts';
import type { Finding, Holder } from '../../../model/schema/report.ts';
import { mayHaveDevices, type NodeView } from '../../../view/index.ts';
import {
  causeOfOrphan,
  isUnrecorded,
  runnerLabel,
  type SeenDevice,
  seenDevices,
  stopCommand,
} from '../../../view/standing.ts';
import { defineCheck } from '../check.ts';
import { runtimeGaps } from '../runtime-gaps.ts';

function isConflict(sharers: SeenDevice[]): boolean {
  const spansPods = unique(sharers.map(({ container }) => container.uid)).length > 1;
  if (!sharers.some(({ isExclusive }) => isExclusive)) return false;
  // Pods may share a claim, and claims a device, as long as the kubelet knows.
  return spansPods && (sharers[0]?.kind === 'devices' || sharers.some(isUnrecorded));
}

function explanation(sharers: Group<SeenDevice>): { said: string; hint?: string } {
  const podsThatAre = (standing: SeenDevice['standing']): string =>
    someOf(unique(sharers.flatMap((each) => (each.standing === standing ? podLabel(podOf(each.container)) : []))), 4);
  const [forgotten, orphaned, ending] = [podsThatAre('forgotten'), podsThatAre('orphaned'), podsThatAre('ending')];
  if (forgotten) {
    const hint = `Recreate ${forgotten}, so that it is given devices of its own.`;
    return { said: ` The kubelet has forgotten that ${forgotten} has it.`, hint };
  }
  const stop = `runs on to the end of its grace period. \`${stopCommand(sharers[0].container)}\` ends it now.`;
  if (orphaned && sharers[0].isReplaced) {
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

const BLAME: SeenDevice['standing'][] = ['forgotten', 'orphaned', 'ending', 'unknown', 'recorded'];

/** Each group has the sharers of one device, and all groups the same containers. */
function findingOf(groups: Group<Group<SeenDevice>>, view: NodeView): Finding {
  const [sharers] = groups;
  const [first] = sharers;
  const [holder, ...otherHolders] = sharers.map(({ container }) =>
    holderOf(podOf(container), container.name),
  ) as Group<Holder>;
  // A holder that the kubelet knows tells the resource of a bare device node.
  const { resource } = sharers.find(({ standing }) => standing === 'recorded') ?? first;
  const ids = groups.map(([{ id }]) => id);
  const { said, hint } = explanation(sharers);
  const names = `${runnerLabel(first)} and ${someOf(sharers.slice(1).map(runnerLabel), 4)}`;
  return newFinding({
    code: 'double-allocation',
    ...holder,
    resource,
    ids,
    otherHolders,
    cause: first.standing === 'orphaned' ? causeOfOrphan(first.container, view) : null,
    message: `${names} ${otherHolders.length > 1 ? 'all' : 'both'} run with ${describeResources({ kind: first.kind, resource, ids })}.${said}`,
    hint,
  });
}

function sharedDevices(view: NodeView): Finding[] {
  const devices = seenDevices(view)
    .filter(({ isExclusive }) => isExclusive !== false)
    .sort((a, b) => BLAME.indexOf(a.standing) - BLAME.indexOf(b.standing));
  const contested = groupsOf(devices, ({ isNamed, resource, id }) => keyOf(isNamed ? resource : null, id)).filter(
    isConflict,
  );
  const sameSharers = (sharers: SeenDevice[]): string =>
    keyOf(...sharers.flatMap(({ container, resource, standing }) => [container.id, resource, standing]));
  return groupsOf(contested, sameSharers).map((groups) => findingOf(groups, view));
}

export const givenTwice = defineCheck({
  needs: ['runtime'],
  appliesTo: mayHaveDevices,
  run: sharedDevices,
  gaps: runtimeGaps,
});

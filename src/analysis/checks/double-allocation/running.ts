// Fires when the runtime shows one device in the running containers of two pods.
import { compareText, type Group, groupsOf, keyOf, unique } from '../../../model/collections.ts';
import { podLabel, shortContainerId } from '../../../model/pod.ts';
import type { Finding, Holder } from '../../../model/schema/report.ts';
import { holderOfRow } from '../../../view/containers.ts';
import { mayHaveDevices, type NodeView } from '../../../view/node-view.ts';
import type { GivenUse } from '../../../view/rows.ts';
import { isUnrecorded } from '../../../view/runtime/cells.ts';
import { type FindingKey, newFinding } from '../../words.ts';
import type { Check } from '../check.ts';
import { causeOfOrphan, runnerLabel } from '../orphan-container.ts';
import { runtimeGaps } from '../runtime-gaps.ts';

function isProven(sharers: GivenUse[]): boolean {
  return sharers.some(({ isExclusive }) => isExclusive);
}

function isConflict(sharers: GivenUse[]): boolean {
  const spansPods = unique(sharers.map(({ container }) => container.pod)).length > 1;
  // A device that may be shared by design is no conflict if the kubelet records it for every holder.
  if (sharers.every(({ isExclusive, state }) => !isExclusive && state === 'recorded')) return false;
  // Pods may share a claim, and claims a device, as long as the kubelet knows.
  return spansPods && (sharers[0]?.kind === 'devices' || sharers.some(isUnrecorded));
}

const BLAME: GivenUse['state'][] = ['self-assigned', 'forgotten', 'orphaned', 'ending', 'unknown', 'recorded'];

function keyOfSharing(sharers: Group<GivenUse>): FindingKey {
  const [{ state, container }] = sharers;
  if (state === 'recorded' || state === 'unknown')
    return `double-allocation/${isProven(sharers) ? 'running' : 'maybe-shared'}`;
  return `double-allocation/${state === 'orphaned' && container.pod.isReplaced ? 'replaced' : state}`;
}

/** One finding for all the devices that the same containers share. The container to blame comes first. */
function sharingFinding(groups: Group<Group<GivenUse>>, view: NodeView): Finding {
  const [sharers] = groups;
  const [first] = sharers;
  const { state, container, attempt } = first;
  const [holder, ...otherHolders] = sharers.map((each) => holderOfRow(each.container)) as Group<Holder>;
  return newFinding(keyOfSharing(sharers), {
    ...holder,
    severity: isProven(sharers) ? 'fault' : 'warning',
    // A saved `crictl inspect` may be from another time than List.
    certainty: !isProven(sharers) || (state === 'orphaned' && !view.hasAllContainers) ? 'probable' : 'sure',
    // A device node has no resource name, so it is taken from a holder that the kubelet knows.
    resource: (sharers.find((each) => each.state === 'recorded') ?? first).resource,
    ids: groups.map(([{ id }]) => id),
    otherHolders,
    ...(state === 'orphaned' && { cause: causeOfOrphan(container.pod) }),
    names: unique(sharers.flatMap((each) => (each.state === state ? podLabel(each.container.pod) : []))),
    otherNames: sharers.map(runnerLabel),
    value: shortContainerId(attempt.id),
  });
}

function sharedDevices(view: NodeView): Finding[] {
  const contested = view
    .deviceIds()
    .filter(({ given }) => given.length > 1)
    .map(({ given }) => given.filter(({ isExclusive }) => isExclusive !== false))
    .filter((sharers): sharers is Group<GivenUse> => isConflict(sharers))
    .map((sharers) => sharers.sort((a, b) => BLAME.indexOf(a.state) - BLAME.indexOf(b.state)))
    .sort(([a], [b]) => compareText(a.id, b.id));
  const sameSharers = (sharers: GivenUse[]): string =>
    keyOf(...sharers.flatMap(({ attempt, resource, state }) => [attempt.id, resource, state]));
  return groupsOf(contested, sameSharers).map((groups) => sharingFinding(groups, view));
}

export const givenTwice: Check = {
  needs: ['runtime'],
  appliesTo: mayHaveDevices,
  run: sharedDevices,
  gaps: runtimeGaps,
};

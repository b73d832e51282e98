// Fires when `given` has what `recorded` lacks: the runtime shows an exclusive device in a running container, the
// kubelet lists that container's pod, and it records the device for none of the pod's containers.
import { describeResources } from '../../model/allocation.ts';
import { compareText, type Group, groupsOf, keyOf } from '../../model/collections.ts';
import { type Cause, holderLabel, newFinding } from '../../model/finding.ts';
import { someOf } from '../../model/phrases.ts';
import type { Finding, Holder } from '../../model/schema/report.ts';
import { holderOfRow } from '../../view/containers.ts';
import { mayHaveDevices, type NodeView } from '../../view/index.ts';
import type { GivenUse } from '../../view/rows.ts';
import { defineCheck } from './check.ts';

export const SELF_ASSIGNED =
  'Recreating the pod changes nothing. Remove the variable or mount that names the device from its spec or image, or have it request a device.';

export function causeOfUnrecorded({ record }: GivenUse): Cause | null {
  return record === 'self-assigned' ? record : null;
}

function findingOf(uses: Group<GivenUse>, otherHolders: Holder[]): Finding {
  const [{ container, kind, resource, resources }] = uses;
  const ids = uses.map(({ id }) => id);
  const holder = holderOfRow(container);
  const cause = causeOfUnrecorded(uses[0]);
  const what = resources.length > 1 ? someOf(ids) : describeResources({ kind, resource, ids });
  const record =
    otherHolders.length > 0 ? `records for ${someOf(otherHolders.map(holderLabel), 4)}` : 'does not record for it';
  return newFinding({
    code: 'unrecorded-device',
    ...holder,
    resource,
    ids,
    otherHolders,
    cause,
    message: `${holderLabel(holder)} runs with ${what}, which the kubelet ${record}.${cause ? ' It asks for no such device, and names it by itself.' : ''}`,
    hint: cause
      ? SELF_ASSIGNED
      : otherHolders.length > 0
        ? 'Recreate this pod, so that it gets what the kubelet records.'
        : undefined,
  });
}

/** A forgotten replica is one more sharer of a device that is shared anyway. */
function isForgotten({ record, isExclusive }: GivenUse): boolean {
  return (record === 'forgotten' || record === 'self-assigned') && isExclusive !== false;
}

function unrecordedDevices(view: NodeView): Finding[] {
  if (!view.given.some(isForgotten)) return [];
  const forgotten = view.deviceIds
    .flatMap(({ given, recorded, claimed }) => {
      const listed = [...recorded, ...claimed].filter(
        ({ container, allocation }) => container.record && allocation.witness !== 'claims',
      );
      return given
        .filter(isForgotten)
        .map((use) => ({ ...use, others: listed.map(({ container }) => holderOfRow(container)) }));
    })
    .sort((a, b) => compareText(a.id, b.id));
  return groupsOf(forgotten, ({ attempt, resource, others }) =>
    keyOf(attempt.id, resource, ...others.map(holderLabel)),
  ).map((uses) => findingOf(uses, uses[0].others));
}

export const unrecordedDevice = defineCheck({
  needs: ['runtime'],
  appliesTo: mayHaveDevices,
  run: unrecordedDevices,
});

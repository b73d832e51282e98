// Fires when the runtime shows a device in a running container, the kubelet lists that container's pod, and it records
// the device for none of the pod's containers.

import { groupsOf, keyOf } from '../../model/collections.ts';
import { holderLabel } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import { holderOfRow } from '../../view/containers.ts';
import { mayHaveDevices, type NodeView } from '../../view/node-view.ts';
import type { GivenUse } from '../../view/rows.ts';
import { isForgottenShare, isUnrecorded } from '../../view/runtime/cells.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

/** A container may mount a shared device itself, so only `request-unmet` can prove that the kubelet forgot a replica. */
function isReported(use: GivenUse): boolean {
  return isUnrecorded(use) && use.state !== 'orphaned' && !isForgottenShare(use);
}

function run(view: NodeView): Finding[] {
  const uses = view.given.filter(isReported).map((use) => {
    const device = use.isNamed ? view.deviceIdOf(use) : undefined;
    const listed = [...(device?.recorded ?? []), ...(device?.claimed ?? [])].filter(
      ({ container, allocation }) => container.listEntry && allocation.witness !== 'claims',
    );
    return { ...use, otherHolders: listed.map(({ container }) => holderOfRow(container)) };
  });
  return groupsOf(uses, ({ attempt, resource, otherHolders }) =>
    keyOf(attempt.id, resource, ...otherHolders.map(holderLabel)),
  ).map((group) => {
    const [{ container, state, resource, resources, otherHolders, isExclusive }] = group;
    const ids = group.map(({ id }) => id).sort();
    return newFinding(state === 'self-assigned' ? 'unrecorded-device/self-assigned' : 'unrecorded-device', {
      ...holderOfRow(container),
      // One more user of a device that is shared anyway harms nobody.
      ...(isExclusive === false && { severity: 'note' }),
      resource,
      ids,
      otherHolders,
      names: resources.length > 1 ? ids : [],
    });
  });
}

export const unrecordedDevice: Check = { needs: ['runtime'], appliesTo: mayHaveDevices, run };

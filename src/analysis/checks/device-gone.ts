// Fires when a device is offered or held, and is not `present` in the machine.

import { describeResources } from '../../model/allocation.ts';
import { groupsOf, keyOf, sortedText, without } from '../../model/collections.ts';
import { holderLabel, newFinding } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import { holderOfRow } from '../../view/containers.ts';
import { holdersOfRow } from '../../view/holders.ts';
import type { NodeView } from '../../view/index.ts';
import { defineCheck } from './check.ts';

function run({ deviceIds }: NodeView): Finding[] {
  const gone = deviceIds.filter(({ row, isNamed }) => row.isPresent === false && isNamed);
  const held = gone.flatMap((device) =>
    holdersOfRow({ ...device.row, ids: [device] }).filter(({ witness }) => witness !== 'runtime'),
  );
  const ofHolders = groupsOf(held, ({ container, device }) =>
    keyOf(holderLabel(holderOfRow(container)), device.resource),
  ).map((group) => {
    const [{ container, device, witness }] = group;
    const ids = sortedText(group.map((each) => each.device.id));
    const holder = holderOfRow(container);
    return newFinding({
      code: 'device-gone',
      ...holder,
      resource: device.resource,
      ids,
      witnesses: [witness, 'hardware'],
      message: `${holderLabel(holder)} holds ${describeResources({ ...device, ids })}, which the machine no longer has.`,
    });
  });
  const idle = without(
    gone,
    held.map(({ device }) => device),
  ).filter(({ isOffered }) => isOffered);
  const ofNode = groupsOf(idle, ({ resource }) => resource).map((group) => {
    const [{ kind, resource }] = group;
    const ids = group.map(({ id }) => id);
    return newFinding({
      code: 'device-gone',
      severity: 'warning',
      resource,
      ids,
      witnesses: [kind === 'claims' ? 'slices' : 'allocatable', 'hardware'],
      message: `The node offers ${describeResources({ kind, resource, ids })}, which the machine no longer has.`,
    });
  });
  return [...ofHolders, ...ofNode];
}

export const deviceGone = defineCheck({ needs: ['hardware'], appliesTo: () => false, run });

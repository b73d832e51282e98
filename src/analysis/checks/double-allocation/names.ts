// Fires when two pods have one device under two names, or one has a device and the other a part of it.

import { describeResources } from '../../../model/allocation.ts';
import { type Group, groupsOf, indexBy, keyOf, sortedText, unique } from '../../../model/collections.ts';
import { holderLabel, newFinding } from '../../../model/finding.ts';
import { someOf } from '../../../model/phrases.ts';
import type { Finding } from '../../../model/schema/report.ts';
import { overdrawers } from '../../../view/claims/offered.ts';
import { holderOfRow } from '../../../view/containers.ts';
import { type DeviceHolder, holdersOfRow, podsInConflict } from '../../../view/holders.ts';
import type { NodeView } from '../../../view/index.ts';
import { defineCheck } from '../check.ts';

const HINTS = {
  names:
    'Two plugins, pools or drivers hand out one device. Have only one of them offer it, and then recreate one of the pods.',
  renamed:
    'The DRA driver has named its devices anew while one was in use. Drain the node, and then restart the driver.',
  parts:
    'A device and a part of it, or parts that overlap, were both handed out. Recreate one of the pods, and keep a snapshot for the bug report.',
};

function findingOf(groups: Group<DeviceHolder[]>, hint: string, link: string): Finding[] {
  const [[first, ...others]] = groups;
  if (!first) return [];
  const held = (at: number): string[] => unique(groups.flatMap((holders) => holders[at]?.device.id ?? []));
  const describe = ({ container, device }: DeviceHolder, at: number): string =>
    `${holderLabel(holderOfRow(container))} has ${describeResources({ ...device, ids: held(at) })}`;
  return [
    newFinding({
      code: 'double-allocation',
      ...holderOfRow(first.container),
      resource: first.device.resource,
      ids: held(0),
      otherHolders: others.map(({ container }) => holderOfRow(container)),
      cause: 'offered-twice',
      witnesses: unique([first, ...others].map(({ witness }) => witness)),
      message: `${someOf([first, ...others].map(describe), 4, ', and ')}. ${link}`,
      hint,
    }),
  ];
}

function holdersKey(holders: DeviceHolder[]): string {
  return keyOf(...holders.flatMap(({ container, device }) => [holderLabel(holderOfRow(container)), device.resource]));
}

function underTwoNames({ devices }: NodeView): Finding[] {
  const conflicts = devices.map(podsInConflict).filter(({ length }) => length > 0);
  return groupsOf(conflicts, holdersKey).flatMap((groups) => {
    const ids = groups[0].map(({ device }) => device);
    if (unique(ids.map(({ row }) => row)).length > 1)
      return findingOf(groups, HINTS.parts, 'The one is a part of the other.');
    const isOneDriver = ids.every(({ kind, resource }) => kind === 'claims' && resource === ids[0]?.resource);
    const link = groups.length > 1 ? 'These are the same devices.' : 'That is one device.';
    return findingOf(groups, isOneDriver ? HINTS.renamed : HINTS.names, link);
  });
}

function overlapping({ snapshot, deviceIds }: NodeView): Finding[] {
  const held = deviceIds
    .filter(({ slice }) => slice?.consumes.length)
    .flatMap((device) => {
      const [holder] = holdersOfRow({ ...device.row, ids: [device] });
      return device.slice && holder ? { ...device.slice, holder } : [];
    });
  const overdrawn = overdrawers(snapshot, held)
    .map((devices) => groupsOf(devices, ({ holder }) => holder.container.pod).map(([{ holder }]) => holder))
    .filter(({ length }) => length > 1);
  return overdrawn.flatMap((holders) => findingOf([holders], HINTS.parts, 'They overlap on one device.'));
}

export const heldUnderTwoNames = defineCheck({
  needs: [],
  run(view: NodeView): Finding[] {
    const findings = [...underTwoNames(view), ...overlapping(view)];
    return [
      ...indexBy(findings, (each) =>
        keyOf(...sortedText([each, ...each.otherHolders].map(holderLabel)), each.hint),
      ).values(),
    ];
  },
});

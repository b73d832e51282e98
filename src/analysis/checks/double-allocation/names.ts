// Fires when two pods have one device under two names, or one has a device and the other a part of it.
import { describeResources } from '../../../model/allocation.ts';
import { type Group, groupsOf, indexBy, keyOf, sortedText, unique } from '../../../model/collections.ts';
import { holderLabel } from '../../../model/finding.ts';
import type { Finding } from '../../../model/schema/report.ts';
import { holderOfRow } from '../../../view/containers.ts';
import { type DeviceHolder, holdersOfId, podsInConflict } from '../../../view/holders.ts';
import type { NodeView } from '../../../view/node-view.ts';
import { overcommitted } from '../../../view/slices.ts';
import { type FindingKey, newFinding } from '../../words.ts';
import type { Check } from '../check.ts';

function namesFinding(key: FindingKey, groups: Group<Group<DeviceHolder>>): Finding {
  const [[first, ...others]] = groups;
  const held = (at: number): string[] => unique(groups.flatMap((holders) => holders[at]?.device.id ?? []));
  const describe = ({ container, device }: DeviceHolder, at: number): string =>
    `${holderLabel(holderOfRow(container))} has ${describeResources({ ...device, ids: held(at) })}`;
  return newFinding(key, {
    ...holderOfRow(first.container),
    resource: first.device.resource,
    ids: held(0),
    otherHolders: others.map(({ container }) => holderOfRow(container)),
    witnesses: unique([first, ...others].map(({ witness }) => witness)),
    names: [first, ...others].map(describe),
  });
}

function holdersKey(holders: DeviceHolder[]): string {
  return keyOf(...holders.flatMap(({ container, device }) => [holderLabel(holderOfRow(container)), device.resource]));
}

function underTwoNames({ devices }: NodeView): Finding[] {
  const conflicts = devices()
    .map(podsInConflict)
    .filter((holders): holders is Group<DeviceHolder> => holders.length > 0);
  return groupsOf(conflicts, holdersKey).map((groups) => {
    const ids = groups[0].map(({ device }) => device);
    if (unique(ids.map(({ row }) => row)).length > 1) return namesFinding('double-allocation/part', groups);
    const isOneDriver = ids.every(({ kind, resource }) => kind === 'claims' && resource === ids[0]?.resource);
    return namesFinding(isOneDriver ? 'double-allocation/renamed' : 'double-allocation/two-names', groups);
  });
}

function overlapping({ counters, deviceIds, usesDra }: NodeView): Finding[] {
  const held = (usesDra ? deviceIds() : [])
    .filter(({ slice }) => slice?.consumes.length)
    .flatMap((device) => {
      const [holder] = holdersOfId(device);
      return device.slice && holder ? { ...device.slice, holder } : [];
    });
  const overdrawn = overcommitted(counters, held)
    .map((devices) => groupsOf(devices, ({ holder }) => holder.container.pod).map(([{ holder }]) => holder))
    .filter((holders): holders is Group<DeviceHolder> => holders.length > 1);
  return overdrawn.map((holders) => namesFinding('double-allocation/overlap', [holders]));
}

export const heldUnderTwoNames: Check = {
  run(view: NodeView): Finding[] {
    const findings = [...underTwoNames(view), ...overlapping(view)];
    const keyOfFinding = (each: Finding): string =>
      keyOf(...sortedText([each, ...each.otherHolders].map(holderLabel)), each.hint);
    return [...indexBy(findings, keyOfFinding).values()];
  },
};

// HAMi gives a pod whichever GPU its scheduler chose, whatever the kubelet's ID says. So each GPU gets an entry of
// its own, with the holders that the runtime or the plugin's answer in the checkpoint names.

import { type Allocation, deviceKey, usesByDevice } from '../../model/allocation.ts';
import { areEqual, groupsOf, indexBy, keyOf, sortedText } from '../../model/collections.ts';
import { newGap } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import type { InventoryDevice } from '../../model/schema/device-list.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { isToken, parentOf } from '../../model/vendors.ts';
import { allocateResponsesOf } from '../../view/given/id-by-ref.ts';
import { asAllocations } from '../../view/given/witness.ts';
import type { NodeView } from '../../view/index.ts';
import { seenDevices } from '../../view/standing.ts';
import { holdersOf, showsEveryHolder } from './holders.ts';

function placeOf({ pod, container, resource }: Allocation): string {
  return keyOf(pod.uid, container, resource);
}

function parentsOf(ids: string[]): string[] {
  return sortedText(ids.flatMap((id) => parentOf(id) ?? []));
}

/** The devices that the holders of tokens really have, and the resources of which that is not all known. */
function realUse(
  view: NodeView,
  resources: Set<string>,
): { used: Allocation[]; untold: string[]; misleading: string[] } {
  const seen = asAllocations(seenDevices(view).filter(({ isNamed, resource }) => isNamed && resources.has(resource)));
  const seenAt = indexBy(seen, placeOf);
  // List has no UIDs, but no two containers have the same tokens.
  const granted = indexBy(allocateResponsesOf(view.snapshot), ({ resource, ids }) => keyOf(resource, ids.join()));
  const uses = view.allocations
    .filter(({ resource }) => resources.has(resource))
    .map((allocation) => {
      const names = granted.get(keyOf(allocation.resource, sortedText(allocation.ids).join()))?.deviceNames ?? [];
      const ids = names.filter((name) => name.startsWith('GPU-'));
      const byCheckpoint: Allocation[] = ids.length > 0 ? [{ ...allocation, ids, witness: 'checkpoints' }] : [];
      const byRuntime = seenAt.get(placeOf(allocation));
      return { allocation, real: (byRuntime ?? byCheckpoint[0])?.ids, more: byRuntime ? [] : byCheckpoint };
    });
  const resourcesWhere = (test: (use: (typeof uses)[number]) => boolean): string[] =>
    sortedText(uses.filter(test).map(({ allocation }) => allocation.resource));
  return {
    used: [...seen, ...uses.flatMap(({ more }) => more)],
    untold: resourcesWhere(({ real }) => !real),
    misleading: resourcesWhere(
      ({ real, allocation }) => real !== undefined && !areEqual(real, parentsOf(allocation.ids)),
    ),
  };
}

function gapsOn(untold: string[], misleading: string[]): Gap[] {
  const tokens = (resources: string[]): string => `The kubelet's IDs of ${someOf(resources)} are only tokens`;
  if (untold.length > 0) {
    const message = `${tokens(untold)}: without the container runtime or the device checkpoint, podres cannot tell which GPU is in use.`;
    return [newGap('cannot-tell', message)];
  }
  const message = `${tokens(misleading)}, and name other GPUs than their holders have. Go by the entries of the whole GPUs.`;
  return misleading.length > 0 ? [newGap('cannot-tell', message)] : [];
}

export function devicesBehindTokens(
  view: NodeView,
  all: InventoryDevice[],
): { devices: InventoryDevice[]; gaps: Gap[] } {
  const tokens = all.filter(({ id }) => isToken(id));
  if (tokens.length === 0) return { devices: [], gaps: [] };
  const { used, untold, misleading } = realUse(view, new Set(tokens.map(({ resource }) => resource)));
  const uses = usesByDevice(used);
  const knowsFree = showsEveryHolder(view.snapshot, 'devices');
  const devices = groupsOf(tokens, ({ resource, id }) => keyOf(resource, parentOf(id))).map(
    (group): InventoryDevice => {
      const [first] = group;
      const id = parentOf(first.id) ?? first.id;
      const holders = holdersOf(uses.get(deviceKey({ resource: first.resource, id })) ?? []);
      const isDoubted = !knowsFree || untold.includes(first.resource) || group.some(({ state }) => state === 'unknown');
      const state = holders.length > 0 ? 'held' : isDoubted ? 'unknown' : 'free';
      return {
        ...first,
        id,
        state: group.every((each) => each.state === 'unavailable') ? 'unavailable' : state,
        holders,
      };
    },
  );
  return { devices, gaps: gapsOn(untold, misleading) };
}

// HAMi gives a pod whichever GPU its scheduler chose, whatever the kubelet's ID says. So each GPU gets an entry of
// its own, with the holders that the runtime or the plugin's answer in the checkpoint names.
import { deviceKey } from '../../model/allocation.ts';
import { areEqual, groupBy, groupsOf, keyOf, sortedText } from '../../model/collections.ts';
import { cannotTell } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import type { InventoryDevice } from '../../model/schema/device-list.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { isToken, parentOf } from '../../model/vendors.ts';
import { showsEveryHolder } from '../../view/node-facts.ts';
import type { NodeView } from '../../view/node-view.ts';
import type { DeviceName } from '../../view/rows.ts';
import { asWitnessed, type Witnessed, witnessedHolders } from './holders.ts';

function parentsOf(ids: string[]): string[] {
  return sortedText(ids.flatMap((id) => parentOf(id) ?? []));
}

type RealUse = Witnessed & DeviceName;

/** The devices that the holders of tokens really have, and the resources of which that is not all known. */
function realUse(view: NodeView, resources: Set<string>): { used: RealUse[]; untold: string[]; misleading: string[] } {
  const seen = view.given.filter(({ isNamed, resource }) => isNamed && resources.has(resource));

  const uses = view.containers.flatMap((container) =>
    (container.pod.isFinished ? [] : container.listed)
      .filter(({ resource }) => resources.has(resource))
      .map((allocation) => {
        const { resource } = allocation;
        const names = container.responses.find((each) => each.resource === resource)?.deviceNames ?? [];
        const byRuntime = container.given.flatMap((use) => (use.isNamed && use.resource === resource ? use.id : []));
        const byCheckpoint = byRuntime.length > 0 ? [] : names.filter((name) => name.startsWith('GPU-'));
        const more = byCheckpoint.map((id): RealUse => ({ container, resource, id, witness: 'checkpoints' }));
        return { allocation, real: [...byRuntime, ...byCheckpoint], more };
      }),
  );
  const resourcesWhere = (test: (use: (typeof uses)[number]) => boolean): string[] =>
    sortedText(uses.filter(test).map(({ allocation }) => allocation.resource));
  return {
    used: [...seen.map((use) => ({ ...use, ...asWitnessed(use) })), ...uses.flatMap(({ more }) => more)],
    untold: resourcesWhere(({ real }) => real.length === 0),
    misleading: resourcesWhere(({ real, allocation }) => real.length > 0 && !areEqual(real, parentsOf(allocation.ids))),
  };
}

function gapsOn(untold: string[], misleading: string[]): Gap[] {
  const tokens = (resources: string[]): string => `The kubelet's IDs of ${someOf(resources)} are only tokens`;
  if (untold.length > 0) {
    const message = `${tokens(untold)}: without the container runtime or the device checkpoint, podres cannot tell which GPU is in use.`;
    return [cannotTell('ids-are-tokens', message)];
  }
  const message = `${tokens(misleading)}, and name other GPUs than their holders have. Go by the entries of the whole GPUs.`;
  return misleading.length > 0 ? [cannotTell('ids-are-tokens', message)] : [];
}

export function devicesBehindTokens(
  view: NodeView,
  all: InventoryDevice[],
): { devices: InventoryDevice[]; gaps: Gap[] } {
  const tokens = all.filter(({ id }) => isToken(id));
  if (tokens.length === 0) return { devices: [], gaps: [] };
  const { used, untold, misleading } = realUse(view, new Set(tokens.map(({ resource }) => resource)));
  const uses = groupBy(used, deviceKey);
  const knowsFree = showsEveryHolder(view, 'devices');
  const devices = groupsOf(tokens, ({ resource, id }) => keyOf(resource, parentOf(id))).map(
    (group): InventoryDevice => {
      const [first] = group;
      const id = parentOf(first.id) ?? first.id;
      const holders = witnessedHolders(uses.get(deviceKey({ resource: first.resource, id })) ?? []);
      const isDoubted = !knowsFree || untold.includes(first.resource) || group.some(({ state }) => state === 'unknown');
      const state = holders.length > 0 ? 'held' : isDoubted ? 'unknown' : 'free';
      return {
        ...first,
        id,
        names: sortedText([id, ...(view.devices().find(({ names }) => names.includes(id))?.names ?? [])]),
        state: group.every((each) => each.state === 'unavailable') ? 'unavailable' : state,
        holders,
      };
    },
  );
  return { devices, gaps: gapsOn(untold, misleading) };
}

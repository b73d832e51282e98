// What each running container was given, in the kubelet's words.

import { compareText, groupsOf, indexBy, keyOf } from '../../model/collections.ts';
import { selectorOf } from '../../model/filter.ts';
import type { Runtime, RuntimeContainer } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { isGpuUuid, isPciAddress } from '../../model/vendors.ts';
import { claimedDeviceFinder, driverTest } from './claimed.ts';
import { type Offers, offersOf } from './offers.ts';
import { type Running, runningIn } from './running.ts';
import { cluesOf, type GivenDevice, isIdentified, translator } from './translate.ts';
import { visibilityOf } from './visibility.ts';

export { type GivenDevice, isIdentified };

export interface RuntimeView {
  runtime: Runtime;
  devices: GivenDevice[];
  /** The containers that pick GPUs by a number that no plugin gave them. */
  indexUsers: Set<RuntimeContainer>;
  offers: Offers;
  /**
   * Whether the runtime would show by its ID a device of that resource or DRA driver in a running container. Also true
   * where there is nothing to show, as for shares and for IDs that only count.
   */
  recognises(resource: string): boolean;
  /** Whether the container lacks every device of that plugin's resource that `devices` does not have for it. */
  showsAll(container: RuntimeContainer, resource: string): boolean;
}

function claimedDevices(running: Running[], snapshot: Snapshot): GivenDevice[] {
  const find = claimedDeviceFinder(snapshot);
  return running.flatMap(({ container, given }) =>
    find(given.deviceNames).map(
      (device): GivenDevice => ({
        ...device,
        container,
        kind: 'claims',
        isNamed: true,
        isExclusive: true,
        resources: [device.resource],
      }),
    ),
  );
}

/** Without the node's offer, a name that is unique on a machine still shows that two pods have one device. */
function unofferedDevices(running: Running[], offers: Offers): GivenDevice[] {
  const uses = running.flatMap(({ container, given, hasClaims }) =>
    given.deviceNames
      .filter((id) => !hasClaims && (isGpuUuid(id) || isPciAddress(id)) && offers.named(id).length === 0)
      .map((id): GivenDevice => {
        const resource = isGpuUuid(id) ? 'nvidia.com/gpu' : 'PCI';
        return { container, kind: 'devices', resource, id, isNamed: true, isExclusive: null, resources: [resource] };
      }),
  );
  return groupsOf(uses, ({ id }) => id)
    .filter((group) => group.some(({ container }) => container.uid !== group[0].container.uid))
    .flat();
}

/** Of the running containers. A privileged one holds only what was named for it. */
export function runtimeViewOf(runtime: Runtime, snapshot: Snapshot): RuntimeView {
  const offers = offersOf(snapshot);
  const running = runningIn(runtime, snapshot);
  const translate = translator(runtime, cluesOf(snapshot, offers, running), running);
  const translated = running.map((each) => ({ ...each, ...translate(each) }));
  const claimed = claimedDevices(running, snapshot);
  const all = [
    ...translated.flatMap(({ container, devices }) => devices.map((device) => ({ ...device, container }))),
    ...(offers.isComplete ? [] : unofferedDevices(running, offers)),
    ...claimed,
  ];
  // What a filter took out of the kubelet's record is not forgotten.
  const selectors = snapshot.filters.map(selectorOf);
  const shown = all.filter(({ resources }) => selectors.every(({ resource }) => resources.every(resource)));
  const distinct = indexBy(shown, ({ container, resource, id }) => keyOf(container.id, resource, id));
  const { recognises, showsAll } = visibilityOf(translated, translate, { runtime, offers });
  const recognisesDriver = driverTest(runtime, snapshot, claimed);
  return {
    runtime,
    offers,
    devices: [...distinct.values()].sort((a, b) => compareText(a.id, b.id)),
    indexUsers: new Set(translated.flatMap(({ container, picksByNumber }) => (picksByNumber ? container : []))),
    recognises: (resource: string) => recognises(resource) && recognisesDriver(resource),
    showsAll: (container: RuntimeContainer, resource: string) =>
      selectors.every((selects) => selects.resource(resource)) && showsAll(container, resource),
  };
}

// The devices of each running container, under the kubelet's resource names and IDs.
import { type ClaimEntry, claimDeviceIds, claimEntries, claimsOf, resourcesIn } from '../../model/allocation.ts';
import { compareText, groupBy, groupsOf, indexBy, keyOf, unique, without } from '../../model/collections.ts';
import { selectorOf } from '../../model/filter.ts';
import { recordedPods } from '../../model/pod.ts';
import type { AllocateResponse, Runtime, RuntimeContainer } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { isGpuUuid, isPciAddress } from '../../model/vendors.ts';
import type { ContainerRow, DeviceName, GivenDevice } from '../rows.ts';
import { type Offers, offersOf } from './offers.ts';
import { vendorOf } from './refs.ts';
import {
  cluesOf,
  isIdentified,
  type Running,
  runningIn,
  seesAllOf,
  type Translation,
  translator,
} from './translate.ts';

export interface RuntimeView {
  runtime: Runtime;
  devices: GivenDevice[];
  /** The containers that pick GPUs by a number that no plugin gave them. */
  indexUsers: Set<RuntimeContainer>;
  offers: Offers;
  /** As in `RuntimeVisibility`. */
  recognises(resource: string): boolean;
  /** Whether `devices` is sure to have all that the container has of this resource. */
  showsAll(container: RuntimeContainer, resource: string): boolean;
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

/** A privileged container can open every device, but counts as holding only those that were named for it. */
export function runtimeViewOf(runtime: Runtime, snapshot: Snapshot, containers: ContainerRow[]): RuntimeView {
  const offers = offersOf(snapshot);
  const running = runningIn(containers);
  const translate = translator(runtime, cluesOf(snapshot, offers, running), running);
  const translated = running.map((each) => ({ ...each, ...translate(each) }));
  const entries = claimEntries(claimsOf(recordedPods(snapshot)));
  const claimed = claimedDevices(running, entries);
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
  const unrecognised = new Set([
    ...offers.resources.filter((resource) => !recognises(resource)),
    ...unseenDrivers(runtime, entries, claimed),
  ]);
  return {
    runtime,
    offers,
    devices: [...distinct.values()].sort((a, b) => compareText(a.id, b.id)),
    indexUsers: new Set(translated.flatMap(({ container, picksByNumber }) => (picksByNumber ? container : []))),
    recognises: (resource: string) => !unrecognised.has(resource),
    showsAll: (container: RuntimeContainer, resource: string) =>
      selectors.every((selects) => selects.resource(resource)) && showsAll(container, resource),
  };
}

/** Maps CDI names, which is how the runtime knows DRA devices, to the devices in List and the DRA checkpoint. */
function claimedDevices(running: Running[], entries: ClaimEntry[]): GivenDevice[] {
  const byCdi = groupBy(
    entries.flatMap((entry) => entry.device.cdi.map((name) => ({ name, entry }))),
    ({ name }) => name,
  );
  // A driver can add one name to all its devices. Such a name, seen in several claims, stands for none of them.
  const standsForDevice = (uses: { entry: ClaimEntry }[]): boolean =>
    unique(uses.map(({ entry: { claim } }) => keyOf(claim.namespace, claim.name))).length === 1 ||
    unique(uses.map(({ entry }) => claimDeviceIds(entry.device).join())).length === 1;
  // Each pod that shares a device has an entry for it.
  const distinct = (uses: { entry: ClaimEntry }[]): ClaimEntry[] =>
    groupsOf(uses, ({ entry: { resource, device } }) =>
      keyOf(resource, claimDeviceIds(device).join(), device.cdi.join()),
    ).map(([{ entry }]) => entry);
  const telling = new Map(
    [...byCdi].filter(([, uses]) => standsForDevice(uses)).map(([name, uses]) => [name, distinct(uses)]),
  );
  return running.flatMap(({ container, given: { deviceNames } }) => {
    const given = new Set(deviceNames);
    const use = { container, kind: 'claims', isNamed: true, isExclusive: true } as const;
    return unique(deviceNames.flatMap((name) => telling.get(name) ?? []))
      .filter(({ device }) => device.cdi.every((name) => given.has(name)))
      .flatMap(({ resource, device }) =>
        claimDeviceIds(device).map((id) => ({ ...use, resource, id, resources: [resource] })),
      );
  });
}

/** The drivers whose CDI names this runtime drops, as CRI-O does. A driver without any gives nothing to look for. */
function unseenDrivers(runtime: Runtime, entries: ClaimEntry[], found: DeviceName[]): string[] {
  const mayBeDropped = runtime.name === 'cri-o' ? entries.filter(({ device }) => device.cdi.length > 0) : [];
  return without(resourcesIn(mayBeDropped), resourcesIn(found));
}

type Translated = Running & Translation;

function visibilityOf(
  all: Translated[],
  translate: (running: Running) => Translation,
  { runtime, offers }: Pick<RuntimeView, 'runtime' | 'offers'>,
): Pick<RuntimeView, 'recognises' | 'showsAll'> {
  const byContainer = indexBy(all, ({ container }) => container.id);
  const identified = new Set(
    all.flatMap(({ devices }) => devices.filter(isIdentified).map(({ resource }) => resource)),
  );

  /** Whether the runtime would show every ID of the plugin's Allocate response, if the container had them. */
  function wouldShow(running: Running, response: AllocateResponse): boolean {
    // CRI-O drops CDI names, and the saved response does not say which of its names are CDI names.
    const deviceNames = runtime.name === 'containerd' || identified.has(response.resource) ? response.deviceNames : [];
    const { deviceNodes } = response;
    const { devices } = translate({ ...running, given: { ...running.given, deviceNames, deviceNodes } });
    const shown = new Set(devices.filter(isIdentified).map(({ id }) => id));
    return response.ids.every((id) => shown.has(id));
  }

  function showsAll(container: RuntimeContainer, resource: string): boolean {
    const running = byContainer.get(container.id);
    if (!running) return false;
    const { given, responses, devices, spelled, hasStrayRef, picksByNumber } = running;
    if (given.isPrivileged || picksByNumber || seesAllOf(resource, given, offers)) return false;
    if (!offers.hasOnlyExclusive(resource)) return false;
    if (!devices.every((device) => !device.resources.includes(resource) || isIdentified(device))) return false;
    if (hasStrayRef && !spelled.includes(resource)) return false;
    const response = responses.find((each) => each.resource === resource);
    return response ? wouldShow(running, response) : identified.has(resource);
  }

  function recognises(resource: string): boolean {
    if (!offers.hasOnlyExclusive(resource)) return true;
    const holders = all.filter(({ resources }) => resources.includes(resource));
    const isUnnamed = (device: Translation['devices'][number]): boolean =>
      device.resource === resource && !device.isNamed;
    if (holders.some(({ devices }) => devices.some(isUnnamed))) return false;
    if (identified.has(resource)) return true;
    if (holders.length > 0)
      return holders.some((each) =>
        each.responses.some((response) => response.resource === resource && wouldShow(each, response)),
      );
    // If no container holds the resource, only a container with an unexplained device could have one of it.
    return (
      vendorOf(resource, offers) !== undefined ||
      !all.some(({ hasStrayRef, hasClaims, devices }) => hasStrayRef && !hasClaims && devices.length === 0)
    );
  }

  return { recognises, showsAll };
}

// Where the runtime's silence about a plugin's device means something.
import { indexBy, without } from '../../model/collections.ts';
import type { AllocateResponse, RuntimeContainer } from '../../model/schema/runtime.ts';
import type { RuntimeView } from './devices.ts';
import { vendorOf } from './id-by-ref.ts';
import { type Running, seesAllOf } from './running.ts';
import { isIdentified, type Translation } from './translate.ts';

type Translated = Running & Translation;

export function visibilityOf(
  all: Translated[],
  translate: (running: Running) => Translation,
  { runtime, offers }: Pick<RuntimeView, 'runtime' | 'offers'>,
): Pick<RuntimeView, 'recognises' | 'showsAll'> {
  const identified = new Set(
    all.flatMap(({ devices }) => devices.filter(isIdentified).map(({ resource }) => resource)),
  );

  /** Whether the container would show all the IDs of its answer, had it been given what that says. */
  function wouldShow(running: Running, grant: AllocateResponse): boolean {
    // CRI-O drops CDI names, and an answer does not say which of its names are such.
    const deviceNames = runtime.name === 'containerd' || identified.has(grant.resource) ? grant.deviceNames : [];
    const { deviceNodes } = grant;
    const { devices } = translate({ ...running, given: { ...running.given, deviceNames, deviceNodes } });
    return (
      without(
        grant.ids,
        devices.filter(isIdentified).map(({ id }) => id),
      ).length === 0
    );
  }

  function showsAll(running: Translated, resource: string): boolean {
    const { given, grants, devices, spelled, hasStrayRef, picksByNumber } = running;
    if (given.isPrivileged || picksByNumber || seesAllOf(resource, given, offers)) return false;
    if (!offers.hasOnlyExclusive(resource)) return false;
    if (!devices.every((device) => !device.resources.includes(resource) || isIdentified(device))) return false;
    if (hasStrayRef && !spelled.includes(resource)) return false;
    const grant = grants.find((each) => each.resource === resource);
    return grant ? wouldShow(running, grant) : identified.has(resource);
  }

  function recognises(resource: string): boolean {
    if (!offers.hasOnlyExclusive(resource)) return true;
    const holders = all.filter(({ resources }) => resources.includes(resource));
    const isUnnamed = (device: Translation['devices'][number]): boolean =>
      device.resource === resource && !device.isNamed;
    if (holders.some(({ devices }) => devices.some(isUnnamed))) return false;
    if (identified.has(resource)) return true;
    if (holders.length > 0)
      return holders.some((each) => each.grants.some((grant) => grant.resource === resource && wouldShow(each, grant)));
    // With no holder to learn from, only a container with a ref that nothing explains could have such a device.
    return (
      vendorOf(resource, offers) !== undefined ||
      !all.some(({ hasStrayRef, hasClaims, devices }) => hasStrayRef && !hasClaims && devices.length === 0)
    );
  }

  const byContainer = indexBy(all, ({ container }) => container.id);
  const unrecognised = new Set(offers.resources.filter((resource) => !recognises(resource)));
  return {
    recognises: (resource: string) => !unrecognised.has(resource),
    showsAll(container: RuntimeContainer, resource: string): boolean {
      const running = byContainer.get(container.id);
      return running !== undefined && showsAll(running, resource);
    },
  };
}

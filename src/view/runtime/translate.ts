// Translates the refs of one container into the devices of plugins.

import { resourcesIn } from '../../model/allocation.ts';
import { allocateResponsesOf } from '../../model/checkpoint.ts';
import { type Group, groupBy, groupsOf } from '../../model/collections.ts';
import { asksForClaims } from '../../model/dra.ts';
import type { AllocateResponse, DeviceRefs, Given, Runtime, RuntimeContainer } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { isGpuUuid, isNumber, parentOf, VENDORS } from '../../model/vendors.ts';
import type { ContainerRow, DeviceName, GivenDevice } from '../rows.ts';
import type { Offers } from './offers.ts';
import { aliasesByNode, type Clues, isNode, type Meaning, meaningsIn, patternOf, refsOf, vendorOf } from './refs.ts';

/** Whether the device is exactly one of the kubelet's IDs. */
export function isIdentified({ isNamed, isExclusive }: Pick<GivenDevice, 'isNamed' | 'isExclusive'>): boolean {
  return isNamed && isExclusive === true;
}

/** The devices that were found in a container, or in an Allocate response. */
export interface Translation {
  devices: Omit<GivenDevice, 'container'>[];
  /** The resources whose IDs appear literally, as a GPU's UUID does in NVIDIA_VISIBLE_DEVICES. */
  spelled: string[];
  /** Whether it has a ref that could be any resource's. */
  hasStrayRef: boolean;
  picksByNumber: boolean;
}

type Found = Translation['devices'][number];

interface Reading {
  ref: string;
  /** More than one only where the ref has no ID. */
  meanings: Group<Meaning>;
}

function named({ resource, id }: DeviceName, offers: Offers): Found {
  const isExclusive = offers.isExclusive({ resource, id });
  const name = isExclusive ? id : (parentOf(id) ?? id);
  return { kind: 'devices', resource, id: name, isNamed: true, isExclusive, resources: [resource] };
}

function deviceOf({ ref, meanings }: Reading, { offers, holdersOf }: Clues): Found {
  const [{ resource, id, isDistinct }] = meanings;
  const resources = meanings.map((meaning) => meaning.resource);
  const known = id === null ? undefined : offers.named(id).find((device) => device.resource === resource);
  const isExclusive = resources.every(offers.hasOnlyExclusive) || (resources.some(offers.hasOnlyExclusive) && null);
  const device: Found = known
    ? named(known, offers)
    : { kind: 'devices', resource, id: ref, isNamed: false, isExclusive, resources };
  // One response alone does not show whether the plugin gives this ref to all its holders.
  return device.isExclusive && !isDistinct && holdersOf(ref).length > 1 ? { ...device, isExclusive: null } : device;
}

/** Keeps those that pass the test, unless none does. */
function preferring<T>(items: T[], test: (item: T) => boolean): T[] {
  return items.some(test) ? items.filter(test) : items;
}

function likeliest(all: Meaning[], { resources, requested }: Running): Meaning[] {
  const recorded = preferring(all, ({ resource }) => resources.includes(resource));
  const own = preferring(recorded, ({ resource }) => requested.includes(resource));
  const known = preferring(own, ({ basis }) => basis !== 'like').filter(({ basis }) => basis !== 'common');
  const withId = known.find(({ id }) => id !== null);
  return withId ? [withId] : known;
}

/** A device can have several refs, such as a card, a render node and a CDI name. Those of one pattern stand for it. */
function ofBestPattern(readings: Reading[]): Reading[] {
  const tests = [
    ({ meanings }: Reading): boolean => meanings[0].isDistinct,
    ({ meanings }: Reading): boolean => meanings[0].id !== null,
    ({ ref }: Reading): boolean => VENDORS.some(({ node }) => node?.test(ref)),
  ];
  const patterns = groupsOf(readings, ({ ref }) => patternOf(ref));
  return tests.reduce((best, test) => preferring(best, (group) => group.every(test)), patterns)[0] ?? [];
}

export function cluesOf(snapshot: Snapshot, offers: Offers, running: Running[]): Clues {
  const holders = groupBy(
    running.map(({ given }) => refsOf(given)).flatMap((refs) => refs.map((ref) => ({ ref, refs }))),
    ({ ref }) => ref,
  );
  return {
    offers,
    responses: allocateResponsesOf(snapshot),
    aliasesOf: aliasesByNode(snapshot),
    holdersOf: (ref: string) => holders.get(ref)?.map(({ refs }) => refs) ?? [],
  };
}

export function translator(runtime: Runtime, clues: Clues, all: Running[]): (running: Running) => Translation {
  const { offers, responses } = clues;
  const readers = offers.resources.map((resource) => meaningsIn(resource, clues));
  const withId = (name: string): DeviceName[] =>
    isNumber(name) ? [] : offers.named(name).filter(({ resource }) => offers.resources.includes(resource));
  // A plugin that passes its IDs literally does so for every holder, so a bare device node did not come from it.
  const spellers = new Set(
    all.flatMap(({ given }) => given.deviceNames.flatMap(withId).map(({ resource }) => resource)),
  );
  // CRI-O reports only the path of a device node inside the container.
  const renamers = new Set(
    responses.flatMap(({ resource, renamesNodes }) => (renamesNodes && runtime.name === 'cri-o' ? resource : [])),
  );
  const usesNumbers = ({ deviceNames }: DeviceRefs): boolean => deviceNames.some(isNumber);
  const isAnyNumbered = responses.some(usesNumbers);
  const nvidia = offers.resources.filter((resource) => vendorOf(resource, offers)?.name);

  function meaningsOf(ref: string, running: Running, spelled: string[]): Meaning[] {
    const responders = running.responses
      .filter((response) => refsOf(response).includes(ref))
      .map(({ resource }) => resource);
    const isPossible = (meaning: Meaning): boolean => {
      const { resource, basis } = meaning;
      if (isNode(ref) && renamers.has(resource)) return false;
      if (responders.length > 0) return responders.includes(resource);
      if (basis === 'like' && spellers.has(resource) && ![...running.resources, ...spelled].includes(resource))
        return false;
      return !mayComeFromElsewhere(ref, meaning, running, { runtime, offers });
    };
    return likeliest(readers.flatMap((read) => read(ref) ?? []).filter(isPossible), running);
  }

  /** Whether the pod chose GPU numbers itself. Without the checkpoint, they may be from its plugin. */
  function hasOwnNumbers(running: Running): boolean {
    const own = running.responses.filter(({ resource }) => nvidia.includes(resource));
    const isUnexplained = running.resources.some(
      (each) => !running.responses.some(({ resource }) => resource === each),
    );
    if (!usesNumbers(running.given) || running.responses.some(usesNumbers)) return false;
    return own.length > 0 || !(isAnyNumbered || isUnexplained || running.hasClaims);
  }

  return (running: Running): Translation => {
    const { given, resources } = running;
    const direct = given.deviceNames.flatMap((name) =>
      preferring(withId(name), ({ resource }) => resources.includes(resource)).slice(0, 1),
    );
    const spelled = direct.map(({ resource }) => resource);
    const picks = hasOwnNumbers(running);
    const refs = refsOf(given).filter((ref) => withId(ref).length === 0 && !(picks && isNumber(ref)));
    const read = refs.map((ref) => ({ ref, meanings: meaningsOf(ref, running, spelled) }));
    const readings = read.filter(
      (each): each is Reading =>
        each.meanings.length > 0 && !each.meanings.some(({ resource }) => spelled.includes(resource)),
    );
    const best = groupsOf(readings, ({ meanings }) => meanings[0].resource).flatMap(ofBestPattern);
    const devices = [...direct.map((device) => named(device, offers)), ...best.map((each) => deviceOf(each, clues))];
    const responded = new Set(running.responses.flatMap(refsOf));
    return {
      devices,
      spelled,
      hasStrayRef: read.some(({ ref, meanings }) => meanings.length === 0 && !responded.has(ref)),
      picksByNumber: picks && !given.isPrivileged && !devices.some(({ resource }) => nvidia.includes(resource)),
    };
  };
}

export interface Running {
  container: RuntimeContainer;
  given: Given;
  /** What the kubelet records for it, of plugins. */
  recorded: DeviceName[];
  resources: string[];
  /** What it asks for, by the pod list. */
  requested: string[];
  responses: AllocateResponse[];
  hasClaims: boolean;
}

export function runningIn(containers: ContainerRow[]): Running[] {
  return containers.flatMap(({ pod, listEntry, status, attempts, responses }) =>
    attempts.flatMap((container) => {
      const { given } = container;
      if (!given) return [];
      const recorded = [
        ...(listEntry?.devices ?? []),
        ...responses.flatMap(({ resource, ids }) => ids.map((id) => ({ resource, id }))),
      ];
      const hasClaims =
        Boolean(listEntry?.claims.length) || (status ? asksForClaims(status) : pod.entries.claims !== undefined);
      const requested = resourcesIn(status?.requests ?? []);
      return { container, given, recorded, resources: resourcesIn(recorded), requested, responses, hasClaims };
    }),
  );
}

/** Whether NVIDIA's toolkit can give the container every device of that resource, whatever it holds. */
export function seesAllOf(resource: string, given: Given, offers: Offers): boolean {
  return given.seesAll && offers.idsOf(resource).some(isGpuUuid);
}

/** CRI-O reports only the OCI spec, where a plugin's device nodes look the same as those that CDI has added. */
function mayBeByCdi(node: string, resource: string, { given, resources, hasClaims }: Running, offers: Offers): boolean {
  return (
    hasClaims ||
    resources.some((other) => other !== resource) ||
    seesAllOf(resource, given, offers) ||
    VENDORS.some((vendor) => vendor.extraNode?.test(node) && given.deviceNodes.some((each) => vendor.node?.test(each)))
  );
}

/**
 * For a ref that is in none of the container's own Allocate responses. Monitoring resources, generic plugins and DRA
 * drivers can also hand out a vendor's device nodes.
 */
function mayComeFromElsewhere(
  ref: string,
  { resource, id }: Pick<Meaning, 'resource' | 'id'>,
  running: Running,
  { runtime, offers }: { runtime: Runtime; offers: Offers },
): boolean {
  const { recorded, resources, responses, hasClaims } = running;
  if (recorded.some((device) => device.resource === resource && (parentOf(device.id) ?? device.id) === id))
    return false;
  if (isNode(ref) && runtime.name !== 'containerd') return mayBeByCdi(ref, resource, running, offers);
  if (hasClaims && !isNode(ref)) return true;
  return (
    !resources.includes(resource) &&
    resources.some((other) => !responses.some((response) => response.resource === other))
  );
}

// A ref is how a device shows in a container: a device node, a CDI name or a GPU's number. It is seldom the kubelet's
// ID. /sys and the plugins' Allocate responses in the checkpoint show which ID it stands for.
import { common, type Group, groupBy, groupsOf, sortedText, unique, without } from '../../model/collections.ts';
import type { AllocateResponse, DeviceRefs } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { isNumber, isPciAddress, isToken, parentOf, VENDORS, type Vendor } from '../../model/vendors.ts';
import type { Offers } from './offers.ts';

export function refsOf({ deviceNodes, deviceNames }: DeviceRefs): string[] {
  return [...deviceNodes, ...deviceNames];
}

export function isNode(ref: string): boolean {
  return ref.startsWith('/');
}

function isCdiName(ref: string): boolean {
  return ref.includes('=');
}

/** A ref without its number, such as `/dev/neuron#`, or a CDI name's `vendor/class`. */
export function patternOf(ref: string): string {
  if (isNode(ref) || isNumber(ref)) return ref.replace(/\d+/g, '#');
  return isCdiName(ref) ? ref.slice(0, ref.indexOf('=')) : '';
}

function lastPart(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1);
}

export interface Meaning {
  resource: string;
  /** The kubelet's ID, or the device that its IDs are shares of. Null where nothing says which. */
  id: string | null;
  /** `common`: it comes with several IDs, as /dev/kfd does. `like`: it only resembles the refs of this resource. */
  basis: 'known' | 'common' | 'like';
  /** False where nothing shows that another ID would come with another ref. */
  isDistinct: boolean;
}

export interface Clues {
  offers: Offers;
  /** The plugins' Allocate responses. */
  responses: AllocateResponse[];
  /** The PCI address of the one device that has this node, and then its other names. */
  aliasesOf(node: string): string[];
  /** The refs of each running container that has this ref. */
  holdersOf(ref: string): string[][];
}

export function aliasesByNode(snapshot: Snapshot): Clues['aliasesOf'] {
  const all = snapshot.evidence.hardware?.deviceAliases ?? [];
  const byNode = groupBy(
    all.flatMap(({ pciAddress, names }) => names.map((node) => ({ node, names: [pciAddress, ...names] }))),
    ({ node }) => node,
  );
  return (node: string): string[] => {
    const [only, another] = byNode.get(node) ?? [];
    return only && !another ? only.names : [];
  };
}

/** The refs of one pattern in one Allocate response. */
interface ResponseRefs {
  ids: string[];
  refs: Group<string>;
}

function rowsOf(resource: string, { responses, offers }: Clues): ResponseRefs[] {
  return responses
    .filter((response) => response.resource === resource && !response.ids.some(isToken))
    .flatMap((response) => {
      const ids = sortedText(response.ids.map((id) => parentOf(id) ?? id));
      const indirect = refsOf(response).filter((ref) => isNumber(ref) || offers.named(ref).length === 0);
      return groupsOf(indirect, patternOf).map((refs) => ({ ids, refs }));
    })
    .sort((a, b) => a.ids.length - b.ids.length);
}

/** Unless a response shows otherwise, a ref is a prefix and the ID: `/dev/vfio/` and `2`, or `/dev/neuron` and `0`. */
function prefixesOf(resource: string, rows: ResponseRefs[]): string[] {
  const seen = rows.flatMap(({ ids: [id = ''], refs }) =>
    refs.flatMap((ref) => (id !== '' && ref.endsWith(id) ? ref.slice(0, -id.length) : [])),
  );
  return unique([`/dev/${lastPart(resource)}`, ...seen]).filter((prefix) =>
    rows.every(({ ids, refs }) => !refs[0].startsWith(prefix) || ids.every((id) => refs.includes(prefix + id))),
  );
}

/** Gives a function that finds the ID in a ref, or in /sys. */
function idReader(
  resource: string,
  rows: ResponseRefs[],
  { offers, aliasesOf }: Clues,
): (ref: string) => string | undefined {
  const prefixes = prefixesOf(resource, rows);
  return (ref: string): string | undefined => {
    const names = isNode(ref) ? [...aliasesOf(ref), ref].map(lastPart).filter((name) => !isNumber(name)) : [];
    const rests = prefixes.flatMap((prefix) => (ref.startsWith(prefix) ? ref.slice(prefix.length) : []));
    return [...names, ...rests].find((name) => offers.named(name).some((device) => device.resource === resource));
  };
}

/** Control nodes, and the node of a device that several IDs share. */
function commonRefs(rows: ResponseRefs[]): string[] {
  const uses = groupBy(
    rows.flatMap((row) => row.refs.map((ref) => ({ ref, ...row }))),
    ({ ref }) => ref,
  );
  return [...uses].flatMap(([ref, all]) => {
    const hasOwnId = all[0].ids.some((id) => all.every(({ ids }) => ids.includes(id)));
    return hasOwnId && all.every(({ ids, refs }) => refs.length >= ids.length) ? [] : ref;
  });
}

/** Pairs the refs of each response with its IDs. The ID is null if a response has several, and nothing says which. */
function idsByAnswers(
  rows: ResponseRefs[],
  idIn: (ref: string) => string | undefined,
  clues: Clues,
): Map<string, string | null> {
  const found = new Map<string, string | null>();
  for (const { ids, refs } of rows) {
    const openRefs = refs.filter((ref) => !found.has(ref) && idIn(ref) === undefined);
    const taken = new Set(refs.map((ref) => idIn(ref) ?? found.get(ref)));
    const openIds = ids.filter((id) => !taken.has(id));
    // Which is which does not matter while every container has all of them or none.
    const staysTogether = (): boolean =>
      openRefs.every((ref) => clues.holdersOf(ref).every((held) => common(openRefs, held).length === openRefs.length));
    const pairsUp = openRefs.length >= openIds.length && (openIds.length === 1 || staysTogether());
    openRefs.forEach((ref, index) => {
      found.set(ref, (pairsUp && openIds[index % openIds.length]) || null);
    });
  }
  return found;
}

function isVendorRef(ref: string, { node, name }: Vendor): boolean {
  return Boolean(isNumber(ref) ? name?.test(ref) : node?.test(ref));
}

export function vendorOf(resource: string, offers: Offers): Vendor | undefined {
  return VENDORS.find(
    (vendor) => vendor.resource?.test(resource) && offers.idsOf(resource).some((id) => vendor.id?.test(id) ?? true),
  );
}

/** Gives a function that interprets a ref as a device of this resource, or returns null. */
export function meaningsIn(resource: string, clues: Clues): (ref: string) => Meaning | null {
  const allRows = rowsOf(resource, clues);
  const idIn = idReader(resource, allRows, clues);
  const shared = new Set(commonRefs(allRows));
  const rows = allRows
    .map(({ ids, refs }) => ({ ids, refs: without(refs, shared) }))
    .filter((row): row is ResponseRefs => row.refs.length > 0);
  const answered = idsByAnswers(rows, idIn, clues);
  const byPattern = groupBy(rows, ({ refs }) => patternOf(refs[0]));
  const idCounts = new Map(
    [...byPattern].map(([pattern, all]) => [pattern, unique(all.flatMap(({ ids }) => ids)).length]),
  );
  const sharedPatterns = new Set([...shared].map(patternOf));
  const vendor = vendorOf(resource, clues.offers);
  const hasAddresses = clues.offers.idsOf(resource).every(isPciAddress);

  return (ref: string): Meaning | null => {
    const id = idIn(ref);
    if (id !== undefined) return { resource, id, basis: 'known', isDistinct: true };
    if (shared.has(ref)) return { resource, id: null, basis: 'common', isDistinct: false };
    const pattern = patternOf(ref);
    const idCount = idCounts.get(pattern) ?? 0;
    const isDistinct = !sharedPatterns.has(pattern) && (idCount > 1 || VENDORS.some((each) => isVendorRef(ref, each)));
    if (answered.has(ref)) return { resource, id: answered.get(ref) ?? null, basis: 'known', isDistinct };
    const isOfAnotherAddress = hasAddresses && clues.aliasesOf(ref).length > 0;
    const isLike = (pattern !== '' && idCount > 0) || (vendor !== undefined && isVendorRef(ref, vendor));
    return isLike && !isOfAnotherAddress ? { resource, id: null, basis: 'like', isDistinct } : null;
  };
}

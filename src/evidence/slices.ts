// The devices that DRA drivers offer: ResourceSlices of v1, v1beta2 and v1beta1, and the DeviceTaintRules on them.
import * as v from 'valibot';
import { isTree } from '../formats/tree.ts';
import { listOf, mapOf, objectReader, textOrNull } from '../formats/validate.ts';
import { claimEntries, claimsOf } from '../model/allocation.ts';
import {
  compareText,
  type Group,
  groupBy,
  groupsOf,
  indexBy,
  keyOf,
  oncePerObject,
  sortedNumbers,
  sortedText,
  unique,
} from '../model/collections.ts';
import { clusterNameOf, isBlocking } from '../model/dra.ts';
import { MAX_CPU_OR_NUMA_ID } from '../model/limits.ts';
import { parseQuantity } from '../model/quantity.ts';
import type { Counter, Slice, SliceDevice, TaintRule } from '../model/schema/dra.ts';
import { text, wholeNumber } from '../model/schema/fields.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import type { EvidenceKind } from './kind.ts';

const UUID = /(^|\/)uuid$/i;
const PARENT_UUID = /(^|\/)parentUUID$/i;
const PCI_ADDRESS = /(^|\/)(pcie?BusID|(parent)?pciAddr(ess)?)$/i;
const TYPE = /(^|\/)type$/;
const NUMA_NODE = /(^|\/)numa(Node)?$/i;

/** Exact to a thousandth, unless the number is too large for that. */
const amount = v.pipe(
  v.union([text, v.number()]),
  v.transform((value) => {
    const thousandths = parseQuantity(String(value), 1000);
    return thousandths && thousandths < Number.MAX_SAFE_INTEGER ? thousandths / 1000 : parseQuantity(String(value));
  }),
  v.number('expected a quantity'),
);

const counters = v.nullish(mapOf(v.object({ value: amount })), {});

const attribute = v.object({ string: textOrNull, int: v.nullish(v.number(), null), ints: listOf(v.number()) });

const taint = v.object({ key: v.nullish(text, ''), value: textOrNull, effect: v.nullish(text, 'None') });

const traits = v.object({
  nodeName: textOrNull,
  attributes: v.nullish(mapOf(attribute), {}),
  allowMultipleAllocations: v.nullish(v.boolean(), false),
  taints: listOf(taint),
  consumesCounters: listOf(v.object({ counterSet: text, counters })),
});

/** v1beta1 has all but the name under `basic`. */
const device = v.object({ name: text, ...traits.entries, basic: v.nullish(traits) });

const sliceObject = v.object({
  metadata: v.object({ name: text }),
  spec: v.object({
    driver: text,
    nodeName: textOrNull,
    pool: v.object({
      name: text,
      generation: v.nullish(wholeNumber, 0),
      resourceSliceCount: v.nullish(wholeNumber, 1),
    }),
    sharedCounters: listOf(v.object({ name: text, counters })),
    devices: listOf(device),
  }),
});

function countersOf(set: string, values: v.InferOutput<typeof counters>): Counter[] {
  return Object.entries(values).map(([name, { value }]) => ({ name: `${set}/${name}`, amount: value }));
}

function deviceOf(name: string, { attributes, ...more }: v.InferOutput<typeof traits>): SliceDevice {
  const named = (pattern: RegExp): v.InferOutput<typeof attribute>[] =>
    Object.entries(attributes).flatMap(([key, value]) => (pattern.test(key) ? value : []));
  const texts = (pattern: RegExp): string[] => sortedText(named(pattern).flatMap(({ string }) => string || []));
  const numaNodes = named(NUMA_NODE).flatMap(({ int, ints }) => int ?? ints);
  return {
    name,
    aliases: sortedText([UUID, PARENT_UUID, PCI_ADDRESS].flatMap(texts)),
    uuid: texts(UUID)[0] ?? null,
    parentUuid: texts(PARENT_UUID)[0] ?? null,
    pciAddress: texts(PCI_ADDRESS)[0] ?? null,
    type: texts(TYPE)[0] ?? null,
    // A driver says -1 where the machine does not report one.
    numaNodes: sortedNumbers(numaNodes.filter((id) => Number.isInteger(id) && id >= 0 && id <= MAX_CPU_OR_NUMA_ID)),
    isShareable: more.allowMultipleAllocations,
    isTainted: more.taints.some(isBlocking),
    taints: more.taints.sort((a, b) => compareText(a.key, b.key) || compareText(a.effect, b.effect)),
    consumes: more.consumesCounters.flatMap((each) => countersOf(each.counterSet, each.counters)),
  };
}

/** Where each device names its own node, the slice becomes one for each node. */
function slicesOf({ metadata: { name }, spec }: v.InferOutput<typeof sliceObject>): Slice[] {
  const { name: pool, generation, resourceSliceCount: sliceCount } = spec.pool;
  const counters = spec.sharedCounters.flatMap((set) => countersOf(set.name, set.counters));
  const placed = spec.devices.map((each) => ({
    node: spec.nodeName || (each.basic ?? each).nodeName || null,
    device: deviceOf(each.name, each.basic ?? each),
  }));
  const groups = placed.length > 0 ? [...groupBy(placed, ({ node }) => node)] : [[spec.nodeName || null, []] as const];
  return groups.map(([node, group]) => {
    const devices = group.map((each) => each.device);
    return { name, node, driver: spec.driver, pool, generation, sliceCount, missingSlices: 0, counters, devices };
  });
}

const byName = (a: Slice, b: Slice): number => compareText(a.name, b.name);

function poolKey({ driver, pool }: { driver: string | null; pool: string | null }): string {
  return keyOf(driver, pool);
}

/** A driver that changes its pool raises the generation, and the older slices linger for a while. */
function merge(values: Slice[][]): Slice[] {
  const latest = [...indexBy(values.flat(), ({ name, node }) => keyOf(name, node)).values()];
  return groupsOf(latest, poolKey)
    .flatMap((pool) => {
      const newest = pool.reduce((most, { generation }) => Math.max(most, generation), 0);
      return pool.filter(({ generation }) => generation === newest);
    })
    .sort(byName);
}

/** A pool can span nodes, so its slices are counted before they are split. */
function onNodes(pool: Group<Slice>): Slice[] {
  const missingSlices = Math.max(0, pool[0].sliceCount - unique(pool.map(({ name }) => name)).length);
  // A pool's counters can be in a slice of their own, which names no node.
  const counters = pool.filter(({ node, devices }) => node === null && devices.length === 0);
  return [...groupBy(pool, ({ node }) => node)].flatMap(([node, own]) =>
    node === null ? [] : [...own, ...counters].map((slice) => ({ ...slice, node, missingSlices })),
  );
}

const indexOf = oncePerObject((slices: Slice[]) => {
  const placed = groupsOf(slices, poolKey).flatMap(onNodes);
  return { byNode: groupBy(placed.sort(byName), ({ node }) => node), byPool: groupBy(placed, poolKey) };
});

/** The host name may differ from the Node's name, so the node is also found by the pools that its pods use. */
function forNode(slices: Slice[], snapshot: Snapshot): Slice[] | null {
  const { byNode, byPool } = indexOf(slices);
  const name = clusterNameOf(snapshot);
  if (name !== null || byNode.size === 0) return byNode.get(name) ?? [];
  const entries = claimEntries(claimsOf(snapshot.pods));
  const [used] = entries.flatMap(({ device }) => byPool.get(poolKey(device))?.[0] ?? []);
  const isOnlyChoice = snapshot.node === null && entries.length === 0 && byNode.size === 1;
  const [only] = isOnlyChoice ? byNode.values() : [];
  return byNode.get(snapshot.node) ?? byNode.get(used?.node ?? null) ?? only ?? null;
}

export const slicesEvidence: EvidenceKind<Slice[]> = {
  scope: 'cluster',
  ...objectReader(
    'ResourceSlice',
    sliceObject,
    slicesOf,
    ({ spec }) => isTree(spec) && 'driver' in spec && 'pool' in spec,
  ),
  merge,
  forNode,
  select: (slices, selects) => slices.filter(({ driver }) => selects.resource(driver)),
};

const names = { driver: textOrNull, pool: textOrNull, device: textOrNull };
const selector = v.object({ ...names, deviceClassName: textOrNull, selectors: listOf(v.unknown()) });
const ruleObject = v.object({ spec: v.object({ deviceSelector: v.nullish(selector), taint }) });

/** A rule without a selector matches nothing. podres cannot evaluate the classes and CEL expressions of the alpha API. */
function rulesOf({ spec }: v.InferOutput<typeof ruleObject>): TaintRule[] {
  if (!spec.deviceSelector) return [];
  const { deviceClassName, selectors, ...named } = spec.deviceSelector;
  return deviceClassName || selectors.length > 0 ? [] : [{ ...named, taint: spec.taint }];
}

const rulesByPool = oncePerObject((rules: TaintRule[]) => groupBy(rules, ({ pool }) => pool));

export const taintsEvidence: EvidenceKind<TaintRule[]> = {
  scope: 'cluster',
  ...objectReader('DeviceTaintRule', ruleObject, rulesOf),
  merge: (values) => [...indexBy(values.flat(), (rule) => JSON.stringify(rule))].sort().map(([, rule]) => rule),
  forNode: (rules, { evidence: { slices = [] } }) =>
    unique([null, ...slices.map(({ pool }) => pool)]).flatMap((pool) => rulesByPool(rules).get(pool) ?? []),
  select: (rules, selects) => rules.filter(({ driver }) => driver === null || selects.resource(driver)),
};

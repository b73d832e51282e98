// ResourceSlice objects, of resource.k8s.io v1, v1beta2 and v1beta1, to the little that podres keeps of them.
import * as v from 'valibot';
import { isTree, objectsOf, type Tree } from '../../formats/tree.ts';
import { mapOf, textOrNull, validated } from '../../formats/validate.ts';
import { compareText, groupBy, sortedNumbers, sortedText } from '../../model/collections.ts';
import { MAX_CPU_OR_NUMA_ID } from '../../model/limits.ts';
import { parseQuantity } from '../../model/quantity.ts';
import type { Counter, Slice, SliceDevice } from '../../model/schema/dra.ts';
import { text, wholeNumber } from '../../model/schema/fields.ts';

const UUID = /(^|\/)uuid$/i;
const PARENT_UUID = /(^|\/)parentUUID$/i;
const PCI_ADDRESS = /(^|\/)(pcie?BusID|pciAddr(ess)?)$/i;
const TYPE = /(^|\/)type$/;
const NUMA_NODE = /(^|\/)numa(Node)?$/i;

/** To the thousandth, where a number has room for that. */
const amount = v.pipe(
  v.union([text, v.number()]),
  v.transform((value) => {
    const thousandths = parseQuantity(String(value), 1000);
    return thousandths && thousandths < Number.MAX_SAFE_INTEGER ? thousandths / 1000 : parseQuantity(String(value));
  }),
  v.number('expected a quantity'),
);

const counters = v.nullish(mapOf(v.object({ value: amount })), {});

const attribute = v.object({
  string: textOrNull,
  int: v.nullish(v.number(), null),
  ints: v.nullish(v.array(v.number()), []),
});

const traits = v.object({
  nodeName: textOrNull,
  attributes: v.nullish(mapOf(attribute), {}),
  allowMultipleAllocations: v.nullish(v.boolean(), false),
  taints: v.nullish(v.array(v.object({ key: v.nullish(text, ''), effect: v.nullish(text, 'None') })), []),
  consumesCounters: v.nullish(v.array(v.object({ counterSet: text, counters })), []),
});

/** v1beta1 has all but the name under `basic`. */
const device = v.object({ name: text, ...traits.entries, basic: v.nullish(traits) });

const sliceObject = v.object({
  metadata: v.object({ name: text }),
  spec: v.object({
    driver: text,
    nodeName: textOrNull,
    pool: v.object({ name: text, generation: v.nullish(wholeNumber, 0) }),
    sharedCounters: v.nullish(v.array(v.object({ name: text, counters })), []),
    devices: v.nullish(v.array(device), []),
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
    // A driver says -1 where the machine does not tell.
    numaNodes: sortedNumbers(numaNodes.filter((id) => Number.isInteger(id) && id >= 0 && id <= MAX_CPU_OR_NUMA_ID)),
    isShareable: more.allowMultipleAllocations,
    isTainted: more.taints.some(({ effect }) => effect === 'NoSchedule' || effect === 'NoExecute'),
    taints: more.taints.sort((a, b) => compareText(a.key, b.key) || compareText(a.effect, b.effect)),
    consumes: more.consumesCounters.flatMap((each) => countersOf(each.counterSet, each.counters)),
  };
}

/** Where each device names its own node, the slice becomes one for each node. */
function slicesOf({ metadata: { name }, spec }: v.InferOutput<typeof sliceObject>): Slice[] {
  const { driver, pool } = spec;
  const counters = spec.sharedCounters.flatMap((set) => countersOf(set.name, set.counters));
  const placed = spec.devices.map((each) => ({
    node: spec.nodeName || (each.basic ?? each).nodeName || null,
    device: deviceOf(each.name, each.basic ?? each),
  }));
  const groups = placed.length > 0 ? [...groupBy(placed, ({ node }) => node)] : [[spec.nodeName || null, []] as const];
  return groups.map(([node, group]) => {
    const devices = group.map((each) => each.device);
    return { name, node, driver, pool: pool.name, generation: pool.generation, counters, devices };
  });
}

export function sliceObjectsIn(document: unknown): unknown[] | null {
  return objectsOf('ResourceSlice', document, ({ spec }: Tree) => isTree(spec) && 'driver' in spec && 'pool' in spec);
}

export function readSlices(document: unknown): Slice[] {
  const items = sliceObjectsIn(document) ?? [];
  return validated('list of slices', v.object({ items: v.array(sliceObject) }), { items }).items.flatMap(slicesOf);
}

import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { podsFromWire } from '../src/evidence/list.ts';
import { messageFromTree, type WirePod } from '../src/formats/wire/messages.ts';
import { formatCpuSet, parseCpuSet } from '../src/model/cpu-set.ts';
import { listingSnapshot } from '../src/model/listing.ts';
import { toJson, toYaml } from '../src/render/data.ts';
import { check, diff, inventoryOf } from './support/analysis.ts';
import { SEEDED, wirePods } from './support/arbitraries.ts';
import { read, readOrRefuse } from './support/read.ts';
import { DELIMITED_BY_POD, SELF_DELIMITING, WRITERS } from './support/writers.ts';

const snapshotOf = (pods: WirePod[]) => listingSnapshot('v1', podsFromWire(pods, 'v1'));

function shuffled(value, random: Iterator<number>) {
  if (Array.isArray(value)) {
    const keyed = value.map((item) => ({ item: shuffled(item, random), key: random.next().value }));
    return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
  }
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, shuffled(inner, random)]));
}

/** One entry for each device and NUMA node, as kubelets since 1.21 send them. */
function resplit(pods: WirePod[]): WirePod[] {
  const split = ({ resourceName, deviceIds, topology }) =>
    deviceIds.flatMap((id) =>
      (topology?.nodes ?? [null]).map((node) => ({
        resourceName,
        deviceIds: [id],
        topology: node && { nodes: [node] },
      })),
    );
  return pods.map((pod) => ({
    ...pod,
    containers: pod.containers.map((each) => ({ ...each, devices: each.devices.flatMap(split) })),
  }));
}

describe('any node', () => {
  it('is the same however its entries are ordered or split', () => {
    const property = fc.property(wirePods, fc.infiniteStream(fc.nat()), (pods, random) => {
      expect(snapshotOf(shuffled(resplit(pods), random))).toEqual(snapshotOf(pods));
    });
    fc.assert(property, SEEDED);
  });

  it('has each pod counted once, however often the reply repeats it', () => {
    const property = fc.property(wirePods, (pods) => {
      expect(check(snapshotOf([...pods, ...pods])).podCount).toBe(pods.length);
    });
    fc.assert(property, SEEDED);
  });

  it('has no difference from itself', () => {
    const property = fc.property(wirePods, (pods) => {
      expect(diff(snapshotOf(pods), snapshotOf(pods)).findings).toEqual([]);
    });
    fc.assert(property, SEEDED);
  });

  it('has each device that it gives up named in the diff', () => {
    const property = fc.property(wirePods, wirePods, (earlier, later) => {
      const [before, after] = [snapshotOf(earlier), snapshotOf(later)];
      const held = (snapshot) => inventoryOf(snapshot).devices.map(({ resource, id }) => `${resource} ${id}`);
      const named = diff(before, after).findings.flatMap((each) =>
        [...each.ids, ...each.previousIds].map((id) => `${each.resource} ${id}`),
      );
      expect([...named, ...held(after)]).toEqual(expect.arrayContaining(held(before)));
    });
    fc.assert(property, SEEDED);
  });

  it.each([toJson, toYaml])('reads back equal from a snapshot saved with %o', async (write) => {
    const property = fc.asyncProperty(wirePods, fc.string({ unit: 'binary' }), async (pods, node) => {
      const snapshot = { ...snapshotOf(pods), node };
      expect(await read(await write(snapshot))).toEqual(snapshot);
    });
    await fc.assert(property, { ...SEEDED, numRuns: 40 });
  });
});

it.each(['0X1F', '0B1', '0O7', '0x1F', '1_0', '1e3', 'on'])(
  'quotes %s in YAML, which Go would not read as text',
  (text) => {
    expect(toYaml({ key: text })).toBe(`key: "${text}"\n`);
  },
);

it('escapes the marks that reorder text, in JSON and YAML too', () => {
  for (const write of [toJson, toYaml])
    expect(write({ key: '\u200e\u200f\u061c' })).toMatch(/"\\u200e\\u200f\\u061c"/i);
});

it('reads back any CPU set', () => {
  const property = fc.property(fc.uniqueArray(fc.nat(40)), (ids) => {
    const sorted = ids.toSorted((a, b) => a - b);
    expect(parseCpuSet(formatCpuSet(sorted))).toEqual(sorted);
  });
  fc.assert(property, SEEDED);
});

it('tells an entry that repeats the one before it from one that differs in a single byte', async () => {
  const entries = [
    ['a.io/gpu', 'x0', 0],
    ['a.io/gpu', 'x0', 0],
    ['a.io/gpu', 'x1', 0],
    ['a.io/gpu', 'y1', 1],
    ['b.io/gpu', 'y1', 1],
    ['b.io/gpv', 'y1', 2],
  ];
  const devices = entries.map(([resourceName, id, ID]) => ({
    resourceName,
    deviceIds: [id],
    topology: { nodes: [{ ID }] },
  }));
  const containers = [{ name: 'main', devices, cpuIds: [1], memory: [], dynamicResources: [] }];
  const pods = ['a', 'b'].map((name) => ({ name, namespace: 'ml', containers, cpuIds: [], memory: [] }));
  const snapshot = await read(WRITERS.protobuf(pods));
  const expected = entries.slice(1).map(([resource, id, node]) => ({ resource, id, numaNodes: [node] }));
  expect(snapshot.pods.map((pod) => pod.containers[0].devices)).toEqual([expected, expected]);
});

describe.each(Object.entries(WRITERS))('a node written as %s', (_, write) => {
  it('reads back equal', async () => {
    const property = fc.asyncProperty(wirePods, async (pods) => {
      expect(await read(write(pods))).toEqual(snapshotOf(pods));
    });
    await fc.assert(property, { ...SEEDED, numRuns: 30 });
  });

  it('has no topology for a device on NUMA node -1', async () => {
    const devices = [{ resourceName: 'amd.com/gpu', deviceIds: ['G0'], topology: { nodes: [{ ID: -1 }] } }];
    const podResources = [{ name: 'a', namespace: 'ns', containers: [{ name: 'main', devices }] }];
    const { pods } = await read(
      write(messageFromTree('ListPodResourcesResponse', { podResources }, new Set()).podResources),
    );
    expect(pods[0].containers[0].devices).toEqual([{ resource: 'amd.com/gpu', id: 'G0', numaNodes: [] }]);
  });

  it('gives a result or a clear error when it is cut or mutated', async () => {
    const edits = fc.array(fc.record({ at: fc.nat(), remove: fc.nat(3), insert: fc.uint8Array({ maxLength: 2 }) }), {
      maxLength: 3,
    });
    const property = fc.asyncProperty(wirePods, edits, fc.option(fc.nat(), { freq: 2 }), async (pods, changes, cut) => {
      let bytes = Buffer.from(write(pods));
      for (const { at, remove, insert } of changes) {
        const place = at % bytes.length;
        bytes = Buffer.concat([bytes.subarray(0, place), insert, bytes.subarray(place + remove)]);
      }
      const snapshot = await readOrRefuse(cut === null ? bytes : bytes.subarray(0, cut % bytes.length));
      if (!snapshot) return;
      // Whatever is accepted is a sound node: it can be saved, and is judged the same when it is opened again.
      const reopened = await read(await toJson(snapshot));
      expect(reopened).toEqual(snapshot);
      expect([check(reopened).findings, diff(snapshot, reopened).findings]).toEqual([check(snapshot).findings, []]);
    });
    await fc.assert(property, SEEDED);
  });
});

describe('a dump that is cut short', () => {
  const samples = fc.sample(wirePods, { ...SEEDED, numRuns: 30 }).filter((pods) => pods.length > 1);
  const [pods] = samples.sort((a, b) => JSON.stringify(a).length - JSON.stringify(b).length);

  async function* everyCut(content: string | Buffer) {
    const bytes = Buffer.from(content);
    for (let length = 0; length <= bytes.length; length++) {
      const snapshot = await readOrRefuse(bytes.subarray(0, length));
      if (snapshot) yield { snapshot, text: bytes.subarray(0, length).toString() };
    }
  }

  it.each([...Object.entries(SELF_DELIMITING), ['a snapshot', (pods) => toJson(snapshotOf(pods))]])(
    'is never read as a smaller node from %s',
    async (_, write) => {
      for await (const { snapshot, text } of everyCut(write(pods))) expect(snapshot, text).toEqual(snapshotOf(pods));
    },
  );

  it("is never read as a smaller node from podres's own YAML", async () => {
    const lines = (await toYaml(snapshotOf(pods))).trimEnd().split('\n');
    for (const count of lines.keys())
      expect(await readOrRefuse(Buffer.from(lines.slice(0, count).join('\n')))).toBeNull();
  });

  it.each(Object.entries(DELIMITED_BY_POD))('never gives a part of a pod from %s', async (_, write) => {
    for await (const { snapshot, text } of everyCut(write(pods))) {
      expect(snapshot, text).toEqual(snapshotOf(pods.slice(0, Math.max(1, snapshot.pods.length))));
    }
  });
});

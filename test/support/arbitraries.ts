// Generated nodes, as wire messages.
import fc from 'fast-check';
import type { WirePod } from '../../src/formats/wire/messages.ts';

export const SEEDED = { seed: 20_260_301, numRuns: 100 };

const name = fc.oneof(fc.stringMatching(/^[a-z][a-z0-9-]{0,10}$/), fc.constantFrom('nil', 'null', '123', 'no', 'name'));
const id = fc.oneof(
  fc.stringMatching(/^GPU-[0-9a-f]{4}(::\d)?$/),
  fc.constantFrom('0000:00:11.0', '0', '1e3', 'nvidia0/vgpu1', 'mlx5_core.sf.4', 'é'),
);
const few = <T>(item: fc.Arbitrary<T>, minLength = 0) => fc.array(item, { minLength, maxLength: 3 });
const named = <T extends { name: string }>(item: fc.Arbitrary<T>) =>
  fc.uniqueArray(item, { minLength: 1, maxLength: 3, selector: ({ name }) => name });
const plain = { noNullPrototype: true };

const topology = fc.option(fc.record({ nodes: few(fc.record({ ID: fc.nat(3) }, plain), 1) }, plain));
const cpuIds = few(fc.nat(65_535));
const memory = few(
  fc.record(
    { memoryType: fc.constantFrom('memory', 'hugepages-1Gi'), size: fc.integer({ min: 1, max: 2 ** 45 }), topology },
    plain,
  ),
);
const devices = few(
  fc.record({ resourceName: fc.constantFrom('a.io/gpu', 'b.io/vf'), deviceIds: few(id, 1), topology }, plain),
);
const claimResource = fc.record(
  {
    cdiDevices: few(fc.record({ name: id.map((text) => `a.io/gpu=${text}`) }, plain)),
    driverName: fc.constant('dra.a.io'),
    poolName: name,
    deviceName: name,
    shareId: fc.constantFrom('s1', 's2'),
  },
  { ...plain, requiredKeys: ['cdiDevices', 'driverName', 'poolName', 'deviceName'] },
);
const dynamicResources = few(
  fc.record(
    { className: fc.constant(''), claimName: name, claimNamespace: name, claimResources: few(claimResource) },
    plain,
  ),
);
const container = fc.record({ name, devices, cpuIds, memory, dynamicResources }, plain);

export const wirePods: fc.Arbitrary<WirePod[]> = named(
  fc.record({ name, namespace: name, containers: named(container), cpuIds, memory }, plain),
);

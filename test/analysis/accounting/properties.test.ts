// On recordings of a real kubelet and containerd: UUIDs, device nodes, PCI addresses, shares, DRA and pinned CPUs.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { verdictOn } from '../../support/analysis.ts';
import { SEEDED } from '../../support/arbitraries.ts';
import { falsifications, joined, witnessesOf } from '../../support/falsify.ts';

const recorded = (names: string[]) => Object.fromEntries(names.map((name) => [name, witnessesOf(`lab/${name}.json`)]));
const HEALTHY = recorded(['healthy', 'healthy-claims', 'healthy-many-plugins']);
const BROKEN = recorded([
  'cdi-missing',
  'driver-unregistered',
  'plugin-and-driver-share-gpu',
  'plugin-down',
  'prepare-failed',
  'release-blocked',
]);
const OPTIONAL = 'allocatable pods checkpoints runtime hardware config node slices claims events log'.split(' ');
const ALARMS = ['warning', 'fault'];
const oneOf = (nodes: object) => fc.constantFrom(...Object.keys(nodes));

const KINDS = Object.entries(HEALTHY).flatMap(([name, node]) =>
  Object.keys(falsifications(node)).map((kind) => ({ name, kind })),
);

it.each(Object.keys(HEALTHY))('calls %s ok with all its evidence', (name) => {
  expect(verdictOn(joined(HEALTHY[name]))).toBe('ok');
});

it('never calls a node ok after one witness was falsified', () => {
  expect(new Set(KINDS.map(({ kind }) => kind)).size).toBeGreaterThan(50);
  for (const { name, kind } of KINDS) {
    const isNoticed = fc.property(fc.nat(), (choice) => {
      const node = structuredClone(HEALTHY[name]);
      const changes = falsifications(node)[kind];
      changes[choice % changes.length]();
      expect(verdictOn(joined(node)), `${name}: ${kind}`).not.toBe('ok');
    });
    fc.assert(isNoticed, { ...SEEDED, numRuns: 3 });
  }
});

it('never turns an alarm into ok by true evidence', () => {
  let alarmed = 0;
  const staysBroken = fc.property(
    oneOf(BROKEN),
    fc.shuffledSubarray(OPTIONAL, { minLength: OPTIONAL.length }),
    (name, order) => {
      const verdicts = [...order, null].map((_, count) => verdictOn(joined(BROKEN[name], order.slice(count))));
      alarmed += Number(verdicts.slice(0, -1).some((verdict) => ALARMS.includes(verdict)));
      expect(verdicts).not.toContain('ok');
      expect(ALARMS).toContain(verdicts.at(-1));
    },
  );
  fc.assert(staysBroken, { ...SEEDED, numRuns: 60 });
  expect(alarmed).toBeGreaterThan(30);
});

it('raises no alarm on a healthy node, whichever evidence is missing', () => {
  const staysQuiet = fc.property(oneOf(HEALTHY), fc.subarray(OPTIONAL), (name, leftOut) => {
    expect(ALARMS).not.toContain(verdictOn(joined(HEALTHY[name], leftOut)));
  });
  fc.assert(staysQuiet, { ...SEEDED, numRuns: 300 });
});

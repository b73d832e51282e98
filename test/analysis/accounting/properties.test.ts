// On recordings of a real kubelet and containerd: UUIDs, device nodes, PCI addresses, shares, DRA and pinned CPUs.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { without } from '../../../src/model/collections.ts';
import { check, verdictOn, withPodList } from '../../support/analysis.ts';
import { SEEDED } from '../../support/arbitraries.ts';
import { falsifications, joined, witnessesOf } from '../../support/falsify.ts';
import { specs, status } from '../../support/nodes.ts';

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

// A healthy node can look like each of these: podres cannot know, however long it waits.
const UNDECIDABLE = [
  // The added pod has no times, and the dropped one is a static pod, which needs no mirror.
  ['List adds a pod', 'pods-unidentified', 'witnesses-differ'],
  ['the pod list drops a pod', 'pods-unidentified'],
  ["List drops a claim's device", 'claims-unlisted'],
  ['List drops a claim', 'claims-unlisted'],
  ['a claim adds a device', 'claims-unlisted'],
  ['allocatable drops a free device', 'offer-unconfirmed'],
  ['the pod list drops a container', 'witnesses-differ'],
  ['the pod list recounts CPUs', 'count-unconfirmed'],
  ['the runtime drops a device', 'devices-unrecognised'],
];

it('raises an alarm for every other falsified source of a live node, after two minutes', () => {
  const excused = KINDS.flatMap(({ name, kind }) =>
    falsifications(HEALTHY[name])[kind].flatMap((_, index) => {
      const node = structuredClone(HEALTHY[name]);
      falsifications(node)[kind][index]();
      node.rest.capturedAt = new Date(Date.parse(node.rest.capturedAt) + 121_000).toISOString();
      const { findings, gaps } = check(joined(node), [], null, true);
      return findings.some(({ severity }) => severity !== 'note')
        ? []
        : `${kind},${gaps.map(({ reason, code }) => reason ?? code)}`;
    }),
  );
  expect([...new Set(excused)].sort()).toEqual(UNDECIDABLE.map(String).sort());
});

it('keeps an alarm when true evidence is added', () => {
  let alarmed = 0;
  const staysBroken = fc.property(
    oneOf(BROKEN),
    fc.shuffledSubarray(OPTIONAL, { minLength: OPTIONAL.length }),
    (name, order) => {
      const verdicts = [...order, null].map((_, count) => verdictOn(joined(BROKEN[name], order.slice(count))));
      alarmed += Number(verdicts.slice(0, -1).some((verdict) => ALARMS.includes(verdict)));
      expect(verdicts).not.toContain('ok');
      const first = verdicts.findIndex((verdict) => ALARMS.includes(verdict));
      expect(
        verdicts.slice(first).filter((verdict) => !ALARMS.includes(verdict)),
        `${name}: ${order}`,
      ).toEqual([]);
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

it('keeps an alarm when a pod list of one other namespace is added', () => {
  let alarmed = 0;
  const staysBroken = fc.property(oneOf(BROKEN), fc.subarray(without(OPTIONAL, ['pods'])), (name, leftOut) => {
    const snapshot = joined(BROKEN[name], ['pods', ...leftOut]);
    if (!ALARMS.includes(verdictOn(snapshot))) return;
    alarmed++;
    const pods = [status('dns', 'Running', { namespace: 'other', uid: 'u-dns', node: snapshot.node, ...specs({}) })];
    expect(ALARMS, `${name} without ${leftOut}`).toContain(verdictOn(withPodList(snapshot, pods)));
  });
  fc.assert(staysBroken, { ...SEEDED, numRuns: 150 });
  expect(alarmed).toBeGreaterThan(30);
});

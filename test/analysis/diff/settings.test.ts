import { expect, it } from 'vitest';
import { diff, messageOf } from '../../support/analysis.ts';
import { logOf, startAt } from '../../support/logs.ts';
import { config, having, nodeObject } from '../../support/machines.ts';
import { FIRST, node, RESTARTED } from '../../support/nodes.ts';

const changes = (before, after) =>
  messageOf('kubelet-changed', diff(having(node([], FIRST), before), having(node([], RESTARTED), after)));

it('says what changed, where both sides know it', () => {
  const old = { ...nodeObject('v1.33.4'), ...config() };
  expect(changes(old, { ...nodeObject('v1.34.3'), ...config({ cpuPolicy: 'none', reservedCpuIds: [0, 1] }) })).toBe(
    'The kubelet changed its version from v1.33.4 to v1.34.3, its CPU policy from static to none, its reserved CPUs from none to 0-1.',
  );
  expect([changes(old, old), changes(old, {}), changes(old, config({ cpuPolicy: null }))]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});

it('finds both kubelets in one log', async () => {
  const older = startAt('0301 10:00:00').map((line) => line.replace('v1.34.3', 'v1.33.4'));
  expect(changes({}, { log: await logOf(older, startAt('0301 11:00:00')) })).toContain('from v1.33.4 to v1.34.3');
});

it.each([
  [{ cpuOptions: { 'full-pcpus-only': true } }, 'CPU policy options from none to full-pcpus-only=true'],
  [{ gates: { PodLevelResources: false } }, 'feature gates from none to PodLevelResources=false'],
  [{ reservedMemory: [{ numaNode: 1, type: 'memory', bytes: 2 ** 30 }] }, 'reserved memory from none to memory 1Gi@1'],
])('names the change to %j', (fields, change) => {
  expect(changes(config(), config(fields))).toBe(`The kubelet changed its ${change}.`);
  expect(changes(config(fields), config())).toMatch(/ to none\.$/);
});

it('sees no change in the order of options, or in a setting that BEFORE does not know', () => {
  const before = config({ cpuOptions: { a: true, b: true }, reservedMemory: null });
  expect(changes(before, config({ cpuOptions: { b: true, a: true } }))).toBeUndefined();
});

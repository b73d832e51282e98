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

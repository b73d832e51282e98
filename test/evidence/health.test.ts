import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { unhealthyClaimDevices } from '../../src/model/checkpoint.ts';
import { onNode } from '../collect/cluster/readers.ts';
import { reading } from '../support/dra.ts';
import { standIn } from '../support/kubelet.ts';
import { node, pod } from '../support/nodes.ts';
import { FIXTURES } from '../support/podres.ts';
import { read } from '../support/read.ts';

const RECORDED = readFileSync(`${FIXTURES}/pods-api/unhealthy/dra_health_state`, 'utf8');
const UNHEALTHY = Object.entries(JSON.parse(RECORDED)['dra.example.com'].Devices).flatMap(([id, { Health }]) =>
  Health === 'Unhealthy' ? { driver: 'dra.example.com', id } : [],
);

it("keeps the unhealthy devices of a real dra_health_state, however old, and not the driver's message", async () => {
  const snapshot = await read(
    reading(node([pod('a')], { capturedAt: '2030-01-01T00:00:00.000Z' }), JSON.parse(RECORDED)),
  );
  expect(unhealthyClaimDevices(snapshot)).toEqual(UNHEALTHY);
  expect(UNHEALTHY[0].id).toBe('lab-node/accel-0');
  expect(JSON.stringify(snapshot)).not.toContain('made-up');
});

it.each([
  ['a real one', RECORDED, UNHEALTHY, 0],
  ['one without a driver', '{}', [], 0],
  ['none', null, null, 0],
  ['a damaged one', RECORDED.slice(0, 99), null, 1],
])('reads %s in the root directory', async (_, text, expected, gaps) => {
  const { hostRoot } = await standIn(node([pod('a')]), {
    files: text ? { 'var/lib/kubelet/dra_health_state': text } : {},
  });
  const snapshot = await onNode({ options: {} }, hostRoot, { kubeconfig: null }).read();
  expect([unhealthyClaimDevices(snapshot), snapshot.gaps.length]).toEqual([expected, gaps]);
});

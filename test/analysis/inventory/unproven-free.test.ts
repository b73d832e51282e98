// Sources that show only some of the holders.
import { expect, it } from 'vitest';
import { filtered, inventoryOf, withPodList } from '../../support/analysis.ts';
import { reading, sliceObject } from '../../support/dra.ts';
import { node, pod, status } from '../../support/nodes.ts';
import { holding, inspected, NVIDIA, offer, running, uuid, visible } from '../../support/runtime.ts';

const [A, B] = [uuid('a'), uuid('b')];
const statesIn = (snapshot) => inventoryOf(snapshot).devices.map(({ id, state }) => `${id} ${state}`);

const tokens = node([pod('job', holding(NVIDIA, `${A}-1`))], offer(NVIDIA, `${A}-0`, `${A}-1`, `${B}-0`));
const usingB = running(tokens, [inspected('job', visible(B))]);

it.each([
  ['the whole node', usingB, 'free'],
  ['a part of the node', filtered(usingB, { pod: 'job' }), 'unknown'],
  ['an unsettled List', { ...usingB, settled: false }, 'unknown'],
])('the GPU behind a token whose holder has another, by %s', (_, snapshot, state) => {
  expect(statesIn(snapshot)).toContain(`${A} ${state}`);
});

it.each([
  ['every pod', ['a', 'b'], 'free'],
  ['only some of the pods', ['a'], 'unknown'],
])('a DRA device, where List may hide claims and the pod list has %s', (_, names, state) => {
  const statuses = names.map((name) => status(name, 'Running'));
  const snapshot = reading(withPodList(node([pod('a'), pod('b')]), statuses), sliceObject(['x']));
  expect(statesIn(snapshot)).toEqual([`pool/x ${state}`]);
});

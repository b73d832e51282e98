import { expect, it } from 'vitest';
import { deviceMap, inventoryTable } from '../../src/render/devices.ts';
import { NO_COLOURS } from '../../src/render/terminal.ts';
import { inventoryOf } from '../support/analysis.ts';
import { node, pod } from '../support/nodes.ts';
import { holding, inspected, NVIDIA, offer, running, uuid, visible } from '../support/runtime.ts';

const [A, B] = [uuid('a'), uuid('b')];
const PIPE = { paint: NO_COLOURS, width: null, wide: false, headers: false };
const TERMINAL = { ...PIPE, width: 80 };
const squeezed = (text: string) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => line.trim().replaceAll(/ +/g, ' '));
const draw = (snapshot, style) => inventoryTable(inventoryOf(snapshot).devices, 'node', style);

const replicas = [A, B].flatMap((gpu) => [0, 1, 2].map((index) => `${gpu}::${index}`));
const SLICED = node(
  [0, 1].map((index) => pod(`p${index}`, holding(NVIDIA, replicas[index]))),
  offer(NVIDIA, ...replicas),
);

it('rolls replicas up under their GPU, with whole IDs in a pipe', () => {
  expect(squeezed(draw(SLICED, PIPE))).toEqual([
    `${NVIDIA} ${A} - held <replicas: 2 held, 1 free>`,
    `${NVIDIA} ${A}::0 - held ns/p0/main`,
    `${NVIDIA} ${A}::1 - held ns/p1/main`,
    `${NVIDIA} ${B} - free <replicas: 3 free>`,
  ]);
});

it('lists each replica by its whole ID under -o wide', () => {
  expect(squeezed(draw(SLICED, { ...TERMINAL, wide: true })).map((line) => line.split(' ')[1])).toEqual(replicas);
});

it('fits 80 columns with short IDs and one holder a line', () => {
  const shared = node([pod('train-0'), pod('notebook', holding(NVIDIA, A))], offer(NVIDIA, A));
  const table = draw(
    running(
      shared,
      ['train-0', 'notebook'].map((name) => inspected(name, visible(A))),
    ),
    TERMINAL,
  );
  expect(squeezed(table)).toEqual([
    `${NVIDIA} GPU-aaaaaaaa - held ns/notebook/main`,
    `${NVIDIA} GPU-aaaaaaaa - held ns/train-0/main(unrecorded)`,
  ]);
  expect(Math.max(...table.split('\n').map((line) => line.length))).toBeLessThanOrEqual(80);
});

it('shortens no two IDs to the same', () => {
  const twin = A.replace(/4$/, '5');
  expect(draw(node([pod('a-long-name', holding(NVIDIA, A))], offer(NVIDIA, A, twin)), TERMINAL)).toContain(twin);
});

it('shows the GPUs in place of their tokens', () => {
  const tokens = node([pod('job', holding(NVIDIA, `${A}-1`))], offer(NVIDIA, `${A}-0`, `${A}-1`, `${B}-0`));
  expect(squeezed(draw(running(tokens, [inspected('job', visible(B))]), PIPE))).toEqual([
    `${NVIDIA} ${A} - free -`,
    `${NVIDIA} ${B} - held ns/job/main`,
  ]);
});

it('gives each GPU with replicas a line of the map', () => {
  expect(squeezed(deviceMap(inventoryOf(SLICED), 'node', PIPE)).slice(1)).toEqual([
    `${NVIDIA} GPU-aaaaaaaa ##. 2 held, 1 free`,
    `${NVIDIA} GPU-bbbbbbbb ... 0 held, 3 free`,
  ]);
});

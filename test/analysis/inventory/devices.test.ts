import { describe, expect, it } from 'vitest';
import { selectInventory } from '../../../src/analysis/inventory/inventory.ts';
import { NO_FILTER } from '../../../src/model/filter.ts';
import { viewOf } from '../../../src/view/node-view.ts';
import { gapsIn, given, inventoryOf } from '../../support/analysis.ts';
import { jsonIn } from '../../support/in-process.ts';
import { claiming, entry, node, pod, specs, status } from '../../support/nodes.ts';
import { AMD, granting, holding, inspected, NVIDIA, offer, running, uuid, visible } from '../../support/runtime.ts';

const [A, B] = [uuid('a'), uuid('b')];

/** `ID state holder:witnesses`. */
const rowsOf = ({ devices }) =>
  devices.map(({ id, state, holders }) =>
    [id, state, ...holders.map((each) => `${each.pod}:${each.witnesses}`)].join(' '),
  );
const rows = (snapshot) => rowsOf(inventoryOf(snapshot));

describe('with the runtime', () => {
  it('shows a forgotten device as unrecorded, and leaves the others free', () => {
    const pods = [status('a', 'Running', specs({ requests: [{ resource: NVIDIA, count: 1 }] }))];
    const snapshot = running(node([pod('a')], offer(NVIDIA, A, B)), [inspected('a', visible(A))], { pods });
    expect(rows(snapshot)).toEqual([`${A} unrecorded a:runtime`, `${B} free`]);
    expect(inventoryOf(snapshot).totals).toMatchObject([{ allocatable: 2, held: 0, free: 1, unrecorded: 1 }]);
  });

  it('shows every holder of a shared one', () => {
    const snapshot = node([pod('a'), pod('b', holding(NVIDIA, A))], offer(NVIDIA, A));
    expect(rows(running(snapshot, [inspected('a', visible(A)), inspected('b', visible(A))]))).toEqual([
      `${A} held b:list,runtime a:runtime`,
    ]);
  });

  it('calls none free where it cannot name the forgotten one', () => {
    const snapshot = running(node([pod('a')], offer(AMD, '0000:19:00.0')), [
      inspected('a', { nodes: ['/dev/dri/renderD128'] }),
    ]);
    expect(rows(snapshot)).toEqual(['/dev/dri/renderD128 unrecorded a:runtime', '0000:19:00.0 unknown']);
    expect(inventoryOf(snapshot).totals).toMatchObject([{ allocatable: 1, free: 0, unknown: 1 }]);
  });

  it('shows as held what a sidecar has that List leaves out', () => {
    const snapshot = running(node([pod('a')], offer(NVIDIA, A)), [inspected('a', { name: 'sidecar', ...visible(A) })]);
    expect(rows(snapshot)).toEqual([`${A} held a:runtime`]);
  });

  it('says that "free" rests on the kubelet where the runtime tells no devices', () => {
    const snapshot = running(node([pod('a')], offer(NVIDIA, A)), [inspected('a', { runtime: 'cri-dockerd' })]);
    expect(gapsIn(inventoryOf(snapshot))).toEqual(['cannot-tell']);
  });
});

describe("HAMi's tokens", () => {
  const TOKENS = node([pod('job', holding(NVIDIA, `${A}-1`))], offer(NVIDIA, `${A}-0`, `${A}-1`, `${B}-0`));
  const gpusIn = (snapshot) => rows(snapshot).filter((row) => /^\S{40} /.test(row));
  const saying = (snapshot) =>
    inventoryOf(snapshot).gaps.flatMap(({ code, message }) => (code === 'cannot-tell' ? message : []));

  it('tell nothing by themselves', () => {
    expect(gpusIn(TOKENS)).toEqual([`${A} unknown`, `${B} unknown`]);
    expect(saying(TOKENS)).toEqual([expect.stringContaining('cannot tell which GPU is in use')]);
  });

  it('give way to the runtime', () => {
    expect(gpusIn(running(TOKENS, [inspected('job', visible(B))]))).toEqual([`${A} free`, `${B} held job:runtime`]);
    expect(saying(running(TOKENS, [inspected('job', visible(A))]))).toEqual([]);
  });

  it("give way to the plugin's answer in the checkpoint of a bug report", async () => {
    const list = await jsonIn(
      'runtime/hami',
      'devices GPU-ef5535d0 --from podresources.json --with kubelet_internal_checkpoint',
    );
    expect(rowsOf(list)[0]).toBe('GPU-ef5535d0-ba68-4afe-98ae-1c3b47716ffe held tune-0:checkpoints');
    expect(list.gaps[0].message).toContain('only tokens, and name other GPUs');
  });
});

describe('the names that people have in hand', () => {
  const MIG = `MIG-${uuid('0')}/1/0`;
  const VF = '0000:3b:02.1';
  const deviceAliases = [
    { pciAddress: '0000:3b:00.0', names: ['/dev/nvidia3', A] },
    { pciAddress: VF, names: ['ens1f0v1', '/dev/vfio/41'] },
    { pciAddress: '0000:00:02.0', names: ['/dev/dri/card0', '/dev/dri/renderD129'] },
  ];
  const ids = [`${A}::0`, `${A}::1`, B, MIG, VF, '0000:19:00.0', 'card0-0', 'nvidia7', '41'];
  const snapshot = given(node([pod('a', claiming('c', 'accel-0'))], offer(NVIDIA, ...ids)), {
    hardware: { onlineCpuIds: [], numaNodes: [], cpusets: [], deviceAliases },
    checkpoints: [
      {
        ...granting(['b', NVIDIA, ['0000:19:00.0'], ['/dev/dri/renderD128']]),
        pods: [entry('ub', holding(NVIDIA, '0000:19:00.0'))],
      },
    ],
  });

  it.each([
    ['/dev/nvidia3', [`${A}::0`, `${A}::1`]],
    ['PCI:0000:3b:00', [`${A}::0`, `${A}::1`]],
    ['(PCI:0000:3B:00):', [`${A}::0`, `${A}::1`]],
    ['GPU-aaaaaaaa::1', [`${A}::1`]],
    [`${A}::1`, [`${A}::1`]],
    ['ens1f0v1', [VF]],
    ['/dev/vfio/41', [VF]],
    ['/dev/dri/renderD128', ['0000:19:00.0']],
    ['renderD129', ['card0-0']],
    ['/dev/nvidia7', ['nvidia7']],
    ['accel-0', ['pool/accel-0']],
    ['/dev/nvidia30', []],
    ['0', []],
  ])('%s', (name, expected) => {
    expect(
      selectInventory(inventoryOf(snapshot), viewOf(snapshot), name, NO_FILTER).devices.map(({ id }) => id),
    ).toEqual(expected);
  });
});

import { describe, expect, it } from 'vitest';
import { jsonIn, runIn } from '../support/in-process.ts';
import { gpus, node, offering, pod } from '../support/nodes.ts';
import { jsonLines, scratch } from '../support/podres.ts';
import { NVIDIA, offer, uuid } from '../support/runtime.ts';

const items = [
  node([pod('a', gpus('G0'))], { node: 'n1', ...offering('G0', 'G1', 'G2') }),
  node([pod('b', gpus('G0', 'G1'))], { node: 'n2', ...offering('G0') }),
];
const fleetIn = (...more) =>
  scratch({ 'all.json': { kind: 'SnapshotList', formatVersion: 1, items: [...items, ...more], failures: [] } });
const devices = (flags: string, ...more) => runIn(fleetIn(...more), `devices --from all.json ${flags}`);
const squeezed = ({ stdout }) => stdout.trimEnd().replaceAll(/ +/g, ' ').split('\n');

describe('--summary', () => {
  it('has a line for each node and resource, and the sum', async () => {
    expect(squeezed(await devices('--summary'))).toEqual([
      'NODE RESOURCE ALLOCATABLE HELD FREE UNAVAILABLE',
      'n1 example.com/gpu 3 1 2 0',
      'n2 example.com/gpu 1 1 0 1',
      'TOTAL example.com/gpu 4 2 2 1',
    ]);
    expect(jsonLines((await devices('--summary -o jsonl')).stdout)).toMatchObject([{ free: 2 }, { free: 0 }]);
  });

  it('does not count as 0 what a node cannot tell', async () => {
    const unknown = node([pod('c', gpus('G0'))], { node: 'n3' });
    expect(squeezed(await devices('--summary', unknown)).at(-1)).toBe('TOTAL example.com/gpu 4+? 3 2+? 1');
  });

  it.each(['--summary G0', '--summary --pod a', '-o prometheus -n ns', '--summary --map', '--map --state free'])(
    'refuses %s',
    async (flags) => {
      expect(await devices(flags)).toMatchObject({ status: 2, stderr: expect.stringContaining('Leave out the ID') });
    },
  );
});

describe('a file in the place of a device', () => {
  it('is refused', async () => {
    const stderr = expect.stringMatching(/all.json is a file, not a device\n.*--from FILE/);
    expect(await runIn(fleetIn(), 'devices all.json')).toMatchObject({ status: 2, stderr });
  });

  it('is a device where --from names the source', async () => {
    const all = { kind: 'SnapshotList', formatVersion: 1, items, failures: [] };
    expect((await runIn(scratch({ 'all.json': all, G0: '' }), 'devices G0 --from all.json')).status).toBe(0);
  });
});

describe('--state', () => {
  it('shows those devices, and the totals of their resources', async () => {
    expect(await jsonIn(fleetIn(), 'devices --from all.json --state unavailable')).toMatchObject({
      devices: [{ node: 'n2', id: 'G1' }],
      totals: [{ node: 'n2', held: 1, unavailable: 1 }],
    });
    expect((await jsonIn(fleetIn(), 'devices --from all.json --state unavailable --state free')).devices).toHaveLength(
      3,
    );
  });

  it('does not call a device in another state unknown', async () => {
    expect(await devices('G2 --state held')).toMatchObject({
      status: 0,
      stdout: '',
      stderr: 'No device is known to be held.\n',
    });
  });
});

it('tells a device that is kept for a finished init container from one in use', async () => {
  const sources = '--from v1-list.bin --with kubelet_internal_checkpoint --with pods.json --with v1-allocatable.bin';
  expect(
    squeezed(await runIn('recordings/1.34.3/init-and-sidecar', `devices ${sources} --resource *resource --state held`)),
  ).toEqual([
    'RESOURCE ID NUMA STATE HOLDER',
    'example.com/resource Dev-2 - held default/app/main',
    'example.com/resource Dev-3 - held default/app/init(finished-init)',
    '',
    'RESOURCE ALLOCATABLE HELD FREE FINISHED-INIT',
    'example.com/resource 4 2 2 1',
  ]);
});

describe('a GPU that the machine has and nothing offers', () => {
  const deviceAliases = ['a', 'b'].map((letter, index) => ({
    pciAddress: `0000:5${index}:00.0`,
    names: [`/dev/nvidia${index}`, uuid(letter)],
    model: 'A100',
  }));
  const hardware = { onlineCpuIds: [], numaNodes: [], cpusets: [], deviceAliases };
  const snapshot = node([], { ...offer(NVIDIA, uuid('a')), evidence: { hardware } });
  const lines = async (flags: string) =>
    squeezed(await runIn(scratch({ 'n.json': snapshot }), `devices --from n.json ${flags}`));
  const row = `${NVIDIA} ${uuid('b')} - unavailable -`;

  it.each(['PCI:0000:51:00', '/dev/nvidia1', 'GPU-bbbb', '-o wide'])(
    'is shown with its other names for %s',
    async (flags) => {
      expect(await lines(flags)).toContain(`${row} /dev/nvidia1,0000:51:00.0`);
    },
  );

  it('is shown without them otherwise', async () => {
    expect(await lines('--no-headers')).toContain(row);
  });
});

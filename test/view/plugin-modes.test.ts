import { describe, expect, it } from 'vitest';
import { isIdentified } from '../../src/view/runtime/translate.ts';
import { check } from '../support/analysis.ts';
import { allocatable, claiming, node, pod, specs, status } from '../support/nodes.ts';
import { HEALTHY, MODES, type Mode, nodeIn, RUNTIMES, SHARED_BY_MISTAKE } from '../support/plugin-modes.ts';
import {
  holding,
  inspected,
  NVIDIA,
  offer,
  running,
  runtimeViewIn,
  showsAll,
  uuid,
  visible,
} from '../support/runtime.ts';

const alarmsOn = (snapshot) => check(snapshot).findings.filter(({ severity }) => severity !== 'note');
const devicesOf = (name: string, snapshot) =>
  runtimeViewIn(snapshot).devices.filter(({ container }) => container.pod === name);
const shows = (snapshot, name: string, resource: string) => showsAll(snapshot, name, resource);

const ROWS = Object.entries(MODES).flatMap(([name, mode]) => RUNTIMES.map((runtime) => ({ name, runtime, mode })));
/** CRI-O drops these CDI names, and nothing ties a MIG device's nodes to its UUID. */
const isNameless = ({ name, runtime }) => runtime === 'cri-o' && name.startsWith('NVIDIA cdi-cri MIG');

describe('every way in which a plugin answers', () => {
  it.each(ROWS)('is quiet on a healthy node, whichever evidence is missing: $name on $runtime', ({ mode, runtime }) => {
    for (const without of [[], ['checkpoints'], ['hardware'], ['pods'], ['checkpoints', 'hardware', 'pods']]) {
      const snapshot = nodeIn(mode, runtime, HEALTHY, without);
      expect(alarmsOn(snapshot), `without ${without}`).toEqual([]);
      for (const [name, { recorded }] of Object.entries(HEALTHY)) {
        if (!shows(snapshot, name, mode.resource)) continue;
        const ids = devicesOf(name, snapshot).map(({ id }) => id);
        expect(ids, `without ${without}`).toEqual(recorded.map((place) => mode.ids[place]).sort());
      }
    }
  });

  it.each(ROWS)('accounts for every device and container: $name on $runtime', (row) => {
    const { devices, containers } = check(nodeIn(row.mode, row.runtime)).accounted;
    // Shares and GKE's parts are of some of the machine's GPUs, and nothing says what the others are for.
    const hasSpareGpus = /time s|HAMi|GKE MIG/.test(row.name);
    expect(devices.healthy + devices.unknown).toBe(devices.total);
    expect(devices.unknown > 0).toBe(isNameless(row) || hasSpareGpus);
    if (!isNameless(row)) expect(containers.healthy).toBe(2);
  });

  it.each(ROWS)('is recognised: $name on $runtime', (row) => {
    expect(runtimeViewIn(nodeIn(row.mode, row.runtime)).recognises(row.mode.resource)).toBe(!isNameless(row));
  });

  const exclusive = ROWS.filter(({ mode }) => !mode.isShared);
  it.each(exclusive)('shows a device that two pods have: $name on $runtime', ({ mode, runtime }) => {
    const shared = alarmsOn(nodeIn(mode, runtime, SHARED_BY_MISTAKE, ['pods'])).filter(
      ({ code }) => code === 'double-allocation',
    );
    expect(shared).toMatchObject([
      { severity: 'fault', pod: 'a', otherHolders: [{ pod: 'c' }], resource: mode.resource },
    ]);
  });

  it.each(exclusive)('shows that a container lacks its device: $name on $runtime', (row) => {
    const snapshot = nodeIn(row.mode, row.runtime, { ...HEALTHY, a: { recorded: [0], given: [] } });
    expect(devicesOf('a', snapshot)).toEqual([]);
    expect(shows(snapshot, 'a', row.mode.resource)).toBe(!isNameless(row));
  });

  it.each(ROWS.filter(({ mode }) => mode.isShared))(
    'takes no sharing for a conflict: $name on $runtime',
    ({ mode, runtime }) => {
      const snapshot = nodeIn(mode, runtime, SHARED_BY_MISTAKE, ['pods']);
      expect(alarmsOn(snapshot).map(({ code }) => code)).not.toContain('double-allocation');
      expect(shows(snapshot, 'a', mode.resource)).toBe(false);
    },
  );
});

describe('a vendor that podres has never heard of', () => {
  const ids = ['w', 'x', 'y', 'z'];
  const unknown = (answer: Mode['answer']): Mode => ({ resource: 'example.com/chip', ids, answer });
  const chips = (places: number[]) => places.map((place) => `/dev/chip${place}`);

  it('has a device that nobody is recorded with, under its node', () => {
    const mode = unknown((places) => ({ nodes: ['/dev/chip_control0', ...chips(places)] }));
    const snapshot = nodeIn(mode, 'containerd', { ...HEALTHY, c: { recorded: [], given: [3] } });
    expect(devicesOf('c', snapshot)).toMatchObject([
      { resource: mode.resource, id: '/dev/chip3', isNamed: false, isExclusive: true },
    ]);
  });

  it('has it under its ID where the answers spell that', () => {
    const mode = unknown((places) => ({ cdi: places.map((place) => `example.com/chip=${ids[place]}`) }));
    const snapshot = nodeIn(mode, 'containerd', { ...HEALTHY, c: { recorded: [], given: [3] } });
    expect(devicesOf('c', snapshot).filter(isIdentified)).toMatchObject([{ id: 'z' }]);
    expect(runtimeViewIn(nodeIn(mode, 'cri-o')).recognises(mode.resource)).toBe(false);
  });

  it('is not known to be exclusive from a single answer', () => {
    const { a, c } = SHARED_BY_MISTAKE;
    const snapshot = nodeIn(
      unknown((places) => ({ nodes: chips(places) })),
      'containerd',
      { a, c },
    );
    expect(devicesOf('a', snapshot)).toMatchObject([{ id: 'w', isExclusive: null }]);
  });

  it.each([
    [
      'a variable of its own',
      unknown((places) => ({ env: { CHIPS: places.join() }, nodes: ['/dev/chipctl'] })),
      'containerd',
    ],
    ['cores of one chip', unknown((places) => ({ env: { CORES: places.join() }, nodes: chips([0]) })), 'containerd'],
    [
      'nodes that it renames',
      unknown((places) => ({ nodes: chips(places).map((path, at) => [`/dev/chip${at}`, path]) })),
      'cri-o',
    ],
  ])('is not recognised by %s, and raises no alarm', (_, mode, runtime) => {
    const snapshot = nodeIn(mode, runtime);
    expect(alarmsOn(snapshot)).toEqual([]);
    expect([runtimeViewIn(snapshot).recognises(mode.resource), shows(snapshot, 'a', mode.resource)]).toEqual([
      false,
      false,
    ]);
  });

  it('is known with no holder at all where its node is its name and an ID', () => {
    const snapshot = nodeIn(MODES.Neuron, 'containerd', { a: { recorded: [], given: [2] } });
    expect(devicesOf('a', snapshot).filter(isIdentified)).toMatchObject([{ id: '2' }]);
  });

  it('is otherwise not recognised while a container has a node that nothing explains', () => {
    const isRecognised = (places) =>
      runtimeViewIn(nodeIn(MODES.Gaudi, 'containerd', { a: { recorded: [], given: places } })).recognises(
        'habana.ai/gaudi',
      );
    expect([isRecognised([]), isRecognised([0])]).toEqual([true, false]);
  });
});

describe('on CRI-O, a node that came by CDI', () => {
  const injected = { runtime: 'cri-o', specNodes: ['/dev/nvidia0', '/dev/dri/renderD129'] };
  const asksForClaim = { pods: [status('a', 'Running', { uid: 'ua', ...specs({ claims: ['gpu'] }) })] };

  it.each([
    ["a NIC under NVIDIA's prefix", pod('a'), offer('nvidia.com/hostdev', '0000:3b:02.0'), {}],
    ["Intel's GPU", pod('a'), offer('gpu.intel.com/i915', 'card0-0'), {}],
    ["a plugin's GPU, in a container with a claim", pod('a', claiming('c', 'gpu-0')), offer(NVIDIA, uuid('a')), {}],
    ["a plugin's GPU, where only the pod list has the claim", pod('a'), offer(NVIDIA, uuid('a')), asksForClaim],
  ])('is not taken for %s', (_, listed, offered, evidence) => {
    expect(devicesOf('a', running(node([listed], offered), [inspected('a', injected)], evidence))).toEqual([]);
  });

  it("does not show that a holder lacks its GPU, where the plugin's strategy has changed", () => {
    const listed = node(
      [pod('a', holding(NVIDIA, uuid('a'))), pod('b', holding(NVIDIA, uuid('b')))],
      offer(NVIDIA, uuid('a'), uuid('b')),
    );
    const snapshot = running(listed, [
      inspected('a', injected),
      inspected('b', { runtime: 'cri-o', ...visible(uuid('b')) }),
    ]);
    expect([shows(snapshot, 'a', NVIDIA), shows(snapshot, 'b', NVIDIA)]).toEqual([false, true]);
  });

  it.each([
    ['containerd', true],
    ['cri-o', false],
  ])("leaves a DRA driver's devices to be recognised on %s: %s", (runtime, expected) => {
    const cdi = ['dra.example.com/gpu=0'];
    const snapshot = running(node([pod('a', claiming('c', 'gpu-0', { cdi }))]), [inspected('a', { runtime, cdi })]);
    expect(runtimeViewIn(snapshot).recognises('dra.example.com')).toBe(expected);
  });
});

it.each(RUNTIMES)("does not put the node of a forgotten GPU under the vendor's other resource on %s", (runtime) => {
  const devices = [...holding(NVIDIA, uuid('a')).devices, ...holding('nvidia.com/mig-1g.5gb', 'MIG-1').devices];
  const container = inspected('a', { runtime, ...visible(uuid('a')), nodes: ['/dev/nvidia0'] });
  expect(devicesOf('a', running(node([pod('a')], allocatable({ devices })), [container]))).toMatchObject([
    { id: uuid('a') },
  ]);
});

it.each(RUNTIMES)('counts a privileged container as a holder on %s', (runtime) => {
  const container = { privileged: true, specNodes: ['/dev/nvidia0', '/dev/nvidia1'] };
  const snapshot = nodeIn(MODES['NVIDIA envvar'], runtime, { a: { recorded: [], given: [0], container } });
  expect(devicesOf('a', snapshot).map(({ id }) => id)).toEqual([uuid('a')]);
});

it.each([
  [visible(uuid('a')), { resource: NVIDIA, id: uuid('a') }],
  [{ env: ['PCIDEVICE_X=0000:3b:02.0'] }, { resource: 'PCI', id: '0000:3b:02.0' }],
])("shows what two pods name, where the node's offer is unknown: %j", (fields, expected) => {
  const devicesWith = (other) =>
    runtimeViewIn(running(node([]), [inspected('a', fields), inspected('b', other)])).devices;
  expect(devicesWith(fields)).toMatchObject(Array(2).fill({ ...expected, isExclusive: null }));
  expect(devicesWith({})).toEqual([]);
});

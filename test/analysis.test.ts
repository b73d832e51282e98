// The rules of the findings, one at a time.
import { describe, expect, it } from 'vitest';
import { check } from '../src/analysis/check.ts';
import { diff } from '../src/analysis/diff.ts';
import { inventoryOf } from '../src/analysis/inventory.ts';
import { advanceWatch, startWatch } from '../src/analysis/watch.ts';
import { deviceIdMatcher } from '../src/model/device-id.ts';
import { withCheckpoints, withPodList } from '../src/model/evidence.ts';
import { filterSnapshot, NO_FILTER } from '../src/model/filter.ts';
import { globMatcher } from '../src/model/glob.ts';
import { parseDuration } from '../src/model/quantity.ts';
import type { Snapshot } from '../src/model/snapshot.ts';
import { claim, deviceCheckpoint, GPU, gpus, node, offering, pod, status } from './support/nodes.ts';
import { alarms, brief } from './support/podres.ts';
import { read } from './support/read.ts';

const FIRST = { kubeletStartedAt: '2026-03-01T10:00:00.000Z', bootId: 'a' };
const RESTARTED = { ...FIRST, kubeletStartedAt: '2026-03-01T11:00:00.000Z' };
const REBOOTED = { ...RESTARTED, bootId: 'b' };
const BOTH_APIS = { apis: ['v1', 'v1alpha1'] };
const IN_BOTH = { listedBy: ['v1', 'v1alpha1'] };
const asking = (count: number, state = 'running') => ({
  containers: [{ name: 'main', role: 'app', state, requests: [{ resource: GPU, count }], claims: [] }],
});

describe('diff, after pod a held G0', () => {
  const before = node([pod('a', gpus('G0'))], FIRST);

  it.each([
    ['it has nothing after a restart', node([pod('a')], RESTARTED), ['fault allocation-lost a G0']],
    ['it has nothing, and nothing more is known', node([pod('a')]), ['fault allocation-lost a G0']],
    ['it has nothing under the same kubelet', node([pod('a')], FIRST), ['note allocation-released a G0']],
    [
      'it has nothing and is Running',
      node([pod('a', {}, { phase: 'Running' })], FIRST),
      ['fault allocation-lost a G0'],
    ],
    [
      'it Succeeded',
      node([pod('a', {}, { phase: 'Succeeded' })], RESTARTED),
      ['note pod-finished a', 'note allocation-released a G0'],
    ],
    [
      'it Failed',
      node([pod('a', {}, { phase: 'Failed' })], RESTARTED),
      ['warning allocation-released a G0', 'note pod-finished a'],
    ],
    [
      'it left v1 only',
      node([pod('a', {}, { listedBy: ['v1alpha1'] })], { ...FIRST, ...BOTH_APIS }),
      ['note pod-finished a', 'note allocation-released a G0'],
    ],
    ['it is gone after a restart', node([], RESTARTED), ['warning allocation-released a G0', 'note pod-removed a']],
    ['it has more', node([pod('a', gpus('G0', 'G1'))], RESTARTED), ['note allocation-gained a G1']],
    ['it has another after a restart', node([pod('a', gpus('G1'))], RESTARTED), ['fault allocation-changed a G1']],
    ['it has another under the same kubelet', node([pod('a', gpus('G1'))], FIRST), ['note allocation-changed a G1']],
  ])('%s', (_, after, expected) => {
    expect(brief(diff(before, after).findings)).toEqual(expected);
  });

  it('sees the conflict that List does not show, but not after a reboot', () => {
    const pods = [pod('a', gpus('G1')), pod('b', gpus('G0'))];
    expect(alarms(diff(before, node(pods, RESTARTED)).findings)).toEqual([
      'fault allocation-changed a G1',
      'fault double-allocation b G0',
    ]);
    expect(alarms(diff(before, node(pods, REBOOTED)).findings)).toEqual(['fault allocation-changed a G1']);
  });

  it('reports a conflict only when it is new or has grown', () => {
    const two = node([pod('a', gpus('G0')), pod('b', gpus('G0'))]);
    expect(alarms(diff(before, two).findings)).toEqual(['fault double-allocation a G0']);
    expect(diff(two, two).findings).toEqual([]);
    expect(alarms(diff(two, node([...two.pods, pod('c', gpus('G0'))])).findings)).toEqual([
      'fault double-allocation a G0',
    ]);
  });

  it('releases and gains for a new UID under the old name', () => {
    const [old, recreated] = [pod('a', gpus('G0'), { uid: 'u1' }), pod('a', gpus('G1'), { uid: 'u2' })];
    expect(brief(diff(node([old], FIRST), node([recreated], FIRST)).findings)).toEqual([
      'note allocation-released a G0',
      'note pod-recreated a',
      'note allocation-gained a G1',
    ]);
  });

  it('calls a pod lost that a checkpoint has dropped while the pod list has it Running', async () => {
    const [full, emptied] = await Promise.all([read(deviceCheckpoint({ u1: ['G0'] })), read(deviceCheckpoint({}))]);
    const after = withPodList(emptied, [status('a', 'Running', { uid: 'u1' })]);
    expect(brief(diff(full, after).findings)).toEqual(['fault allocation-lost a G0']);
  });
});

describe('diff leaves out what one side cannot see', () => {
  const whole = node([pod('a', { ...gpus('G0'), cpuIds: [2] }), pod('b', gpus('G1')), pod('idle')]);

  it.each([{ pod: 'a' }, { resource: 'cpu' }, { holding: true }, { container: 'none' }])(
    'under the filter %o',
    (filter) => {
      const filtered = filterSnapshot(whole, { ...NO_FILTER, ...filter });
      for (const { findings, caveats } of [diff(filtered, whole), diff(whole, filtered)]) {
        expect(findings).toEqual([]);
        expect(caveats[0]).toContain('covers only');
      }
    },
  );

  it('but still finds a loss against a filtered BEFORE', () => {
    const before = filterSnapshot(whole, { ...NO_FILTER, resource: '*gpu' });
    expect(brief(diff(before, node([pod('a'), pod('b', gpus('G1'))])).findings)).toEqual([
      'fault allocation-lost a G0',
    ]);
  });

  it('such as a finished pod that only the side with both APIs has', () => {
    const both = node([pod('a', {}, IN_BOTH), pod('done', {}, { listedBy: ['v1alpha1'] })], BOTH_APIS);
    expect([diff(both, node([pod('a')])).findings, diff(node([pod('a')]), both).findings]).toEqual([[], []]);
  });

  it('such as a pod that finished long before only AFTER got a pod list', () => {
    const before = node([pod('done')], { capturedAt: '2026-03-01T10:00:00.000Z' });
    const finished = (finishedAt: string) => withPodList(before, [status('done', 'Succeeded', { finishedAt })]);
    expect(diff(before, finished('2026-02-01T00:00:00Z')).findings).toEqual([]);
    expect(brief(diff(before, finished('2026-03-01T10:05:00Z')).findings)).toEqual(['note pod-finished done']);
  });

  it('such as claims from before and after their devices got names', () => {
    const unnamed = claim('c', null, { driver: null, pool: null, cdi: ['a.io/gpu=0'] });
    const { findings, caveats } = diff(
      node([pod('a', { claims: [unnamed] })]),
      node([pod('a', { claims: [claim('c', 'gpu-0')] })]),
    );
    expect([findings, caveats]).toEqual([[], [expect.stringContaining('DRA claims')]]);
  });

  it('and refuses two sides with nothing in common', async () => {
    const cpus = await read({ policyName: 'static', defaultCpuSet: '0-3', checksum: 1 });
    const devices = await read(deviceCheckpoint({ u1: ['G0'] }));
    expect(() => diff(cpus, devices)).toThrow('nothing in common');
  });
});

describe('a checkpoint without names against a List without UIDs', () => {
  it('says that equal assignments prove little', async () => {
    const { findings, caveats } = diff(
      await read(deviceCheckpoint({ u1: ['G0'] })),
      node([pod('a'), pod('b', gpus('G0'))]),
    );
    expect([findings, caveats]).toEqual([
      [],
      expect.arrayContaining([expect.stringContaining('unchanged if another pod now has it')]),
    ]);
  });

  it('does not pair pods that share only a part of what they hold', () => {
    const entry = pod('', { ...gpus('G0'), cpuIds: [1] }, { namespace: null, name: null, uid: 'u1', listedBy: [] });
    const before = node([entry], { apis: [], reports: ['devices', 'cpus'] });
    expect(alarms(diff(before, node([pod('b', { ...gpus('G0'), cpuIds: [2] })])).findings)).toEqual([
      'warning allocation-released u1 1',
      'warning allocation-released u1 G0',
    ]);
  });
});

it('says that a loss looks like a release where AFTER hides idle pods', () => {
  const after = filterSnapshot(node([pod('a')]), { ...NO_FILTER, holding: true });
  expect(diff(node([pod('a', gpus('G0'))]), after).caveats).toContainEqual(
    expect.stringContaining('as if it had released it'),
  );
});

it('trusts no empty List that the evidence contradicts', async () => {
  const { checkpoints } = await read(deviceCheckpoint({ u1: ['G0'] }));
  const empty = withCheckpoints(node([], offering('G0')), checkpoints);
  expect([check(empty).caveats, inventoryOf(empty).devices]).toEqual([[expect.stringContaining('lists no pod')], []]);
  expect(alarms(check(withPodList(empty, [status('a', 'Running', { uid: 'u1' })])).findings)).toEqual([
    'warning checkpoint-mismatch a',
  ]);
});

describe('a List of static pods only', () => {
  const HASH = 'a'.repeat(32);
  const listed = (fields: object) =>
    node([pod('etcd-n1', gpus('G1'), fields)], { ...offering('G0', 'G1', 'G2'), node: 'n1' });
  const recording = async (snapshot: Snapshot, entries: Record<string, string[]>) =>
    withCheckpoints(snapshot, (await read(deviceCheckpoint(entries))).checkpoints);
  const states = (snapshot: Snapshot) => inventoryOf(snapshot).devices.map(({ id, state }) => `${id} ${state}`);

  it.each([
    ['UID', { uid: HASH }, []],
    ['name', {}, [expect.stringContaining('checkpoints were not compared')]],
  ])('told by %s, frees nothing while the checkpoint has other pods', async (_, fields, otherCaveats) => {
    const snapshot = await recording(listed(fields), { u1: ['G0'], [HASH]: ['G1'] });
    expect([check(snapshot).caveats, states(snapshot)]).toEqual([
      [expect.stringContaining('only static pods'), ...otherCaveats],
      ['G1 held'],
    ]);
    const statuses = [status('a', 'Running', { uid: 'u1' }), status('etcd-n1', 'Running', { uid: HASH })];
    expect(alarms(check(withPodList(snapshot, statuses)).findings)).toEqual(['warning checkpoint-mismatch a']);
  });

  it('is believed where no other pod is known, as on a standalone kubelet', async () => {
    const snapshot = await recording(listed({ uid: HASH }), { [HASH]: ['G1'], ['b'.repeat(32)]: ['G0'] });
    expect([check(snapshot).caveats, states(snapshot)]).toEqual([[], ['G0 free', 'G1 held', 'G2 free']]);
  });
});

it('warns, and no more, when CPUs or memory are lost or swapped', () => {
  const memory = [{ type: 'memory', bytes: 2 ** 30, numaNodes: [0] }];
  const before = node([pod('a', { cpuIds: [2], memory }), pod('b', { cpuIds: [3] })], FIRST);
  const after = node([pod('a', { cpuIds: [3] }), pod('b', { cpuIds: [2] })], RESTARTED);
  expect(brief(diff(before, after).findings)).toEqual([
    'warning allocation-lost a 1Gi@0',
    'warning allocation-changed a 3',
    'warning allocation-changed b 2',
  ]);
});

describe('check', () => {
  const otherResource = { devices: [{ resource: 'other.io/gpu', id: 'G0', numaNodes: [] }] };

  it.each([
    ['one ID under two resource names', [pod('a', gpus('G0')), pod('b', otherResource)], []],
    ['a holder that has finished', [pod('a', gpus('G0')), pod('b', gpus('G0'), { phase: 'Failed' })], []],
    ['a shared claim', [pod('a', { claims: [claim('c', 'd')] }), pod('b', { claims: [claim('c', 'd')] })], []],
    [
      'two shares',
      [
        pod('a', { claims: [claim('c', 'd', { shareId: '1' })] }),
        pod('b', { claims: [claim('e', 'd', { shareId: '2' })] }),
      ],
      [],
    ],
    [
      'two claims',
      [pod('a', { claims: [claim('c', 'd')] }), pod('b', { claims: [claim('e', 'd')] })],
      ['warning double-allocation a pool/d'],
    ],
    ['the shared pool', [pod('a', { cpuIds: [0, 1] }), pod('b', { cpuIds: [0, 1] })], []],
    [
      'one CPU in two pods',
      [pod('a', { cpuIds: [1] }), pod('b', { cpuIds: [1] }), pod('c')],
      ['fault double-allocation a 1'],
    ],
    [
      'three pods on two IDs',
      ['a', 'b', 'c'].map((name) => pod(name, gpus('G0', 'G1'))),
      ['fault double-allocation a G0,G1'],
    ],
  ])('judges %s', (_, pods, expected) => {
    expect(alarms(check(node(pods)).findings)).toEqual(expected);
  });

  it.each([
    ['a plugin provides it', offering('G0'), asking(1), ['fault request-unmet a']],
    ['it may be a mere number on the Node', {}, asking(1), ['warning request-unmet a']],
    ['the container is not running', offering('G0'), asking(1, 'waiting'), []],
  ])('judges an unmet request where %s', (_, fields, spec, expected) => {
    expect(brief(check(withPodList(node([pod('a')], fields), [status('a', 'Running', spec)])).findings)).toEqual(
      expected,
    );
  });

  it.each([
    ['TopologyAffinityError', ['fault admission-failed a']],
    ['SMTAlignmentError', ['fault admission-failed a']],
    [`OutOf${GPU}`, ['fault admission-failed a']],
    ['OutOfcpu', []],
    ['Evicted', []],
  ])('judges a pod that failed with %s', (reason, expected) => {
    expect(alarms(check(withPodList(node([pod('a')]), [status('a', 'Failed', { reason })])).findings)).toEqual(
      expected,
    );
  });

  it("compares a live pod with the checkpoint, and passes over a dead pod's entry", async () => {
    const { checkpoints } = await read(deviceCheckpoint({ u1: ['G1'], dead: ['G0'] }));
    const listed = withPodList(node([pod('a', gpus('G0'))]), [status('a', 'Running', { uid: 'u1' })]);
    expect(check(withCheckpoints(listed, checkpoints)).findings).toMatchObject([
      { code: 'checkpoint-mismatch', ids: ['G0'], previousIds: ['G1'] },
    ]);
  });

  it('says which pods a pod list of one namespace leaves unknown', () => {
    const { caveats } = check(withPodList(node([pod('a'), pod('b')]), [status('a', 'Running')]));
    expect(caveats).toEqual([expect.stringMatching(/pod list lacks.*: ns\/b\.$/)]);
  });

  it('names the expected pod that is missing', () => {
    expect(brief(check(node([pod('a')]), ['a', 'ns/b-*']).findings)).toEqual(['fault missing-pod b-*']);
  });

  it("narrows a whole cluster's pod list to the node, whatever its host name", () => {
    const statuses = [
      status('a', 'Running', { node: 'n1' }),
      status('b', 'Failed', { node: 'n2', reason: 'UnexpectedAdmissionError' }),
    ];
    const joined = withPodList(node([pod('a')], { node: 'host' }), statuses);
    expect([joined.podList?.length, joined.pods[0].phase, check(joined).findings]).toEqual([1, 'Running', []]);
    expect(withPodList(node([pod('c')]), statuses)).toMatchObject({
      podList: null,
      caveats: [expect.stringContaining('no pod of this node')],
    });
  });
});

describe('watch', () => {
  function watchOver(first: Snapshot, ...polls: Snapshot[]) {
    let state = startWatch(first);
    const findings = polls.flatMap((snapshot) => {
      const step = advanceWatch(state, snapshot);
      state = step.state;
      return step.findings;
    });
    return { state, findings: brief(findings) };
  }
  const healthy = node([pod('a', gpus('G0'))], FIRST);
  const lost = node([pod('a')], RESTARTED);

  it('says nothing of a pod seen without its devices for one poll', () => {
    expect(watchOver(healthy, lost, { ...healthy, ...RESTARTED }, { ...healthy, ...RESTARTED }).findings).toEqual([]);
  });

  it('remembers a loss, and reports the double allocation once', () => {
    const taken = node([pod('a'), pod('b', gpus('G0'))], RESTARTED);
    expect(watchOver(healthy, lost, lost, lost, taken, taken, taken, taken).findings).toEqual([
      'fault allocation-lost a G0',
      'fault double-allocation b G0',
      'note pod-added b',
      'note allocation-gained b G0',
    ]);
  });

  it('forgets a loss when its holder goes', () => {
    const next = node([pod('b', gpus('G0'))], RESTARTED);
    const { state, findings } = watchOver(healthy, lost, lost, next, next);
    expect([state.losses, findings.filter((line) => line.includes('double'))]).toEqual([[], []]);
  });
});

it.each([
  ['gpu-56539', 'GPU-56539fa6-a4ca-44eb-bd5d-fbb8278ed996::1', true],
  ['56539FA6', 'GPU-56539fa6-a4ca-44eb-bd5d-fbb8278ed996', true],
  ['GPU-x::1', 'GPU-x::10', false],
  ['GPU-x', 'GPU-x::10', true],
  ['nvidia1', 'nvidia10', false],
  ['nvidia1', 'nvidia1/gi4/vgpu0', true],
  ['GPU-1', 'GPU-10', false],
  ['3B:02.1', '0000:3b:02.1', true],
  ['00000000:3B:02.1', '0000:3b:02.1', true],
  ['0001:3b:02.1', '0000:3b:02.1', false],
])('the ID %s matches %s: %s', (query, id, expected) => {
  expect(deviceIdMatcher(query)(id)).toBe(expected);
});

it.each([
  ['*gpu', 'nvidia.com/gpu', true],
  ['a?c', 'abc', true],
  ['train-[0-3]', 'train-4', false],
  ['train-[!0-3]', 'train-4', true],
  ['a.c', 'abc', false],
  ['*a*a*a*a*a*a*a*a*b', 'a'.repeat(200), false],
])('the glob %s matches %s: %s', (glob, text, expected) => {
  expect(globMatcher(glob)(text)).toBe(expected);
});

it('reads durations as kubectl does', () => {
  expect(['1m30s', '1.5s', '250ms', '0', '5', '5 s', '-1s', ''].map(parseDuration)).toEqual([
    90_000,
    1500,
    250,
    0,
    5000,
    null,
    null,
    null,
  ]);
});

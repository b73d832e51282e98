import { describe, expect, it } from 'vitest';
import {
  check,
  fromCheckpoints,
  hasCaveat,
  hintOf,
  linesOf,
  messageOf,
  withCheckpoints,
  withPodList,
} from '../../support/analysis.ts';
import {
  ALPHA_API,
  checkpoint,
  claiming,
  cpus,
  device,
  entry,
  GPU,
  gpus,
  IN_ALPHA,
  memory,
  NIC,
  node,
  pod,
  status,
} from '../../support/nodes.ts';

const CODE = 'checkpoint-mismatch';
const a = (held = {}, fields = {}) => pod('a', held, { uid: 'u1', ...fields });
const joined = (pods, kind, entries, fields = {}) => withCheckpoints(node(pods, fields), [checkpoint(kind, entries)]);
const other = (held) => pod('b', held, { uid: 'u2' });
const DRA = claiming('c', 'd');
const withOtherClaim = (listed) =>
  joined([listed, other(claiming('e', 'f'))], 'claims', [entry('u1', DRA), entry('u2', claiming('e', 'f'))]);

it.each([
  ['the same devices', joined([a({ ...gpus('G0'), ...cpus(1) })], 'devices', [entry('u1', gpus('G0'))]), []],
  ['other devices', joined([a(gpus('G0'))], 'devices', [entry('u1', gpus('G1'))]), ['warning a#u1/main gpu G0 was G1']],
  ['devices in List only', joined([a(gpus('G0'))], 'devices', []), ['warning a#u1/main gpu G0']],
  ['devices in the file only', joined([a()], 'devices', [entry('u1', gpus('G0'))]), ['note a#u1/main gpu was G0']],
  [
    'one of two resources',
    joined([a({ devices: [device('G0'), device('N0', [], NIC)] })], 'devices', [
      entry('u1', { devices: [device('N0', [], NIC)] }),
    ]),
    ['warning a#u1/main gpu G0'],
  ],
  ['the entry of a pod that is gone', joined([a()], 'devices', [entry('dead', gpus('G0'))]), []],
  ['a finished pod', joined([a(gpus('G0'), { phase: 'Succeeded' })], 'devices', []), []],
  ['a pod without a UID', joined([pod('a', gpus('G0'))], 'devices', []), []],
  ['an init container', joined([a()], 'devices', [entry('u1', { name: 'init', ...gpus('G0') })]), []],
  ['a checkpoint without UIDs', joined([a(cpus(1))], 'cpus', [entry(null, cpus(2)), entry('u2', cpus(3))]), []],
  ['CPUs in the file only', joined([a()], 'cpus', [entry('u1', cpus(1))]), ['note a#u1/main cpu was 1']],
  ['CPUs against v1alpha1', joined([a({}, IN_ALPHA)], 'cpus', [entry('u1', cpus(1))], ALPHA_API), []],
  ['memory, where List shows none at all', joined([a(gpus('G0'))], 'memory', [entry('u1', memory(1))]), []],
  [
    'memory, where List shows some',
    joined([a(gpus('G0')), other(memory(2))], 'memory', [entry('u1', memory(1)), entry('u2', memory(2))]),
    ['note a#u1/main memory was 1Gi@0'],
  ],
  ['claims behind a closed feature gate', joined([a({}, { phase: 'Running' })], 'claims', [entry('u1', DRA)]), []],
  ['the same claims', withOtherClaim(a(DRA)), []],
  ['another claimed device', withOtherClaim(a(claiming('c', 'x'))), ['warning a#u1 dra.example.com pool/x was pool/d']],
  ['a claim that is not prepared yet', withOtherClaim(a({}, { phase: 'Pending' })), []],
  [
    'the claim of a running pod',
    withOtherClaim(a({}, { phase: 'Running' })),
    ['warning a#u1 dra.example.com was pool/d'],
  ],
  ['checkpoints alone', fromCheckpoints(checkpoint('devices', [entry('u1', gpus('G0'))])), []],
])('judges %s', (_, snapshot, expected) => {
  expect(linesOf(CODE, check(snapshot))).toEqual(expected);
});

describe("a pod whose devices are in a stranger's entry", () => {
  const snapshot = joined([a(gpus('G0'))], 'devices', [entry('new', gpus('G0'))]);

  it('may have been recreated', () => {
    expect(linesOf(CODE, check(snapshot))).toEqual([]);
  });

  it('is a mismatch once a pod list confirms its UID', () => {
    const confirmed = withPodList(snapshot, [status('a', 'Running', { uid: 'u1' })]);
    expect(linesOf(CODE, check(confirmed))).toEqual(['warning a#u1/main gpu G0']);
  });

  it("is a mismatch if the entry is a listed pod's", () => {
    const swapped = joined([a(gpus('G0')), other({})], 'devices', [entry('u2', gpus('G0'))]);
    expect(linesOf(CODE, check(swapped))).toEqual(['warning a#u1/main gpu G0', 'note b#u2/main gpu was G0']);
  });
});

it.each([
  [
    'devices',
    gpus('G0'),
    `ns/a (container main) has ${GPU} G0 in the kubelet's answer and no ${GPU} in kubelet_internal_checkpoint.`,
  ],
  ['cpus', cpus(1), "ns/a (container main) has CPU 1 in the kubelet's answer and no cpu in cpu_manager_state."],
  [
    'memory',
    memory(1),
    "ns/a (container main) has memory 1Gi@0 in the kubelet's answer and no memory in memory_manager_state.",
  ],
  [
    'claims',
    DRA,
    "ns/a has dra.example.com pool/d in the kubelet's answer and no dra.example.com in dra_manager_state.",
  ],
])('names the checkpoint of %s', (kind, held, message) => {
  const result = check(joined([a(held)], kind, []));
  expect(messageOf(CODE, result)).toBe(message);
  expect(hintOf(CODE, result)).toMatch(/believe the checkpoint.*read-only disk/);
});

describe('a kubelet without its API server', () => {
  const HASH = 'a'.repeat(32);
  const entries = [entry('u1', gpus('G0')), entry('u2', gpus('G2')), entry(HASH, gpus('G1'))];
  const statuses = [status('a', 'Running', { uid: 'u1' }), status('b', 'Pending', { uid: 'u2' })];

  it.each([
    ['no pod', [], statuses],
    ['only static pods', [pod('etcd', gpus('G1'))], [...statuses, status('etcd', 'Running', { uid: HASH })]],
  ])('lists %s, and lacks those that are running', (listed, pods, podList) => {
    const result = check(withPodList(joined(pods, 'devices', entries), podList));
    expect(linesOf(CODE, result)).toEqual(['warning a#u1/main gpu was G0']);
    expect(result.gaps.find(({ code }) => code === 'no-api-server').message).toContain(`lists ${listed}`);
  });

  it('is not suspected once it lists another pod', () => {
    const snapshot = withPodList(joined([other(gpus('G2'))], 'devices', entries), statuses);
    expect(linesOf(CODE, check(snapshot))).toEqual([]);
  });
});

it.each([
  ['no pod has a UID', joined([pod('a')], 'devices', [entry('u1', gpus('G0'))]), true],
  ['one pod has a UID', joined([a(), pod('b')], 'devices', [entry('u1', gpus('G0'))]), false],
  ['the checkpoint is empty', joined([pod('a')], 'devices', []), false],
  [
    'only one checkpoint is empty',
    withCheckpoints(joined([pod('a')], 'devices', []), [checkpoint('cpus', [entry('u1', cpus(1))])]),
    true,
  ],
])('says whether it could not compare when %s', (_, snapshot, expected) => {
  expect(hasCaveat(check(snapshot))).toBe(expected);
});

it.each([
  ['it runs', 'Running', ['warning']],
  ['it may have finished', null, ['note']],
  ['it has yet to start', 'Pending', []],
])('judges an entry for a pod that List shows without it when %s', (_, phase, expected) => {
  const snapshot = withCheckpoints(node([pod('a', {}, { uid: 'u1', phase })]), [
    checkpoint('devices', [entry('u1', gpus('G0'))]),
  ]);
  const found = check(snapshot).findings.filter(({ code }) => code === 'checkpoint-mismatch');
  expect(found.map(({ severity }) => severity)).toEqual(expected);
  expect(found.map(({ hint }) => hint.includes('probably finished'))).toEqual(expected.map((each) => each === 'note'));
});

it.each([
  ["the pod's own CPUs", 'cpus', cpus(1, 2), cpus(2), []],
  ['other CPUs', 'cpus', cpus(1, 2), cpus(2, 3), ['warning a#u1/main cpu was 2,3']],
  ["the pod's own memory", 'memory', memory(2), memory(1), []],
])('judges a container that is listed with nothing and recorded with %s', (_, kind, ofPod, recorded, expected) => {
  const file = checkpoint(kind, [{ ...entry('u1', recorded), ...ofPod }]);
  const snapshot = withCheckpoints(node([pod('a', {}, { uid: 'u1', phase: 'Running', ...ofPod })]), [file]);
  expect(linesOf('checkpoint-mismatch', check(snapshot))).toEqual(expected);
});

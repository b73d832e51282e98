import { describe, expect, it } from 'vitest';
import { check, gapsIn, linesOf, messageOf } from '../../../support/analysis.ts';
import { claiming, node, pod } from '../../../support/nodes.ts';
import { AMD, holding, inspected, NVIDIA, offer, running, uuid, visible } from '../../../support/runtime.ts';

const CODE = 'double-allocation';
const [A, B] = [uuid('a'), uuid('b')];
const FORGOTTEN = node([pod('old'), pod('new', holding(NVIDIA, A))], offer(NVIDIA, A, B));

it.each(['containerd', 'cri-o'])('names both pods under %s, the forgotten one first', (runtime) => {
  const result = check(
    running(
      FORGOTTEN,
      ['new', 'old'].map((name) => inspected(name, { runtime, ...visible(A) })),
    ),
  );
  expect(linesOf(CODE, result)).toEqual([`fault old#uold/main ${NVIDIA} ${A} with new#unew/main`]);
  expect(messageOf(CODE, result)).toContain('The kubelet has forgotten that ns/old has it.');
  expect(result.findings[0].witnesses).toEqual(['runtime']);
});

it.each([
  ['has another GPU', visible(B)],
  ['has exited', { state: 'EXITED', ...visible(A) }],
  ['has not started', { state: 'CREATED', ...visible(A) }],
  ['is privileged', { privileged: true, specNodes: ['/dev/nvidia0'] }],
  ['only sees all GPUs', visible('all')],
])('is quiet where the other container %s', (_, fields) => {
  expect(linesOf(CODE, check(running(FORGOTTEN, [inspected('new', visible(A)), inspected('old', fields)])))).toEqual(
    [],
  );
});

it('lets the containers of one pod share', () => {
  const containers = ['main', 'helper'].map((name) => inspected('new', { name, ...visible(A) }));
  expect(linesOf(CODE, check(running(FORGOTTEN, containers)))).toEqual([]);
});

it.each([
  ['replicas', node([pod('old'), pod('new')], offer(NVIDIA, `${A}::0`, `${A}::1`))],
  ['tokens', node([pod('old'), pod('new')], offer(NVIDIA, `${A}-0`, `${A}-1`))],
  ['a lender', node([pod('old'), pod('new'), pod('r', holding(NVIDIA, A), { namespace: 'kai-resource-reservation' })])],
])('lets pods share a GPU through %s', (_, snapshot) => {
  const { findings } = check(running(snapshot, [inspected('old', visible(A)), inspected('new', visible(A))]));
  expect(findings).toEqual([]);
});

it('proves it by a device node that nothing names', () => {
  const snapshot = node([pod('old'), pod('new', holding(AMD, '0000:19:00.0'))]);
  const containers = ['old', 'new'].map((name) => inspected(name, { nodes: ['/dev/kfd', '/dev/dri/renderD128'] }));
  expect(linesOf(CODE, check(running(snapshot, containers)))).toEqual([
    `fault old#uold/main ${AMD} /dev/dri/renderD128 with new#unew/main`,
  ]);
});

it('tells a force-deleted pod from its successor of the same name', () => {
  const successor = inspected('new', { startedAt: '2026-03-01T10:00:00Z', ...visible(A) });
  const result = check(running(FORGOTTEN, [successor, inspected('new', { uid: 'was', ...visible(A) })]));
  expect(linesOf(CODE, result)).toEqual([`fault new#was/main ${NVIDIA} ${A} with new#unew/main`]);
  expect(result.findings[0]).toMatchObject({
    cause: 'force-deleted',
    message: `ns/new (old UID was, container main) and ns/new (container main) both run with ${NVIDIA} ${A}. The kubelet has only the new pod of that name.`,
    hint: expect.stringMatching(/^The old pod's container was-main runs on/),
  });
});

it('lets pods share a DRA device only with the knowledge of the kubelet', () => {
  const claimed = claiming('c', 'd0', { cdi: ['x.io/d=0'] });
  const containers = ['old', 'new'].map((name) => inspected(name, { cdi: ['x.io/d=0'] }));
  const conflicts = (old) => linesOf(CODE, check(running(node([pod('old', old), pod('new', claimed)]), containers)));
  expect(conflicts(claimed)).toEqual([]);
  expect(conflicts({})).toEqual(['fault old#uold/main dra.example.com pool/d0 with new#unew/main']);
});

describe('what it could not tell', () => {
  const gapsOf = (snapshot) => gapsIn({ gaps: check(snapshot).gaps.filter(({ skipped }) => skipped.includes(CODE)) });
  const holder = (resource, id) => node([pod('a', holding(resource, id))], offer(resource, id));

  it.each([
    ['no runtime', FORGOTTEN, ['runtime']],
    ['no runtime and no devices', node([pod('a')], offer(NVIDIA)), []],
    ['a runtime that shows the devices', running(holder(NVIDIA, A), [inspected('a', visible(A))]), []],
    [
      'a runtime that tells none',
      running(holder(NVIDIA, A), [inspected('a', { runtime: 'cri-dockerd' })]),
      ['cannot-tell'],
    ],
    ['an unknown vendor', running(holder('example.com/fpga', 'f0'), [inspected('a')]), ['cannot-tell']],
    ['IDs that only count', running(holder('devices.kubevirt.io/kvm', 'kvm0'), [inspected('a')]), []],
    ['a GPU that is in no record', running(node([pod('a')]), [inspected('a', visible(A))]), ['allocatable']],
  ])('with %s', (_, snapshot, expected) => {
    expect(gapsOf(snapshot)).toEqual(expected);
  });
});

const HOLDERS = ['a', 'b', 'c'].map((name) => pod(name, holding(NVIDIA, A)));
const sharing = (pods, ...names) =>
  check(
    running(
      node(pods, offer(NVIDIA, A, B)),
      names.map((name) => inspected(name, visible(A))),
    ),
  );
const label = (name) => `ns/${name} (container main)`;
const WITH_A = `run with ${NVIDIA} ${A}.`;

it.each([
  [
    'records for all three',
    sharing(HOLDERS, 'a', 'b', 'c'),
    `${label('a')} and ${label('b')}, ${label('c')} all ${WITH_A}`,
    null,
  ],
  [
    'has forgotten for one',
    sharing([HOLDERS[0], pod('b')], 'a', 'b'),
    `${label('b')} and ${label('a')} both ${WITH_A} The kubelet has forgotten that ns/b has it.`,
    null,
  ],
  [
    'records for one, and has dropped the other',
    sharing([HOLDERS[0]], 'a', 'b'),
    `${label('b')} and ${label('a')} both ${WITH_A} The kubelet no longer has the pod ns/b.`,
    'force-deleted',
  ],
  [
    'records for one, and counts the other as finished',
    sharing([HOLDERS[0], pod('b', {}, { phase: 'Failed' })], 'a', 'b'),
    `${label('b')} and ${label('a')} both ${WITH_A} The kubelet counts ns/b as finished.`,
    null,
  ],
])('blames the right pod for a device that the kubelet %s', (_, { findings }, message, cause) => {
  expect(findings.filter(({ code }) => code === CODE)).toMatchObject([{ message, cause }]);
});

it('gives one finding for each set of pods that share', () => {
  const C = uuid('c');
  const snapshot = node([pod('a'), pod('b'), pod('c')], offer(NVIDIA, A, B, C));
  const containers = [
    inspected('a', visible(`${A},${B},${C}`)),
    inspected('b', visible(`${A},${B}`)),
    inspected('c', visible(C)),
  ];
  expect(linesOf(CODE, check(running(snapshot, containers)))).toEqual([
    `fault a#ua/main ${NVIDIA} ${A},${B} with b#ub/main`,
    `fault a#ua/main ${NVIDIA} ${C} with c#uc/main`,
  ]);
});

import { describe, expect, it } from 'vitest';
import { podsEvidence } from '../../src/evidence/pods/pod-list.ts';
import { refusalOf } from '../../src/model/refusal.ts';
import { entry, gpus, node, pod, status } from '../support/nodes.ts';

const read = (spec: object, podStatus = {}) =>
  podsEvidence.parse({ kind: 'Pod', metadata: { name: 'p' }, spec, status: podStatus })[0];

describe('the class of a pod whose status has none', () => {
  const limits = { cpu: '2', memory: '1Gi' };
  it.each([
    [{ limits }, [], 'Guaranteed'],
    [{ limits, requests: { cpu: '2000m', memory: '1024Mi' } }, [], 'Guaranteed'],
    [{ limits, requests: { cpu: '1' } }, [], null],
    [{ limits: { cpu: '2' } }, [], null],
    [{ limits }, [{ name: 'init' }], null],
  ])('with %j and init containers %j is %s', (resources, initContainers, qosClass) => {
    expect(read({ containers: [{ name: 'main', resources }], initContainers })).toMatchObject({ qosClass });
  });
});

it('ties an extended resource that DRA provides to its claim, in its own container only', () => {
  const requestMappings = [{ containerName: 'main', resourceName: 'example.com/gpu', requestName: 'r0' }];
  const containers = [{ name: 'main', resources: { limits: { 'example.com/gpu': 1 } } }, { name: 'other' }];
  expect(
    read({ containers }, { extendedResourceClaimStatus: { resourceClaimName: 'c', requestMappings } }),
  ).toMatchObject({
    claimNames: [{ alias: 'c', name: 'c' }],
    containers: [{ requests: [], claimRequests: [{ alias: 'c', request: 'r0' }] }, { claimRequests: [] }],
  });
});

it("takes one node's list for checkpoints that name no pod and no node, but not for a node with other pods", () => {
  const list = [status('new', 'Running', { node: 'a', uid: 'u2' })];
  const ofCheckpoints = node([entry('u1', gpus('G0'))]);
  expect(podsEvidence.forNode(list, ofCheckpoints)).toEqual(list);
  expect(podsEvidence.forNode([...list, status('x', 'Running', { node: 'b' })], ofCheckpoints)).toBeNull();
  expect(podsEvidence.forNode(list, node([pod('old')]))).toBeNull();
});

const CDI = 'CDI device injection failed: unresolvable CDI devices a.io/gpu=0';

it.each([
  [{ reason: 'CreateContainerError', message: CDI }, null, 'CreateContainerError', 'cdi-missing'],
  [{ reason: 'CrashLoopBackOff' }, { reason: 'StartError', message: CDI }, 'CrashLoopBackOff', 'cdi-missing'],
  [{ reason: 'CrashLoopBackOff' }, { reason: 'Error', message: CDI }, 'CrashLoopBackOff', undefined],
  [{ reason: 'rpc error: hunter2' }, null, null, undefined],
])('tells why a container waits with %j after %j', (waiting, terminated, reason, kind) => {
  const containerStatuses = [{ name: 'main', state: { waiting }, lastState: { terminated } }];
  const [kept] = read({ containers: [{ name: 'main' }] }, { containerStatuses }).containers;
  expect([kept.waiting.reason, kept.waiting.problem?.kind]).toEqual([reason, kind]);
});

it.each([
  [{}, null],
  [{ ownerReferences: [{ kind: 'Workload' }, { kind: 'Job', controller: true }] }, 'Job'],
  [{ annotations: { 'kubernetes.io/config.hash': 'h' } }, 'Node'],
])('gives a pod with %j the controller %s', (metadata, controller) => {
  expect(podsEvidence.parse({ kind: 'Pod', metadata: { name: 'p', ...metadata } })).toMatchObject([{ controller }]);
});

it("keeps the times of a pod's life, and its last run", () => {
  const metadata = { name: 'p', deletionTimestamp: '3', finalizers: ['a.io/b'] };
  const containerStatuses = [{ name: 'main', lastState: { terminated: { finishedAt: '2', exitCode: 137 } } }];
  const object = { metadata, spec: { containers: [{ name: 'main' }] }, status: { startTime: '1', containerStatuses } };
  expect(podsEvidence.parse(object)).toMatchObject([
    {
      admittedAt: '1',
      deletionDeadline: '3',
      hasFinalizers: true,
      containers: [{ lastFinishedAt: '2', lastExitCode: 137 }],
    },
  ]);
});

it.each([
  ['rpc error: code = Unknown desc = token hunter2', 'rpc error: code = Unknown desc = [...]'],
  [
    'rpc error: code = Unknown desc = NVLink of hunter2:\nGPU is lost',
    'rpc error: code = Unknown desc = [...] GPU is lost',
  ],
  ['rpc error: hunter2, which is unexpected: hunter2', 'rpc error: [...]'],
  ['no containers return in allocation response &{hunter2}', 'no containers return in allocation response [...]'],
  ['cannot allocate unregistered device a.io/b', 'cannot allocate unregistered device a.io/b'],
])("keeps no plugin's own words of: %s", (error, kept) => {
  const [reason, worded] = [
    'UnexpectedAdmissionError',
    (text) => `Allocate failed due to ${text}, which is unexpected`,
  ];
  const { rejection } = read({}, { reason, message: worded(error) });
  expect([rejection, refusalOf(reason, rejection)]).toEqual([worded(kept), refusalOf(reason, worded(error))]);
});

it("takes the API server's word on a pod over the Pods API's, in either order, and loses no pod", () => {
  const own = ['a', 'b'].map((name) => status(name, 'Running', { isFromKubelet: true }));
  const served = [status('a', 'Failed')];
  for (const lists of [
    [own, served],
    [served, own],
  ])
    expect(podsEvidence.merge(lists)).toEqual([served[0], own[1]]);
});

it.each([
  [0, true],
  [30, false],
  [undefined, false],
])(
  'knows whether a pod with a grace period of %s goes without waiting for its containers',
  (seconds, hasNoGracePeriod) => {
    expect(read({ containers: [], terminationGracePeriodSeconds: seconds })).toMatchObject({ hasNoGracePeriod });
  },
);

it('reads the numbers of a pod that are written as text', () => {
  const containerStatuses = [{ name: 'main', restartCount: '3', state: { terminated: { exitCode: '137' } } }];
  expect(read({ containers: [{ name: 'main' }] }, { phase: 'Failed', containerStatuses })).toMatchObject({
    phase: 'Failed',
    containers: [{ restarts: 3, exitCode: 137 }],
  });
});

it.each([
  ['pod', ['a', 'b']],
  ['Pods', ['a', 'b']],
  ['Pdo', ['a', 'b']],
  ['SidecarSet', ['a']],
])('reads a List whose second item has the kind %s as the pods %j', (kind, names) => {
  const item = (name, kind) => ({ kind, metadata: { name }, spec: { containers: [] } });
  const pods = podsEvidence.parse({ kind: 'List', items: [item('a', 'Pod'), item('b', kind)] });
  expect(pods.map(({ name }) => name)).toEqual(names);
});

describe('the pod that replaced a rejected one', () => {
  const long = 'a'.repeat(58);
  const owned = (name: string, [kind, owner]: string[], nodeName: string, minute: number, podStatus: object) => ({
    kind: 'Pod',
    metadata: {
      name,
      creationTimestamp: `2026-01-01T00:0${minute}:00Z`,
      labels: { 'pod-template-hash': owner.split('-')[1] ?? '' },
      ownerReferences: [{ kind, name: owner, controller: true }],
    },
    spec: { nodeName },
    status: podStatus,
  });

  it.each([
    ['ReplicaSet serve', 'serve-a', 'ReplicaSet serve', 'serve-b', 'n2', true],
    ['ReplicaSet web-64cd9', 'web-64cd9-bw6s9', 'ReplicaSet web-7f5b8', 'web-7f5b8-qkqj8', 'n2', true],
    ['ReplicaSet serve', 'serve-bw6s9', 'ReplicaSet other', 'serve-qkqj8', 'n1', false],
    [`DaemonSet ${long}`, `${long}bw6s9`, `DaemonSet ${long}`, `${long}qkqj8`, 'n1', true],
    ['DaemonSet agent', 'agent-bw6s9', 'DaemonSet agent', 'agent-qkqj8', 'n2', false],
    ['Job train', 'train-bw6s9', 'Job train', 'train-qkqj8', 'n2', true],
    [`Job ${long}1`, `${long}bw6s9`, `Job ${long}1`, `${long}qkqj8`, 'n2', true],
    [`Job ${long}1`, `${long}bw6s9`, `Job ${long}2`, `${long}qkqj8`, 'n2', false],
    ['Job train', 'train-0-bw6s9', 'Job train', 'train-1-qkqj8', 'n1', false],
    ['StatefulSet db', 'db-0', 'StatefulSet db', 'db-1', 'n1', false],
  ])('of %s, %s on n1, is %s, %s on %s: %s', (owner, name, laterOwner, laterName, laterNode, isReplaced) => {
    const items = [
      owned(name, owner.split(' '), 'n1', 1, { phase: 'Failed', reason: 'UnexpectedAdmissionError' }),
      owned(laterName, laterOwner.split(' '), laterNode, 2, { phase: 'Running' }),
    ];
    const rejected = podsEvidence
      .merge([podsEvidence.parse({ kind: 'PodList', items })])
      .find((each) => each.name === name);
    expect(rejected?.replacedBy).toBe(isReplaced ? laterName : null);
  });

  it.each([
    ['ran before it was rejected too', { terminated: { startedAt: '2026-01-01T00:02:01Z' } }, 'serve-b'],
    ['never ran', { waiting: {} }, null],
  ])('is a later pod that %s', (_, state, replacedBy) => {
    const rejection = { phase: 'Failed', reason: 'UnexpectedAdmissionError' };
    const later = owned('serve-b', ['ReplicaSet', 'serve'], 'n1', 2, {
      ...rejection,
      containerStatuses: [{ name: 'main', state }],
    });
    later.spec.containers = [{ name: 'main' }];
    const items = [owned('serve-a', ['ReplicaSet', 'serve'], 'n1', 1, rejection), later];
    const pods = podsEvidence.merge([podsEvidence.parse({ kind: 'PodList', items })]);
    expect(pods.map((each) => each.replacedBy)).toEqual([replacedBy, null]);
  });

  it.each([
    ['a kubelet has admitted', { startTime: '2026-01-01T00:02:01Z' }, 'serve-b'],
    ['no kubelet has seen', {}, null],
  ])('is a later Pending pod that %s, or not', (_, more, replacedBy) => {
    const items = [
      owned('serve-a', ['ReplicaSet', 'serve'], 'n1', 1, { phase: 'Failed', reason: 'UnexpectedAdmissionError' }),
      owned('serve-b', ['ReplicaSet', 'serve'], 'n1', 2, { phase: 'Pending', ...more }),
    ];
    const pods = podsEvidence.merge([podsEvidence.parse({ kind: 'PodList', items })]);
    expect(pods.map((each) => each.replacedBy)).toEqual([replacedBy, null]);
  });
});

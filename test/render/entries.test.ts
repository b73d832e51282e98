import { expect, it } from 'vitest';
import { newFinding, sortFindings } from '../../src/model/finding.ts';
import { entriesOf } from '../../src/render/entries.ts';

const about = (pod, code, fields = {}) =>
  newFinding({ code, namespace: 'ns', pod, message: `ns/${pod} ${code}.`, ...fields });
const gpu = { resource: 'gpu' };
const withB = { ...gpu, otherHolders: [{ namespace: 'ns', pod: 'b', uid: null, container: null }] };

it.each([
  [
    'a device that the conflict is not about',
    [
      about('a', 'double-allocation', { ...withB, ids: ['G0'] }),
      about('a', 'unrecorded-device', { ...gpu, ids: ['G0', 'G1'] }),
    ],
    ['double-allocation', 'unrecorded-device'],
  ],
  [
    'a failed pod',
    ['admission-failed', 'pod-finished', 'finished-pod'].map((code) => about('a', code)),
    ['admission-failed'],
  ],
  [
    'its release too',
    [about('a', 'pod-stopped'), about('a', 'allocation-released', { ...gpu, severity: 'warning' })],
    ['pod-stopped'],
  ],
  [
    'a loss',
    ['allocation-lost', 'request-unmet', 'unrecorded-device'].map((code) => about('a', code, gpu)),
    ['allocation-lost'],
  ],
  [
    'two resources',
    [about('a', 'allocation-lost', gpu), about('a', 'request-unmet', { resource: 'nic' })],
    ['allocation-lost', 'request-unmet'],
  ],
  [
    'two pods',
    [about('a', 'allocation-lost', gpu), about('b', 'request-unmet', gpu)],
    ['allocation-lost', 'request-unmet'],
  ],
  [
    'the other side of a conflict',
    [about('a', 'double-allocation', withB), about('b', 'unrecorded-device', gpu)],
    ['double-allocation'],
  ],
  [
    'a new pod with its gain',
    [about('a', 'pod-added'), about('a', 'allocation-gained', gpu)],
    ['pod-added+allocation-gained'],
  ],
  [
    'a warning beside a note',
    [about('a', 'pod-removed'), about('a', 'allocation-released', { severity: 'warning' })],
    ['allocation-released', 'pod-removed'],
  ],
  [
    'one loss of two resources',
    [about('a', 'allocation-lost', gpu), about('a', 'allocation-lost', { resource: 'nic' })],
    ['allocation-lost+allocation-lost'],
  ],
  [
    'replicas that failed alike',
    ['a', 'b', 'c'].map((pod) => about(pod, 'admission-failed')),
    ['admission-failed and 2'],
  ],
  [
    'pods that failed otherwise',
    [about('a', 'admission-failed'), about('b', 'admission-failed', { message: 'Other.' })],
    ['admission-failed', 'admission-failed'],
  ],
])('tells %s', (_, findings, expected) => {
  const told = entriesOf(sortFindings(findings)).map(
    ({ findings, alike }) =>
      findings.map(({ code }) => code).join('+') + (alike.length > 0 ? ` and ${alike.length}` : ''),
  );
  expect(told).toEqual(expected);
});

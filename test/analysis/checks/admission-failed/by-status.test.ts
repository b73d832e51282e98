import { expect, it } from 'vitest';
import { check, hintOf, linesOf, messageOf, withPodList } from '../../../support/analysis.ts';
import { cpus, GPU, gpus, NIC, node, pod, specs, status } from '../../../support/nodes.ts';

const CODE = 'admission-failed';
const UNEXPECTED = 'UnexpectedAdmissionError';
const failing = (fields, held = {}) => check(withPodList(node([pod('a', held)]), [status('a', 'Failed', fields)]));

it.each([
  [UNEXPECTED, ['fault a']],
  ['TopologyAffinityError', ['fault a']],
  ['SMTAlignmentError', ['fault a cpu']],
  [`OutOf${GPU}`, ['fault a gpu']],
  ['OutOfcpu', []],
  ['Evicted', []],
  [null, []],
])('judges a pod that failed with %s', (reason, expected) => {
  expect(linesOf(CODE, failing({ reason }))).toEqual(expected);
});

it.each([
  [UNEXPECTED, `no healthy devices present; cannot allocate unhealthy devices ${GPU}`, 'a gpu', 'had registered'],
  [UNEXPECTED, `cannot allocate unregistered device ${GPU}.`, 'a gpu', 'had registered'],
  [UNEXPECTED, 'previously allocated devices are no longer healthy', 'a', 'unhealthy or gone'],
  [UNEXPECTED, `requested number of devices unavailable for ${GPU}. Requested: 1`, 'a gpu', 'Too little was free'],
  [`OutOf${GPU}`, null, 'a gpu', 'Too little was free'],
  [UNEXPECTED, `changed request for resource "${GPU}" from 1 to 2`, 'a gpu', "disagrees with the pod's spec"],
  [UNEXPECTED, 'not enough cpus available', 'a cpu', 'Too little was free'],
  ['TopologyAffinityError', null, 'a', 'no NUMA node'],
  ['SMTAlignmentError', null, 'a cpu', 'full-pcpus-only'],
  [UNEXPECTED, 'not OutOf, TopologyAffinityError or SMTAlignmentError', 'a', "kubelet's log"],
])('finds the resource and the cause in %s: %s', (reason, rejection, subject, cause) => {
  const result = failing({ reason, rejection });
  expect(linesOf(CODE, result)).toEqual([`fault ${subject}`]);
  expect(hintOf(CODE, result)).toContain(cause);
});

it.each([
  [[GPU, GPU], ['fault a gpu']],
  [[GPU, NIC], ['fault a']],
])('names a resource that the kubelet does not, if %j is only one', (resources, expected) => {
  const spec = specs(...resources.map((resource) => ({ requests: [{ resource, count: 1 }] })));
  expect(linesOf(CODE, failing({ reason: UNEXPECTED, ...spec }))).toEqual(expected);
});

it('names what the pod had of that resource', () => {
  const result = failing({ reason: `OutOf${GPU}`, rejection: 'full' }, { ...gpus('G0', 'G1'), ...cpus(2) });
  expect(linesOf(CODE, result)).toEqual(['fault a gpu G0,G1']);
  expect(messageOf(CODE, result)).toBe(`ns/a, which had ${GPU} G0, G1, failed admission (OutOf${GPU}: full).`);
});

it('reports a pod that List does not have', () => {
  const result = check(
    withPodList(node([pod('b')]), [status('a', 'Failed', { reason: UNEXPECTED }), status('b', 'Running')]),
  );
  expect(messageOf(CODE, result)).toBe('ns/a failed admission (UnexpectedAdmissionError: no message).');
  expect(hintOf(CODE, result)).toContain('delete the pod');
});

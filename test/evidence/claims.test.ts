import { expect, it } from 'vitest';
import { extraKindsFor } from '../../src/collect/cluster/api-reader.ts';
import { evidenceValuesIn } from '../../src/evidence/table.ts';
import { filtered, withPodList } from '../support/analysis.ts';
import { claimObject, DRIVER, reading, sliceObject, withAsker } from '../support/dra.ts';
import { claiming, node, pod, status } from '../support/nodes.ts';
import { read } from '../support/read.ts';

const namesIn = ({ evidence }) => evidence.claims.map(({ name }) => name);

it('keeps only the listed fields, also through a snapshot', async () => {
  const object = claimObject('c', [{ device: 'd', adminAccess: true, shareID: 's' }], ['a'], 'n1');
  object.status.allocation.devices.config = [{ opaque: { parameters: { token: 'secret' } } }];
  object.status.reservedFor.push({ resource: 'podgroups', name: 'group', uid: 'g' });
  const { evidence } = await read(reading(node([pod('a')]), object));
  const devices = [
    {
      request: 'r',
      driver: DRIVER,
      pool: 'pool',
      device: 'd',
      isAdmin: true,
      shareId: 's',
      tolerations: [],
      skipsPrepare: false,
    },
  ];
  expect(evidence.claims).toEqual([
    { namespace: 'ns', name: 'c', node: 'n1', pods: [{ name: 'a', uid: 'uid-a' }], devices },
  ]);
});

const { kind, ...bare } = claimObject('c', ['d']);

it.each([
  ['a typed list', { kind: 'ResourceClaimList', items: [bare] }, ['claims']],
  ["jq's array", [bare], ['claims']],
  ['a mixed list', { kind: 'List', items: [{ kind, ...bare }, sliceObject([])] }, ['slices', 'claims']],
  ['templates', { kind: 'ResourceClaimTemplateList', items: [bare] }, []],
])('tells %s by its kind', (_, document, expected) => {
  expect(evidenceValuesIn(document).map(({ name }) => name)).toEqual(expected);
});

it("never gives a claim's UID to a pod of the same name", () => {
  const items = [{ metadata: { name: 'a', namespace: 'ns', uid: 'claim-uid' }, spec: { devices: {} }, status: {} }];
  const joined = reading(node([pod('a')]), { kind: 'ResourceClaimList', items });
  expect([joined.pods[0].uid, joined.podList, joined.evidence.claims]).toEqual([null, null, []]);
});

const onN1 = withPodList(node([pod('a')]), [status('a', 'Running', { node: 'n1' })]);

it.each([
  ['List has it', node([pod('a', claiming('c', 'd'))]), claimObject('c', ['d']), ['c']],
  ['a pod names it', withAsker(node([pod('a')]), 'c'), claimObject('c', ['d']), ['c']],
  ['it is reserved for a pod', node([pod('a')]), claimObject('c', ['d'], ['a']), ['c']],
  ['it is allocated here', node([], { node: 'n1' }), claimObject('c', ['d'], [], 'n1'), ['c']],
  ['a slice has its device', reading(node([]), sliceObject(['d'])), claimObject('c', ['d']), ['c']],
  ['its pod has moved', onN1, claimObject('c', ['d'], ['a'], 'n2'), []],
  ['it is not allocated', withAsker(node([pod('a')]), 'c'), claimObject('c', []), []],
  ['nothing ties it', reading(onN1, sliceObject(['e'])), claimObject('c', ['d'], ['b']), []],
])("judges whether a claim is the node's when %s", (_, snapshot, object, expected) => {
  expect(namesIn(reading(snapshot, object))).toEqual(expected);
});

it.each([
  [{ pod: 'a' }, ['c']],
  [{ namespace: 'ns' }, ['c', 'e']],
  [{ namespace: 'other' }, []],
  [{ resource: 'cpu' }, []],
])('is filtered by %j', (filter, expected) => {
  const snapshot = reading(onN1, [claimObject('c', ['d'], ['a']), claimObject('e', ['f'], [], 'n1')]);
  expect(namesIn(filtered(snapshot, filter))).toEqual(expected);
});

it('names what is wrong in a damaged claim', () => {
  expect(() => evidenceValuesIn(claimObject('c', [{}]))).toThrow('.results[0].device is missing');
});

it('is fetched only for a node that uses DRA', () => {
  const nodes = [onN1, withAsker(node([pod('a')]), 'c'), reading(onN1, sliceObject(['d']))];
  expect(nodes.map(extraKindsFor)).toEqual([[], ['claims'], ['taints', 'claims']]);
});

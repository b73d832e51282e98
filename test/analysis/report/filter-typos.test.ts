import { expect, it } from 'vitest';
import { NO_FILTER } from '../../../src/model/filter.ts';
import { filterTypos } from '../../../src/workflows/filter-typos.ts';
import { fromCheckpoints, withPodList } from '../../support/analysis.ts';
import { asking, checkpoint, entry, GPU, gpus, node, offering, pod, registered, status } from '../../support/nodes.ts';

function misses(filter, ...snapshots) {
  const typos = filterTypos({ ...NO_FILTER, ...filter });
  expect(snapshots.map(typos.rememberNames)).toEqual(snapshots);
  return typos.misses();
}

const LISTED = node([pod('train-0', gpus('G0')), pod('train-1')]);
const RECORDED = fromCheckpoints(checkpoint('devices', [entry('u', gpus('G0'))]));
const PENDING = withPodList(node([]), [status('late', 'Pending', asking(1))]);
const seeing = (evidence) => node([], { evidence });

it.each([
  ['a namespace', { namespace: 'ns' }, LISTED],
  ['a glob of pods', { pod: 'train-*' }, LISTED],
  ['a pod with its namespace', { pod: 'ns/train-1' }, LISTED],
  ['a pod of the pod list', { pod: 'late' }, PENDING],
  ['a container', { container: 'ma*' }, LISTED],
  ['a container of a checkpoint', { container: 'main' }, RECORDED],
  ['a resource that is held', { resource: '*/gpu' }, LISTED],
  ['a resource that is recorded', { resource: GPU }, RECORDED],
  ['a resource that is offered', { resource: GPU }, node([], offering('G0'))],
  ['a resource that is registered', { resource: GPU }, fromCheckpoints(checkpoint('devices', [], registered('G0')))],
  ['a resource that is asked for', { resource: GPU }, PENDING],
  ['a resource of the Node', { resource: GPU }, seeing({ node: [{ resources: [{ resource: GPU }] }] })],
  ['a driver that has only a slice', { resource: 'acc*' }, seeing({ slices: [{ driver: 'accel.example' }] })],
  ['a driver of a claim', { resource: 'acc*' }, seeing({ claims: [{ devices: [{ driver: 'accel.example' }] }] })],
  ['CPUs that nobody holds', { resource: 'cpu' }, fromCheckpoints(checkpoint('cpus', []))],
  [
    'a pod that only the runtime knows',
    { pod: 'ns/left' },
    seeing({ runtime: { containers: [{ namespace: 'ns', pod: 'left' }] } }),
  ],
])('misses %s only where no view has it', (_, filter, snapshot) => {
  expect(misses(filter, snapshot, node([]))).toEqual([]);
  expect(misses(filter, node([]))).toHaveLength(1);
});

it.each([
  [{ pod: 'trian-0' }, 'Nothing here matches --pod trian-0. Did you mean train-0?'],
  [{ pod: 'train' }, 'Nothing here matches --pod train. Did you mean train-0 or train-1?'],
  [{ namespace: '*' }, 'Nothing here matches --namespace *.'],
  [{ resource: 'gpu', pod: 'train-0' }, `Nothing here matches --resource gpu. Did you mean ${GPU}?`],
])('names the slip in %j', (filter, sentence) => {
  expect(misses(filter, LISTED, RECORDED)).toEqual([sentence]);
});

it('blames no filter where no node was read', () => {
  expect(misses({ pod: 'a' })).toEqual([]);
});

import { expect, it } from 'vitest';
import { wholeClaimGaps, withOwnDevices } from '../../../src/view/claims.ts';
import { withCheckpoints, withPodList } from '../../support/analysis.ts';
import { claimingAll, claimObject, DRIVER, naming, reading, runningWith } from '../../support/dra.ts';
import { checkpoint, container, node, pod, podWith } from '../../support/nodes.ts';

const PAIR = claimingAll('c', 'x', 'y');
const SPLIT = node([podWith('a', [container('left', PAIR), container('right', PAIR)])]);
const WHOLE = ['left x,y', 'right x,y'];

const asking = (left, right, fields = {}) =>
  withPodList(SPLIT, [runningWith('a', [naming('left', ...left), naming('right', ...right)], fields)]);
const allocated = (snapshot, x = 'p', y = 'q') =>
  reading(
    snapshot,
    claimObject('c', [
      { device: 'x', request: x },
      { device: 'y', request: y },
    ]),
  );
function recorded(snapshot, x, y) {
  const claimRequests = Object.entries({ x, y }).map(([id, requests]) => {
    return { namespace: 'ns', claim: 'c', driver: DRIVER, id: `pool/${id}`, requests };
  });
  return withCheckpoints(snapshot, [checkpoint('claims', [], { claimRequests })]);
}
const apart = asking(['c/p'], ['c/q']);

it.each([
  ['the claims', allocated(apart), ['left x', 'right y'], 0],
  ['the checkpoint', recorded(apart, ['p'], ['q']), ['left x', 'right y'], 0],
  ['the checkpoint before the claims', recorded(allocated(apart), ['q'], ['p']), ['left y', 'right x'], 0],
  ['a device for no request', recorded(apart, [], ['q']), ['left x', 'right x,y'], 0],
  ['a device for two requests', recorded(apart, ['p', 'q'], ['q']), ['left x', 'right x,y'], 0],
  ['alternatives of a request', allocated(apart, 'p/large', 'q/small'), ['left x', 'right y'], 0],
  ['a whole claim', allocated(asking(['c'], ['c/q'])), ['left x,y', 'right y'], 0],
  ['two requests', allocated(asking(['c/p', 'c/q'], ['c/q'])), ['left x,y', 'right y'], 0],
  ['a request that nobody names', allocated(asking(['c/p'], ['c/p'])), ['left x', 'right x', 'null y'], 0],
  ["another claim's request", allocated(asking(['c/p', 'e/q'], ['c/q'])), ['left x', 'right y'], 0],
  ['a pod list without claim names', allocated(asking(['c/p'], ['c/q'], { claimNames: [] })), ['left x', 'right y'], 0],
  ['a pod list that names whole claims', asking(['c'], ['c']), WHOLE, 0],
  ['a pod list alone', apart, WHOLE, 1],
  [
    'claims that lack one device',
    reading(apart, claimObject('c', [{ device: 'x', request: 'p' }])),
    ['left x,y', 'right y'],
    1,
  ],
  ['a pod list without the requests', allocated(asking([], [])), WHOLE, 1],
  ['a pod list without the pod', { ...allocated(SPLIT), podList: [] }, WHOLE, 1],
  ['the claims alone', allocated(SPLIT), WHOLE, 1],
  ['List alone, for one container', node([pod('a', PAIR)]), ['main x,y'], 0],
  [
    'List alone, for one device',
    node(['a', 'b'].map((name) => pod(name, claimingAll('c', 'x')))),
    ['main x', 'main x'],
    0,
  ],
])('tells whose a device is, or that it cannot, from %s', (_, snapshot, expected, gapCount) => {
  const shown = withOwnDevices(snapshot)
    .pods.flatMap(({ containers }) => containers)
    .map(({ name, claims }) => `${name} ${claims.flatMap(({ devices }) => devices.map(({ device }) => device))}`);
  expect([shown, wholeClaimGaps(snapshot).length]).toEqual([expected, gapCount]);
});

it('names the claim that is shown whole, and what would tell more', () => {
  expect(wholeClaimGaps(apart)).toMatchObject([
    {
      code: 'cannot-tell',
      message: expect.stringMatching(/whole claim \(ns\/c\).*ResourceClaims or dra_manager_state/),
    },
  ]);
});

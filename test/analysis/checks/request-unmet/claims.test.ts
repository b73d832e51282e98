import { expect, it } from 'vitest';
import {
  check,
  diff,
  fromCheckpoints,
  gapsIn,
  hintOf,
  linesOf,
  messageOf,
  withCheckpoints,
  withPodList,
} from '../../../support/analysis.ts';
import {
  claimingAll,
  claimObject,
  naming,
  nodeObject,
  reading,
  runningWith,
  sliceObject,
  withAsker,
} from '../../../support/dra.ts';
import {
  ALPHA_API,
  allocatable,
  BOTH_APIS,
  checkpoint,
  claiming,
  container,
  entry,
  IN_ALPHA,
  node,
  pod,
  podWith,
} from '../../../support/nodes.ts';

const CODE = 'request-unmet';
const OTHER = pod('b', claiming('e', 'y'));
const bare = withAsker(node([pod('a')]), 'c');
const beside = (listed, spec = naming('main', 'c'), fields = {}) =>
  withPodList(node([listed, OTHER], fields), [runningWith('a', [spec]), runningWith('b', [])]);
const lost = beside(pod('a'));
const recording = (snapshot, ...uids) =>
  withCheckpoints(snapshot, [
    checkpoint(
      'claims',
      uids.map((uid) => entry(uid, claiming('c', 'x'))),
    ),
  ]);
const gated = (isOpen) => ({
  kind: 'KubeletConfiguration',
  featureGates: { KubeletPodResourcesDynamicResources: isOpen },
});
const doubts = ({ gaps }) => gaps.filter(({ message }) => message.startsWith('Running pods ask for DRA claims'));

it.each([
  ["another pod's claim", lost, ['list', 'pods']],
  ["the kubelet's version", reading(bare, nodeObject('v1.34.0-gke.1')), ['list', 'pods', 'node']],
  ['an open gate', reading(bare, nodeObject('v1.32.0'), gated(true)), ['list', 'pods', 'config']],
  ['an empty checkpoint', recording(bare), ['list', 'pods', 'checkpoints']],
  ["a checkpoint of others' claims", recording(bare, 'uid-b'), ['list', 'pods', 'checkpoints']],
  [
    'the version and the checkpoint',
    reading(recording(bare), nodeObject('v1.35.1')),
    ['list', 'pods', 'node', 'checkpoints'],
  ],
])('finds a lost claim by %s', (_, snapshot, witnesses) => {
  const result = check(snapshot);
  expect(linesOf(CODE, result)).toEqual(['fault a#uid-a/main count 1']);
  expect([result.findings.find(({ code }) => code === CODE).witnesses, doubts(result)]).toEqual([witnesses, []]);
});

const withoutUid = withPodList(node([pod('a')]), [runningWith('a', [naming('main', 'c')], { uid: null })]);

it.each([
  ['nothing tells', bare, 'has lost its DRA checkpoint, or'],
  ['the kubelet is older', reading(bare, nodeObject('v1.33.9')), 'has lost'],
  ['the gate is closed', reading(bare, nodeObject('v1.34.0'), gated(false)), 'has lost'],
  ['the pod has no UID to look up', recording(withoutUid), 'has lost'],
  [
    'the checkpoint has the claim',
    reading(recording(bare, 'uid-a'), nodeObject('v1.34.0')),
    'probably does not report',
  ],
])('has only a gap when %s', (_, snapshot, words) => {
  const result = check(snapshot);
  expect(linesOf(CODE, result)).toEqual([]);
  const message = expect.stringMatching(`for them: ns/a\\. .*${words}`);
  expect(doubts(result)).toMatchObject([{ code: 'cannot-tell', skipped: [CODE], message }]);
});

it.each([
  ['List shows the claim', beside(pod('a', claiming('c', 'x')))],
  ['List shows it without devices', beside(pod('a', claimingAll('c')))],
  ['the container is waiting', beside(pod('a'), { ...naming('main', 'c'), state: 'waiting' })],
  ['List never shows the container', beside(pod('a'), { ...naming('init', 'c'), role: 'init' })],
  ['only v1alpha1 shows the container', beside(podWith('a', [container('main', IN_ALPHA)]), undefined, BOTH_APIS)],
  ['none is asked for', beside(pod('a'), {})],
  ['the source cannot report claims', recording(withAsker(node([pod('a')], { reports: ['pods', 'devices'] }), 'c'))],
])('is quiet when %s', (_, snapshot) => {
  const result = check(snapshot);
  expect([linesOf(CODE, result), doubts(result)]).toEqual([[], []]);
});

it("names the claim and, with the claims, the container's own devices", () => {
  const devices = [{ device: 'x' }, { device: 'w' }, { device: 'z', request: 'other' }];
  const result = check(reading(beside(pod('a'), naming('main', 'c/r')), claimObject('c', devices)));
  expect(linesOf(CODE, result)).toEqual(['fault a#uid-a/main dra.example.com count 2']);
  expect(result.findings[0].witnesses).toEqual(['list', 'pods', 'claims']);
  expect(messageOf(CODE, result)).toBe(
    'ns/a (container main) is running with claim ns/c (pool/w, pool/x), which the kubelet does not list.',
  );
  expect(hintOf(CODE, result)).toMatch(/will not unprepare the claim/);
});

it('counts an extended resource that DRA provides as a claim', () => {
  const result = check(beside(pod('a'), { claimedResources: ['a.io/gpu'] }));
  expect(linesOf(CODE, result)).toEqual(['fault a#uid-a/main a.io/gpu count 1']);
  expect(messageOf(CODE, result)).toContain('with a.io/gpu through DRA, which');
});

it('misses the pod list only on a node that uses DRA', () => {
  const plain = node([pod('a')], allocatable({}));
  const skips = (snapshot) =>
    check(snapshot).gaps.some(({ evidence, skipped }) => evidence === 'pods' && skipped.includes(CODE));
  expect([plain, reading(plain, sliceObject(['x']))].map(skips)).toEqual([false, true]);
});

it.each([
  ['had the claim', node([pod('a', claiming('c', 'x')), OTHER]), ['fault a#uid-a/main dra.example.com count 1']],
  ['did not have the pod', node([OTHER]), ['fault a#uid-a/main count 1']],
  ['had it waiting', beside(pod('a'), { state: 'waiting' }), ['fault a#uid-a/main count 1']],
  ['lacked the claim too', node([pod('a')]), []],
  ['could not show it', node([pod('a', {}, IN_ALPHA)], ALPHA_API), []],
])('is judged in a diff whose BEFORE %s', (_, before, expected) => {
  expect(linesOf(CODE, diff(before, lost))).toEqual(expected);
});

it('gives the gap of a closed gate in a diff too', () => {
  expect(gapsIn(diff(bare, bare))).toContain('cannot-tell');
});

it('is quiet in a diff with the checkpoint, which knows no containers', () => {
  const before = fromCheckpoints(checkpoint('claims', [entry('uid-a', claiming('c', 'x'))]));
  expect(diff(before, withAsker(node([pod('a', claiming('c', 'x'))]), 'c')).findings).toEqual([]);
});

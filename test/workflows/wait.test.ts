// `wait` on a clock that takes no time, and through the binary.
import { describe, expect, it } from 'vitest';
import { NO_FILTER } from '../../src/model/filter.ts';
import { parseCondition } from '../../src/model/waiting.ts';
import { waitOn } from '../../src/workflows/wait.ts';
import { codeBlocks } from '../support/docs.ts';
import { fakeCluster } from '../support/kubectl.ts';
import { standIn } from '../support/kubelet.ts';
import { BOTH_APIS, gpus, IN_ALPHA, IN_BOTH, node, offering, pod } from '../support/nodes.ts';
import { podres, podresJson, shell } from '../support/podres.ts';
import { fakeClock, inNoTime, readerOver, startedAt } from '../support/timeline.ts';

const OLD = startedAt(-3600);
const named = (names: string, fields = OLD) =>
  node(
    [...names].map((name) => pod(name)),
    { ...offering('G0'), ...fields },
  );

async function waited(timeline, conditions: string[], stableSeconds = 0, steps = {}) {
  const clock = fakeClock(steps);
  const awaiting = { conditions: conditions.map(parseCondition), filter: NO_FILTER, stableMs: stableSeconds * 1000 };
  const reading = { request: { waitMs: 20_000 }, environment: { clock } };
  const { wait } = await inNoTime(waitOn(readerOver(timeline, clock), awaiting, reading));
  return `${wait.awaited ?? 'met'} at ${wait.waitedMs / 1000}`;
}

it.each([
  ['at once', { 0: named('ab') }, ['pods=2'], 0, 'met at 0'],
  ['for a pod to come', { 0: named('a'), 3: named('ab') }, ['pods=2'], 0, 'met at 3'],
  ['in vain', { 0: named('abc') }, ['pods=2', 'free>=1'], 0, 'pods=2 (it is 3) at 20'],
  ['through an outage', { 0: 'down', 4: named('ab') }, ['pods=2'], 0, 'met at 4'],
  [
    'past the empty answer of a young kubelet',
    { 0: named('', startedAt(0)), 2: named('a', startedAt(0)) },
    ['pods<=1'],
    0,
    'met at 2.5',
  ],
  [
    'past a count on the way',
    { 0: named('ab', startedAt(0)), 0.4: named('abc', startedAt(0)) },
    ['pods=2'],
    0,
    'pods=2 (it is 3) at 20',
  ],
  ['for a condition to last', { 0: named('ab') }, ['pods=2'], 3, 'met at 3'],
  ['anew when it turns false', { 0: named('ab'), 2: named('a'), 3: named('ab') }, ['pods=2'], 3, 'met at 6'],
  ['anew after an outage', { 0: named('ab'), 2: 'down', 3: named('ab') }, ['pods=2'], 3, 'met at 6'],
  [
    'anew after a restart between two looks',
    { 0: named('ab'), 2: named('ab', startedAt(2)) },
    ['pods=2'],
    3,
    'met at 5',
  ],
  ['in vain for it to last', { 0: named('a'), 19: named('ab') }, ['pods=2'], 3, 'pods=2 to last 3s at 20'],
  ['for a whole kubelet', { 0: 'down', 1: named('', startedAt(1)), 2: named('a', startedAt(1)) }, [], 0, 'met at 2.5'],
  ['in vain for a whole kubelet', { 0: named('', startedAt(0)) }, [], 0, 'the kubelet to list any pod at 20'],
])('waits %s', async (_, timeline, conditions, stable, expected) => {
  expect(await waited(timeline, conditions, stable)).toBe(expected);
});

it.each([3600, -3600])('is not moved by a step of %d s in the wall clock', async (step) => {
  expect(await waited({ 0: named('a') }, ['pods=2'], 0, { 1: step })).toBe('pods=2 (it is 1) at 20');
});

it.each([
  ['a kubelet that stays down', { 0: 'down' }, 'after waiting 20s: the kubelet is down'],
  [
    'a kubelet without allocatable',
    { 0: node([pod('a')], OLD) },
    'free=0 cannot be judged: this kubelet does not tell',
  ],
  ['a count that stays open', { 0: { ...named('a'), settled: false } }, 'free=0 cannot be judged: the evidence'],
])('is in trouble with %s', async (_, timeline, words) => {
  await expect(waited(timeline, ['free=0'])).rejects.toThrow(words);
});

it.each(['pods', 'pods>2', 'pods=-1', 'pods=two', '2', 'pod=2'])('gives %s an example', (text) => {
  expect(() => parseCondition(text)).toThrow(
    expect.objectContaining({ advice: expect.stringContaining('podres wait pods=2') }),
  );
});

describe('the command', () => {
  const pods = [pod('plugin', {}, IN_BOTH), pod('test', gpus('G0'), IN_BOTH), pod('old', {}, IN_ALPHA)];
  const state = node(pods, { ...offering('G0', 'G1'), ...BOTH_APIS });

  it('is silent when the conditions hold, and otherwise names the third pod', async () => {
    const { flags } = await standIn(state);
    expect(await podres(['wait', 'pods=2', 'held=1', ...flags])).toEqual({ status: 0, stdout: '', stderr: '' });
    const { status, stdout } = await podres(['wait', 'pods=2', '--api', 'both', '--wait', '0', ...flags]);
    expect([status, stdout]).toEqual([1, expect.stringMatching(/in vain for pods=2 \(it is 3\).*old +Finished/s)]);
  });

  it('works through --node', async () => {
    const { options } = fakeCluster({ n1: { socket: (await standIn(state)).socket, pods: [] } });
    expect(await podresJson(['wait', 'free=1', '--node', 'n1'], options)).toMatchObject({
      status: 0,
      isMet: true,
      nodes: [{ node: 'n1', conditions: [{ subject: 'free', count: 1, holds: true }] }],
    });
  });
});

it.each([
  ['restarts each kubelet', 'touch "$(eval echo \\$$1)"', 0],
  ['does nothing', ':', 2],
])("the manual's rolling upgrade, with a step that %s", async (_, step, status) => {
  const state = node([pod('app', gpus('G0'))], offering('G0'));
  const [n1, n2] = [(await standIn(state)).socket, (await standIn(state)).socket];
  const podsOn = (nodeName) => [
    { metadata: { name: 'app', namespace: 'ns' }, spec: { nodeName, containers: [] }, status: { phase: 'Running' } },
  ];
  const { options } = fakeCluster({ n1: { socket: n1, pods: podsOn('n1') }, n2: { socket: n2, pods: podsOn('n2') } });
  const script = `upgrade_node() { ${step}; }\n${codeBlocks('docs/recipes.md', 'sh')[1]}`;
  const result = await shell(script, { ...options, env: { ...options.env, n1, n2 } });
  expect(result.status, result.stdout + result.stderr).toBe(status);
  expect(result.stderr.includes('did not restart')).toBe(status === 2);
});

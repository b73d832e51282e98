// `wait` on a clock that takes no time, and through the binary.
import { describe, expect, it } from 'vitest';
import { NO_FILTER } from '../../src/model/filter.ts';
import { unreadEvidence, withGaps } from '../../src/model/gap.ts';
import { parseCondition } from '../../src/model/waiting.ts';
import { waitOn } from '../../src/workflows/wait.ts';
import { given } from '../support/analysis.ts';
import { codeBlocks } from '../support/docs.ts';
import { fakeCluster } from '../support/kubectl.ts';
import { standIn } from '../support/kubelet.ts';
import { lives } from '../support/lives.ts';
import {
  BOTH_APIS,
  checkpoint,
  claiming,
  device,
  GPU,
  gpus,
  IN_ALPHA,
  IN_BOTH,
  node,
  offering,
  pod,
  registered,
} from '../support/nodes.ts';
import { podres, podresJson, shell } from '../support/podres.ts';
import { fakeClock, inNoTime, readerOver, startedAt, T0 } from '../support/timeline.ts';

const OLD = startedAt(-3600);
const named = (names: string, fields = OLD) =>
  node(
    [...names].map((name) => pod(name)),
    { ...offering('G0'), ...fields },
  );

async function waited(timeline, conditions: string[], stableSeconds = 0, steps = {}, more = {}) {
  const { seconds = 20, filter = {}, plugins } = more;
  const clock = fakeClock(steps);
  const awaiting = {
    conditions: conditions.map(parseCondition),
    filter: { ...NO_FILTER, ...filter },
    stableMs: stableSeconds * 1000,
  };
  const reading = {
    request: { waitMs: seconds * 1000, timeoutMs: 10_000, nodes: null, context: null, kubeconfig: null },
    environment: { clock },
  };
  const { read } = readerOver(timeline, clock);
  const full = {
    async read() {
      const { snapshot } = await read();
      return { snapshot: { ...snapshot, checkpoints: snapshot.checkpoints.map((each) => ({ ...each, plugins })) } };
    },
  };
  const { wait } = await inNoTime(waitOn(full, awaiting, reading));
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
  ['waiting for it to last', { 0: named('a'), 19: named('ab') }, ['pods=2'], 3, 'pods=2 to last 3s at 20'],
  ['for a whole kubelet', { 0: 'down', 1: named('', startedAt(1)), 2: named('a', startedAt(1)) }, [], 0, 'met at 2.5'],
  ['waiting for a whole kubelet', { 0: named('', startedAt(0)) }, [], 0, 'the kubelet to list any pod at 20'],
])('waits %s', async (_, timeline, conditions, stable, expected) => {
  expect(await waited(timeline, conditions, stable)).toBe(expected);
});

describe('with no condition', () => {
  const PLACED = { devices: [device('G0', [0])] };
  const state = (started, offer: string[], recorded: object, more = {}, pods = [pod('a')]) =>
    given(node(pods, { ...offering(...offer), ...startedAt(started) }), {
      checkpoints: [checkpoint('devices', [], recorded)],
      ...more,
    });
  const files = (isCurrent, socketCount) => ({ isCurrent, socketCount });
  const NO_IDS = { registered: [{ resource: GPU, ids: [] }] };
  const late = { 0: state(0, [], registered('G0')) };
  const inVain = `the kubelet to list the devices of ${GPU} at 400`;

  it.each([
    [
      'waits for a plugin that is 90 s late',
      { ...late, 90: state(0, ['G0'], registered('G0')) },
      files(false, 0),
      'met at 90.5',
    ],
    ['goes on when the kubelet has given up', { ...late, 305: state(0, [], {}) }, files(false, 0), inVain],
    ['waits for the second plugin', { 0: state(-60, [], NO_IDS), 245: state(-60, [], {}) }, files(true, 0), inVain],
    ['takes a plugin without healthy devices', { 0: state(-60, [], NO_IDS) }, files(true, 1), 'met at 0.5'],
    ['takes devices with an empty topology', { 0: state(-60, [], registered('G0')) }, files(true, 1), 'met at 0.5'],
    [
      'forgets a plugin that went long ago',
      { 0: state(-3600, [], NO_IDS, {}, [pod('a', PLACED)]) },
      files(true, 0),
      'met at 0',
    ],
    [
      'misses the plugin of a running pod',
      { 0: state(-3600, [], {}, lives({ a: [{}] }), [pod('a', PLACED)]) },
      files(true, 0),
      inVain,
    ],
  ])('%s', async (_, timeline, plugins, expected) => {
    expect(await waited(timeline, [], 0, {}, { seconds: 400, plugins })).toBe(expected);
  });
});

describe('a count of 0', () => {
  const running = lives({ a: [{}], b: [{}] });
  const remembersB = { checkpoints: [checkpoint('devices', [pod('b', gpus('G0'), { uid: 'ub' })], registered('G0'))] };
  const inVain = 'the kubelet to list 1 pod (ns/b) at 20';

  it.each([
    ['is doubted while a young kubelet lacks the pod', given(named('a', startedAt(-40)), running), 'b', inVain],
    ['is not doubted for another pod', given(named('a', startedAt(-40)), running), 'c', 'met at 0'],
    ['is believed of an old kubelet', given(named('a'), running), 'b', 'met at 0'],
    ['is doubted without the API server', given(named(''), running), 'b', inVain],
    ['is doubted by the checkpoint alone', given(named(''), remembersB), 'b', inVain],
    ['is believed of a drained node', given(named(''), { ...remembersB, ...lives({}) }), 'b', 'met at 0'],
  ])('%s', async (_, state, name, expected) => {
    expect(await waited({ 0: state }, ['pods=0'], 0, {}, { filter: { pod: name } })).toBe(expected);
  });

  it('is not taken from a read that has lost the runtime', async () => {
    const timeline = {
      0: given(node([pod('a', gpus('G0'))], OLD), lives({ a: [{}] })),
      2: withGaps(named('a'), [unreadEvidence('runtime', 'It is down.')]),
    };
    expect(await waited(timeline, ['held=0'])).toBe('the container runtime to be read at 20');
  });
});

describe('a socket that hangs', () => {
  it('ends the wait a second late', async () => {
    await expect(waited({ 0: 'hangs' }, ['pods=2'], 0, {}, { seconds: 5 })).rejects.toThrow('after waiting 5s');
    expect(Date.now() - T0).toBe(6000);
  });
});

it.each([3600, -3600])('is not moved by a step of %d s in the wall clock', async (step) => {
  expect(await waited({ 0: named('a') }, ['pods=2'], 0, { 1: step })).toBe('pods=2 (it is 1) at 20');
});

it.each([
  ['a kubelet that stays down', { 0: 'down' }, 'after waiting 20s: the kubelet is down'],
  [
    'a kubelet without allocatable',
    { 0: node([pod('a')], OLD) },
    'free=0 cannot be checked: this kubelet does not report',
  ],
  [
    'a count that stays open',
    { 0: { ...named('a'), settled: false } },
    'free=0 cannot be checked: that count is unknown',
  ],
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
    expect([status, stdout]).toEqual([1, expect.stringMatching(/waiting for pods=2 \(it is 3\).*old +Finished/s)]);
  });

  it.each([
    [`held=0 --resource ${GPU}s`, `Did you mean ${GPU}?`],
    ['free=1', 'counted without the container runtime'],
  ])('remarks on %s, which holds', async (words, remark) => {
    const { flags } = await standIn(state);
    const result = await podres(['wait', ...words.split(' '), ...flags]);
    expect(result).toEqual({ status: 0, stdout: '', stderr: expect.stringContaining(remark) });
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
  const socketOf = async (name) => (await standIn(node([pod(name, gpus('G0'))], offering('G0')))).socket;
  const [n1, n2] = [await socketOf('n1'), await socketOf('n2')];
  const podsOn = (nodeName) => [
    { metadata: { name: nodeName, namespace: 'ns' }, spec: { nodeName, containers: [] }, status: { phase: 'Running' } },
  ];
  const { options } = fakeCluster({ n1: { socket: n1, pods: podsOn('n1') }, n2: { socket: n2, pods: podsOn('n2') } });
  const script = `upgrade_node() { ${step}; }\n${codeBlocks('docs/restart.md', 'sh')[1]}`;
  const result = await shell(script, { ...options, env: { ...options.env, n1, n2 } });
  expect(result.status, result.stdout + result.stderr).toBe(status);
  expect(result.stderr.includes('did not restart')).toBe(status === 2);
});

it('waits for the slices of a DRA driver whose devices a pod has', async () => {
  const slice = {
    name: 's',
    node: 'n1',
    driver: 'dra.example.com',
    pool: 'n1',
    generation: 1,
    counters: [],
    devices: [],
  };
  const user = pod('a', claiming('c', 'accel-0', { pool: 'n1' }));
  const state = (slices) => node([user], { ...offering(), ...startedAt(0), node: 'n1', evidence: { slices } });
  expect(await waited({ 0: state([]), 40: state([slice]) }, [], 0, {}, { seconds: 120 })).toBe('met at 40');
});

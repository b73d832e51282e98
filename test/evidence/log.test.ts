import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { isKubeletLog, logEvidence } from '../../src/evidence/log/log.ts';
import { startsInQuestion } from '../../src/model/kubelet-starts.ts';
import { CORRUPT, denied, gaveUp, logOf, MISSING, startAt } from '../support/logs.ts';
import { node } from '../support/nodes.ts';
import { FIXTURES } from '../support/podres.ts';

const recorded = (name: string) => readFileSync(`${FIXTURES}/logs/${name}.txt`, 'utf8').split('\n');
const REFUSED = recorded('1.34.3-pod-refused');
const brief = ({ events }) => events.map((each) => each.name ?? each.resource ?? `${each.kind} ${each.problem}`);
const timesOf = (starts) => starts.map(({ time }) => time.slice(0, 11));

it('keeps the starts and events of real logs, and no line of them', async () => {
  const log = await logOf(REFUSED);
  expect(log.starts.map(brief)).toEqual([
    ['devices missing', 'nvidia.com/gpu'],
    ['with-init', 'nvidia.com/gpu'],
  ]);
  expect(log.starts[1]).toMatchObject({
    version: 'v1.34.3',
    node: 'lab-node',
    cpuPolicy: 'none',
    memoryPolicy: 'None',
    topologyPolicy: 'none',
    events: [{ refusal: { kind: 'no-plugin', resource: 'nvidia.com/gpu' } }, {}],
  });
  expect(REFUSED.join()).toContain('NVIDIA_VISIBLE_DEVICES');
  expect(JSON.stringify(log)).not.toMatch(/NVIDIA|healthy|\.go/);
  expect((await logOf(recorded('1.25.3-checkpoint-deleted'))).starts.at(-1)).toMatchObject({
    version: 'v1.25.3',
    topologyPolicy: 'none',
    events: [{ problem: 'missing' }, {}],
  });
});

it.each([
  ['a journal', (line) => `Dec 25 14:33:31 lab-node kubelet[9]: ${line}`, 'lab-node'],
  ['an ISO journal', (line) => `2026-12-25T14:33:31+0000 lab-node k3s[9]: ${line}`, 'lab-node'],
  ['a journal as JSON', (line) => JSON.stringify({ _HOSTNAME: 'lab-node', MESSAGE: line }), 'lab-node'],
  ['a journal as json-seq', (line) => `\x1e${JSON.stringify({ _HOSTNAME: 'lab-node', MESSAGE: line })}`, 'lab-node'],
  ['a journal as json-sse', (line) => `data: ${JSON.stringify({ _HOSTNAME: 'lab-node', MESSAGE: line })}`, 'lab-node'],
  [
    'k0s',
    (line) =>
      `Dec 25 14:33:31 lab-node k0s[9]: time="2026-12-25 14:33:31" level=info msg=${JSON.stringify(line)} component=kubelet stream=stderr`,
    'lab-node',
  ],
  ['a Docker log', (line) => JSON.stringify({ log: `${line}\n`, stream: 'stderr' }), null],
  ['a web page', (line) => line.replaceAll(' ', '\u00a0'), null],
  ['a CRI log', (line) => `2026-12-25T14:33:31.1Z stderr F ${line}\r`, null],
])('reads the same from %s', async (_, wrap, host) => {
  const { starts } = await logOf(REFUSED);
  expect(isKubeletLog(wrap(REFUSED[1]))).toBe(true);
  expect((await logOf(REFUSED.map(wrap))).starts).toEqual(starts.map((start) => ({ ...start, host })));
});

it('puts the starts of a reversed journal in order', async () => {
  expect((await logOf(REFUSED.toReversed())).starts.map(brief).map((events) => events.sort())).toEqual([
    ['devices missing', 'nvidia.com/gpu'],
    ['nvidia.com/gpu', 'with-init'],
  ]);
});

it('reads the JSON format', async () => {
  const ts = Date.parse('2026-03-01T10:00:00Z') + 0.25;
  const pod = { name: 'a', namespace: 'ns' };
  const lines = [
    { msg: 'Kubelet version', kubeletVersion: 'v1.34.3' },
    { msg: 'Started kubelet' },
    { msg: 'Pod admission denied', podUID: 'u', pod, reason: 'TopologyAffinityError', message: 'no' },
  ].map((keys) => JSON.stringify({ ts, caller: 'kubelet/kubelet.go:1', v: 0, ...keys }));
  expect(await logOf(lines)).toEqual(
    await logOf(startAt('0301 10:00:00', denied('a', 'u', 'no', 'TopologyAffinityError'))),
  );
});

it.each([
  [MISSING, 'devices missing'],
  ['Failed to retrieve checkpoint for "kubelet_internal_checkpoint": checkpoint is not found', 'devices missing'],
  [CORRUPT, 'devices corrupt'],
  ['"Static policy initialized" defaultCPUSet="0-7"', 'cpus missing'],
  ['Got registration request from device plugin with resource name "a.io/b"', 'a.io/b'],
  [gaveUp('start cpu manager error: could not restore state from checkpoint: checkpoint is corrupted'), 'cpus corrupt'],
  [
    gaveUp(`start cpu manager error: current set of available CPUs "0-7" doesn't match with CPUs in state "0-3"`),
    'cpus cpus-differ',
  ],
  [
    gaveUp('start memory manager error: [memorymanager] the expected machine state is different from the real one'),
    'memory memory-differs',
  ],
  ['"command failed" err="failed to get checkpoint dra_manager_state: checkpoint is corrupted"', 'claims corrupt'],
  [gaveUp('failed to initialize top level QOS containers: cpuset controller is missing'), undefined],
  [`"Probe failed" output=${JSON.stringify(MISSING)}`, undefined],
  [denied('a', 'u', 'Predicate NodeAffinity failed', 'NodeAffinity'), undefined],
])('makes of %s: %s', async (message, event) => {
  expect(brief((await logOf(startAt('0301 10:00:00', message))).starts[0])[0]).toBe(event);
});

it("takes no other program's klog for the kubelet's", () => {
  expect(isKubeletLog('I0301 10:00:00.000000 1 device_plugin_test.go:12] "pods" count=2')).toBe(false);
});

it('keeps only the last starts and refusals of a long log, and what it said of the checkpoint', async () => {
  const minute = (index) =>
    `0301 ${String(Math.floor(index / 60)).padStart(2, '0')}:${String(index % 60).padStart(2, '0')}:00`;
  const refusals = Array.from({ length: 2000 }, (_, index) => denied(`p${index}`, 'u', 'no'));
  const crashes = Array.from({ length: 500 }, (_, index) => startAt(minute(index)));
  const { starts } = await logOf(...crashes, startAt(minute(500), MISSING, ...refusals));
  const events = brief(starts.at(-1));
  expect([starts.length, events.length, events[0], events.at(-1)]).toEqual([50, 300, 'devices missing', 'p1999']);
});

it.each([
  ['the last, where the time is unknown', null, null, ['01-01T09:10']],
  ['the one that made the socket', '2026-12-31T23:50:00.400Z', null, ['12-31T23:50']],
  ['the same in another time zone', '2026-12-31T18:20:00.400Z', null, ['12-31T23:50']],
  ['none, in a log of another time', '2027-01-01T09:12:00Z', null, []],
  [
    'those since a time, over the new year',
    '2027-01-01T00:10:01Z',
    '2026-12-31T14:00:00Z',
    ['12-31T23:50', '01-01T09:10'],
  ],
  ['none, if the kubelet is older than that time', '2027-01-01T09:10:00Z', '2027-01-01T09:11:00Z', []],
])('finds the starts in question: %s', async (_, startedAt, since, expected) => {
  const { starts } = await logOf(startAt('1231 08:01:00'), startAt('1231 23:50:00'), startAt('0101 09:10:00'));
  expect(timesOf(startsInQuestion(starts, startedAt, since))).toEqual(expected);
});

it.each([
  [{ node: 'a.example.com' }, ['03-01T10:00']],
  [{ node: 'b' }, ['03-01T10:01']],
  [{ node: 'c', kubeletStartedAt: '2026-03-01T10:01:00Z' }, ['03-01T10:01']],
  [{ node: 'c' }, null],
  [{ node: null }, null],
])("gives %j its own starts of two hosts' journal", async (fields, expected) => {
  const on = (host, time) => startAt(time).map((line) => `Mar 01 10:00:00 ${host} kubelet[1]: ${line}`);
  const own = logEvidence.forNode(await logOf(on('a', '0301 10:00:00'), on('b', '0301 10:01:00')), node([], fields));
  expect(own && timesOf(own.starts)).toEqual(expected);
});

it('reads the policies and a refused checkpoint in the words of 1.35 and later', async () => {
  const lines = recorded('1.36.2-cpu-state-refused');
  for (const wrap of [(line) => line, (line) => JSON.stringify({ MESSAGE: line })]) {
    expect((await logOf(lines.map(wrap))).starts).toMatchObject([
      { cpuPolicy: 'static', events: [{ kind: 'cpus', problem: 'reserved-cpus-differ' }] },
      { cpuPolicy: 'static', memoryPolicy: 'Static', events: [] },
    ]);
  }
});

const eventsOf = async (...messages: string[]) => (await logOf(startAt('0301 10:00:00', ...messages))).starts[0].events;
const REGISTERED = '"Got registration request from device plugin with resource" resourceName="a.io/b"';

it.each([
  '"ListAndWatch ended unexpectedly for device plugin" err="rpc error: desc = \\"EOF\\"" resource="a.io/b"',
  '"Endpoint became unhealthy" resourceName="a.io/b" endpoint={}',
  'listAndWatch ended unexpectedly for device plugin a.io/b with error rpc error',
])('tells whether a plugin last came or went: %s', async (gone) => {
  const [came, went] = ['plugin-registered', 'plugin-gone'].map((event) => ({
    event,
    resource: 'a.io/b',
    time: '03-01T10:00:00.000',
  }));
  expect(await eventsOf(gone, REGISTERED, gone)).toMatchObject([came, went]);
  expect(await eventsOf(REGISTERED, gone, REGISTERED)).toMatchObject([went, came]);
});

it('takes a failed predicate for a refusal, once, if it is about a device', async () => {
  const lack = (resource) => `Node didn't have enough resource: ${resource}, requested: 1, used: 0, capacity: 0`;
  const failed = (resource) => `"Predicate failed on Pod" pod="ns/a" err="${lack(resource)}"`;
  const refused = { name: 'a', reason: 'OutOfa.io/b', refusal: { kind: 'no-plugin', resource: 'a.io/b' } };
  expect(await eventsOf(failed('a.io/b'), failed('cpu'))).toMatchObject([{ ...refused, uid: null }]);
  expect(await eventsOf(failed('a.io/b'), denied('a', 'u', lack('a.io/b'), 'OutOfa.io/b'))).toMatchObject([
    { ...refused, uid: 'u' },
  ]);
});

it.each([
  [null, ['claims missing']],
  ['NodePrepareResources failed for ResourceClaim other: no', ['claims missing', 'a']],
  ['NodePrepareResources failed for ResourceClaim c: no', ['a']],
  ['DRA driver a.io is not registered', ['a']],
])('takes an unknown claim for a lost checkpoint, or not, after the failure %s', async (error, expected) => {
  const failures = error ? [`"Failed to prepare dynamic resources" err="${error}" pod="ns/a"`] : [];
  const unknown = '"Unable to get container claim info state" err="unable to get information for ResourceClaim c"';
  expect(brief({ events: await eventsOf(unknown, ...failures) })).toEqual(expected);
});

it('tells a pod that a device blocks from one that crashes', async () => {
  const failed = (error) => `"Error syncing pod, skipping" err=${JSON.stringify(error)} pod="ns/a" podUID="u"`;
  expect(
    await eventsOf(failed('CrashLoopBackOff: "back-off 10s"'), failed('"unresolvable CDI devices a.io/b=0"')),
  ).toMatchObject([{ event: 'pod-blocked', uid: 'u', problem: { kind: 'cdi-missing', devices: ['a.io/b=0'] } }]);
});

it("takes no table of Events for the kubelet's log", () => {
  expect(isKubeletLog('5s Warning FailedPrepare pod/a Failed to prepare dynamic resources: no')).toBe(false);
});

describe.each([
  ['as klog writes it', (line) => line],
  ['in a journal', (line) => `Mar 01 10:00:00 n1 kubelet[1]: ${line.replace('\t', ' '.repeat(8))}`],
  ['in a journal that has one entry for it', (line) => line.replace('\t', ' '.repeat(31))],
  ['in a journal as JSON', (line) => JSON.stringify({ MESSAGE: line })],
  ['from rsyslog', (line) => `Mar  1 10:00:00 n1 kubelet: ${line.replace('\t', '#011')}`],
  ['in a CRI log', (line) => `2026-03-01T10:00:00.1Z stderr F ${line}`],
])('a value of several lines %s', (name, wrap) => {
  const withHeaders = [...startAt('0301 10:05:00', CORRUPT), '{"ts":1772359500000,"msg":"Started kubelet"}'];
  // Indented by spaces alone, a line with a header may as well be pasted.
  const quoted = ['Version: v1.8.2', CORRUPT, ...(name.includes('one entry') ? [] : withHeaders)];

  it("is not taken for the kubelet's own lines", async () => {
    const own = startAt('0301 10:00:00', '"Probe failed" pod="ns/a" output=<');
    const all = [...own, ...quoted.map((line) => `\t${line}`), ' >'];
    expect(await logOf(all.map(wrap))).toEqual(await logOf(own.map(wrap)));
    expect((await logOf(own.map(wrap))).starts).toMatchObject([{ version: 'v1.34.3', events: [] }]);
  });
});

it("takes an old kubelet's version for a start, and not that of the API server in k3s", async () => {
  const version = (text: string) => `I0301 09:59:00.000000       1 server.go:145] Version: ${text}`;
  const versionsIn = async (...lines: string[]) => (await logOf(lines)).starts.map((start) => start.version);
  expect(await versionsIn(version('v1.31.4+k3s1'), ...startAt('0301 10:00:00'))).toEqual(['v1.34.3']);
  expect(await versionsIn(version('v1.20.4'), ...startAt('0301 10:00:00'))).toEqual(['v1.20.4', 'v1.34.3']);
});

// The shape of a report. The transcripts pin its words.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { jsonIn, runIn } from '../support/in-process.ts';
import { commandsOf, gpuNode } from '../support/incidents.ts';
import { ROOT, scratch, shell } from '../support/podres.ts';

async function linesOf(snapshot: object, flags = '') {
  const { stdout } = await runIn(scratch({ 'n.json': snapshot }), `check n.json${flags}`);
  return stdout.trimEnd().split('\n');
}

const FIVE = Object.fromEntries([...'abcde'].map((has, at) => [`trainer-${at}`, { has, namespace: 'research' }]));
const SHARER = { notebook: { has: 'a', records: 'a' } };

it.each([
  ['with a pod list', gpuNode({ ...FIVE, ...SHARER })],
  ['without one', { ...gpuNode({ ...FIVE, ...SHARER }), podList: null }],
  [
    'with no controller',
    gpuNode({ ...FIVE, ...SHARER, 'trainer-0': { has: 'a', namespace: 'research', controller: null } }),
  ],
])('tells five forgotten pods and a shared GPU in 24 lines of 100 columns, %s', async (_, snapshot) => {
  const lines = await linesOf(snapshot);
  expect(lines[0]).toBe('FAULT n1: 2 pods share a GPU, and the kubelet forgot the devices of 5 pods');
  expect(lines.length).toBeLessThanOrEqual(24);
  expect(lines.filter(({ length }) => length > 100)).toEqual([]);
});

it('breaks a long command so that a shell reads the same words', async () => {
  const folder = scratch({ 'n.json': gpuNode(FIVE) });
  const [printed] = /kubectl delete(?:.*\\\n)+.*/.exec((await runIn(folder, 'check n.json')).stdout);
  const { stdout } = await shell(`kubectl() { echo kubectl "$@"; }; ${printed}`);
  expect(commandsOf((await jsonIn(folder, 'check n.json')).incidents[0])).toContain(stdout.trim());
});

it('tells a healthy node in two lines at most', async () => {
  const lines = await linesOf(gpuNode(SHARER));
  expect(lines.length).toBeLessThanOrEqual(2);
  expect(lines[0]).toMatch(/^(OK|PARTIAL) n1: (nothing wrong|no problem)/);
});

it('does not say that nothing is wrong where a filter hides a fault', async () => {
  const lines = await linesOf(gpuNode({ ...SHARER, x: { has: 'b' } }), ' --pod notebook');
  expect(lines[0]).toBe('PARTIAL n1: no problem in what is shown, but some findings are hidden');
});

it('writes no control character that a name has', async () => {
  const lines = await linesOf(gpuNode({ 'x\u001b[2J\r': { has: 'a' } }, { node: 'n\u0007' }));
  expect(lines.join()).toContain('x\\u001b[2J');
  expect(lines.join()).not.toMatch(/\p{Cc}/u);
});

it('counts the verdicts of many nodes, and tells their incident once', async () => {
  const items = [FIVE, FIVE, FIVE, SHARER].map((pods, at) => gpuNode(pods, { node: `n${at}` }));
  const lines = await linesOf({ kind: 'SnapshotList', formatVersion: 1, items, failures: [] });
  expect(lines[0]).toMatch(/^FAULT 4 nodes: 3 with faults, 1 /);
  expect(lines.filter((line) => /node n\d podres-repair/.test(line)).map((line) => line.trim())).toEqual([
    'kubectl taint --overwrite node n0 podres-repair:NoSchedule',
    'kubectl taint node n0 podres-repair:NoSchedule-',
  ]);
  expect(lines.join('\n')).toContain('2 more nodes: n1, n2');
});

const REPORTS = readdirSync(`${ROOT}/test/transcripts`).flatMap((file) => [
  ...readFileSync(`${ROOT}/test/transcripts/${file}`, 'utf8').matchAll(
    /^(\S+)\$ podres ((?:check|diff) (?!.* -o ).*)\n(FAULT|WARNING)(.*)/gm,
  ),
]);

it('has every warning and fault of the transcripts in one incident, and each cause of a node too', async () => {
  expect(REPORTS.length).toBeGreaterThan(30);
  for (const [, folder, command, word, rest] of REPORTS) {
    const { findings, incidents, verdict } = await jsonIn(folder, command);
    const alarms = [...findings.keys()].filter((index) => findings[index].severity !== 'note');
    const causes = incidents.flatMap((incident) => [
      ...new Set(
        incident.findings.flatMap((index) =>
          findings[index].cause ? `${incident.node} ${findings[index].cause}` : [],
        ),
      ),
    ]);
    expect(
      incidents.flatMap((incident) => incident.findings).sort((a, b) => a - b),
      command,
    ).toEqual(alarms);
    expect(causes, command).toEqual([...new Set(causes)]);
    expect([word.toLowerCase(), (word + rest).length <= 80], command).toEqual([verdict, true]);
  }
});

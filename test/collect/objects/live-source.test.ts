// `--no-agent`, through a stand-in kubectl.
import { describe, expect, it } from 'vitest';
import { apiServerSource } from '../../../src/collect/objects/live-source.ts';
import { runIn } from '../../support/in-process.ts';
import { fakeCluster } from '../../support/kubectl.ts';
import { alarms, podres, scratch, shell } from '../../support/podres.ts';
import { LOG } from '../bundle/support.ts';
import { readOptionsOf } from '../cluster/readers.ts';
import { apiPod, contentsOf, EVENTS, EXPECTED, list, NODES, PODS } from './support.ts';

const [APP, LATE, WAITING] = PODS;
const ALL_NODES = { selector: null };
const refusing = (kinds: string) => `case $2 in ${kinds}) fail 'Error from server (Forbidden)' ;; esac`;

function cluster(options = {}) {
  const nodes = { a: { pods: [APP] }, b: { pods: [LATE] }, idle: { pods: [] } };
  return fakeCluster(nodes, { claims: [], events: EVENTS, unscheduled: [WAITING], ...options });
}

async function open(fake, choice: object = ALL_NODES) {
  const { reading } = readOptionsOf(fake);
  const shown = [];
  const environment = { ...reading.environment, showProgress: (progress) => shown.push(progress?.done) };
  const source = await apiServerSource(choice, { ...reading, environment });
  const look = () => Promise.all(source.nodes.map(async ({ reader }) => (await reader.look()).snapshot));
  return { source, look, shown };
}

it('asks once for each kind, shows how far it is, and keeps a kind that is empty', async () => {
  const fake = cluster();
  const { look, shown } = await open(fake);
  const snapshots = await look();
  expect(contentsOf(snapshots)).toEqual(EXPECTED);
  expect(snapshots[2]).toMatchObject({
    capturedAt: expect.any(String),
    gaps: [],
    podList: [],
    evidence: { claims: [], slices: [] },
  });
  expect([fake.calls().length, shown]).toEqual([5, [0, 1, 2, 3, 4, 5, undefined]]);
});

it('asks for one node by its name', async () => {
  const fake = cluster();
  const { source, look } = await open(fake, { names: ['b'] });
  expect([source.extent, contentsOf(await look())]).toEqual(['node', { b: EXPECTED.b }]);
  expect(fake.calls(/ b |=b /)).toHaveLength(3);
});

it('asks again, once for all nodes, after they were closed', async () => {
  const fake = cluster();
  const { source, look } = await open(fake);
  await look();
  for (const { reader } of source.nodes) await reader.close();
  fake.setPods('-o', [apiPod('next', 'idle')]);
  expect((await look()).map(({ podList }) => podList.length)).toEqual([0, 0, 1]);
  expect(fake.calls()).toHaveLength(10);
});

describe('a missing right', () => {
  it.each([
    ['pods', 'pods', 3],
    ['nodes', 'node', 2],
    ['events', 'events', 3],
    ['resourceclaims*', 'claims', 3],
  ])('to list %s is a gap', async (kind, evidence, nodeCount) => {
    const snapshots = await (await open(cluster({ first: refusing(kind) }))).look();
    expect(snapshots.map(({ gaps }) => gaps)).toMatchObject(
      Array(nodeCount).fill([{ evidence, message: expect.stringContaining('forbidden') }]),
    );
  });

  it.each([
    ['nodes|pods', ALL_NODES],
    ['nodes', { selector: 'gpu=true' }],
  ])('to list %s is an error where nothing else names the nodes', async (kinds, choice) => {
    await expect(open(cluster({ first: refusing(kinds) }), choice)).rejects.toMatchObject({
      advice: expect.stringContaining('right'),
    });
  });
});

it('has no gap for a cluster without DRA', async () => {
  expect((await (await open(cluster({ claims: undefined }))).look())[0].gaps).toEqual([]);
});

it.each([
  ['is cut short', `printf '{"apiVersion": "v1", "items": ['`],
  ['is not JSON', 'echo "<html>"'],
])('takes no answer that %s for an empty list', async (cause, print) => {
  const [{ podList, caveats }] = await (await open(cluster({ first: `[ $2 != pods ] || { ${print}; exit; }` }))).look();
  expect([podList, caveats]).toEqual([null, [expect.stringContaining(cause)]]);
});

it('fails a name that is no node, and needs a choice of nodes', async () => {
  const { source } = await open(cluster(), { names: ['a', 'typo'] });
  expect(source.nodes.map(({ hasFailed }) => hasFailed)).toEqual([undefined, true]);
  expect((await runIn(scratch(), 'check --no-agent')).stderr).toContain('--all-nodes');
});

describe('advice', () => {
  it('offers --no-agent first where there are no agents, and that finds the fault', async () => {
    const { options } = cluster();
    const { status, stderr } = await podres(['check', '--all-nodes'], options);
    expect([status, stderr]).toEqual([2, expect.stringMatching(/--no-agent.*podres manifest/s)]);
    const { stdout } = await podres(['check', '--all-nodes', '--no-agent', '-o', 'json'], options);
    const { findings, gaps } = JSON.parse(stdout);
    expect(alarms(findings)).toEqual(['fault admission-failed late']);
    expect(gaps.map(({ remedy }) => remedy)).toContainEqual(
      expect.stringMatching(/^podres manifest .*--node b \|.* podres check --node b/),
    );
  });

  it("leads from a kubelet's log to a command that reads it", async () => {
    const { options } = fakeCluster({ n1: { pods: [] } });
    const cwd = scratch({ log: LOG });
    const [command] = (await runIn(cwd, 'check log')).stderr.match(/podres .*--no-agent.*/);
    const { stdout } = await shell(`${command.replace('NODE', 'n1').replace('FILE', 'log')} -o json`, {
      ...options,
      cwd,
    });
    expect(JSON.parse(stdout).evidence).toEqual(['pods', 'node', 'log']);
  });

  it('leads from text that podres refuses to commands that work', async () => {
    const texts = [
      'Name:         train-1\nNamespace:    default\nPriority:     0\n',
      'Name:               b\nRoles:              <none>\n',
      'NAME      READY   STATUS                     RESTARTS   AGE\nlate   0/1     UnexpectedAdmissionError   0          8s\n',
      'NAME            NODE   DRIVER            POOL   AGE\nb-gpu-q4w7z   b      gpu.example.com   b      12h\n',
      'Failed to initialize NVML: Unknown Error\n',
      JSON.stringify(list(...EVENTS)),
    ];
    const commands = new Set<string>();
    for (const text of texts) {
      const { status, stderr } = await runIn(scratch({ text }), 'check text');
      const advised = stderr.match(/(?<=^ {4})(podres|kubectl) .*/gm);
      expect([status, advised]).toEqual([2, expect.any(Array)]);
      for (const command of advised) commands.add(command);
    }
    const first = `case $2 in pods,nodes,*) echo '${JSON.stringify(list(...NODES, ...PODS))}'; exit ;; esac`;
    for (const command of commands) {
      const { status, stdout } = await shell(`${command} -o json`, cluster({ first }).options);
      expect([status, alarms(JSON.parse(stdout).findings)], command).toEqual([1, ['fault admission-failed late']]);
    }
  });
});

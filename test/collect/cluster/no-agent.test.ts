// `--no-agent`, through a stand-in kubectl.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { apiServerSource } from '../../../src/collect/cluster/source.ts';
import { without } from '../../../src/model/collections.ts';
import { evidenceOf, namesOf } from '../../../src/model/evidence.ts';
import { runIn } from '../../support/in-process.ts';
import { fakeCluster } from '../../support/kubectl.ts';
import { alarms, podres, podresJson, scratch, shell } from '../../support/podres.ts';
import { LOG } from '../bundle/support.ts';
import { apiPod, contentsOf, EVENTS, EXPECTED, list, NODES, PODS, typedList } from '../objects/support.ts';
import { readOptionsOf } from './readers.ts';

const [APP, LATE, WAITING] = PODS;
const ALL_NODES = { selector: null };
const refusing = (kinds: string) => `case $2 in ${kinds}) fail 'Error from server (Forbidden)' ;; esac`;

function cluster(options = {}) {
  const nodes = { a: { pods: [APP] }, b: { pods: [LATE] }, idle: { pods: [] } };
  return fakeCluster(nodes, { claims: [], events: EVENTS, unscheduled: [WAITING], ...options });
}

async function open(fake, choice: object = ALL_NODES, request = {}) {
  const { reading, shown } = readOptionsOf(fake, { nodes: choice, ...request });
  const source = await apiServerSource(choice, reading);
  const read = () => Promise.all(source.nodes.map(async ({ reader }) => (await reader.read()).snapshot));
  return { source, read, shown };
}

it('asks once for each kind, and keeps a kind that is empty', async () => {
  const fake = cluster();
  const { read, shown } = await open(fake);
  const snapshots = await read();
  expect(contentsOf(snapshots)).toEqual(EXPECTED);
  expect(snapshots[2]).toMatchObject({
    capturedAt: expect.any(String),
    gaps: [],
    podList: [],
    evidence: { claims: [], slices: [] },
  });
  expect([fake.calls().length, shown]).toEqual([6, []]);
});

it('asks for one node by its name', async () => {
  const fake = cluster();
  const { source, read } = await open(fake, { names: ['b'] });
  expect([source.extent, contentsOf(await read())]).toEqual(['node', { b: EXPECTED.b }]);
  expect(fake.calls(/(\/|%3D)b$/)).toHaveLength(3);
});

it('asks again, once for all nodes, after they were closed', async () => {
  const fake = cluster();
  const { source, read } = await open(fake);
  await read();
  for (const { reader } of source.nodes) await reader.close();
  fake.setPods('-all', [apiPod('next', 'idle')]);
  expect((await read()).map(({ podList }) => podList.length)).toEqual([0, 0, 1]);
  expect(fake.calls()).toHaveLength(11);
});

it('reads the cluster after the command of diff --run, also where BEFORE is a file', async () => {
  const fake = fakeCluster({ a: { pods: [APP] }, b: { pods: [] } }, { events: [] });
  writeFileSync(join(fake.directory, 'later'), JSON.stringify(list(APP, LATE)));
  const flags = ['--all-nodes', '--no-agent'];
  await podres(['snapshot', 'before', ...flags], fake.options);
  const command = `cd ${fake.directory} && cp later pods/-all`;
  const { status, findings } = await podresJson(['diff', 'before', ...flags, '--run', command], fake.options);
  expect([status, alarms(findings)]).toEqual([1, ['fault admission-failed late']]);
});

describe('a missing right', () => {
  it.each([
    ['pods', 'pods', 3],
    ['nodes', 'node', 2],
    ['events', 'events', 3],
    ['resourceclaims*', 'claims', 3],
  ])('to list %s is a gap', async (kind, evidence, nodeCount) => {
    const snapshots = await (await open(cluster({ first: refusing(kind) }))).read();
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
  expect((await (await open(cluster({ claims: undefined }))).read())[0].gaps).toEqual([]);
});

it('has a gap on a node with claims where the DRA API is not served or fails', async () => {
  const claims = [{ name: 'own' }];
  const claiming = { ...APP, spec: { nodeName: 'a', containers: [{ name: 'main', resources: { claims } }] } };
  const unread = async (first: string) => {
    const fake = fakeCluster({ a: { pods: [claiming] }, idle: { pods: [] } }, { events: [], first });
    return (await (await open(fake)).read()).map(({ gaps }) => gaps.map(({ evidence }) => evidence).join());
  };
  expect(await unread('')).toEqual(['slices,claims', '']);
  const unavailable = `[ $2 != resource.k8s.io ] || fail 'Error from server (ServiceUnavailable)'`;
  expect(await unread(unavailable)).toEqual(['slices,claims', 'slices,claims']);
});

it('reads each DRA kind in the best version that has it', async () => {
  const first = `case $url in */resource.k8s.io) echo '{"versions": [{"version": "v1"}, {"version": "v1beta1"}]}'; exit ;;
    */v1/resourceclaims*) fail "$not_found" ;; esac`;
  const fake = cluster({ first });
  expect((await (await open(fake)).read())[0]).toMatchObject({ gaps: [], evidence: { claims: [], slices: [] } });
  expect(fake.calls(/v1beta1/)).toEqual([expect.stringContaining('resourceclaims')]);
});

describe.each([
  ['pods', 'pods'],
  ['nodes', 'node'],
])('a call for %s', (resource, evidence) => {
  it.each([
    ['is cut short', `printf '{"apiVersion": "v1", "items": ['`],
    ['is not JSON', 'echo "<html>"'],
    ['is not a list of', `echo '{"level": "error"}'`],
    ['is not a list of', `echo '{"kind": "ServiceList", "items": [{"metadata": {"name": "a"}}]}'`],
    ['repeats one page', `echo '{"metadata": {"continue": "again"}, "items": []}'`],
    ['answered with an error', `fail 'Error from server (InternalError): etcdserver: request timed out'`],
  ])('that %s is a failed read, and the other kinds are kept', async (cause, answer) => {
    const fake = cluster({ first: `case $2 in ${resource}) ${answer}; exit ;; esac` });
    const [snapshot] = await (await open(fake)).read();
    expect(snapshot.gaps).toContainEqual(
      expect.objectContaining({ code: 'evidence-missing', evidence, message: expect.stringContaining(cause) }),
    );
    expect(namesOf(evidenceOf(snapshot))).toEqual(without(['pods', 'node', 'slices', 'claims', 'events'], [evidence]));
  });
});

it('ends where the first call hangs, and has a gap where that for the pods does', async () => {
  const hanging = (resource: string) => cluster({ first: `[ $2 != ${resource} ] || sleep 600` });
  const dead = hanging('nodes');
  await expect(open(dead, ALL_NODES, { timeoutMs: 400 })).rejects.toThrow('gave no answer');
  expect(dead.calls()).toHaveLength(1);
  const [{ gaps }] = await (await open(hanging('pods'), ALL_NODES, { timeoutMs: 400 })).read();
  expect(gaps).toMatchObject([{ evidence: 'pods', message: expect.stringContaining('gave no answer') }]);
});

it('does not say that nothing is held where the pods were not read', async () => {
  const { options } = fakeCluster({ a: { capacity: { 'a.io/gpu': 2 } } });
  expect(await podresJson(['devices', '--all-nodes', '--no-agent'], options)).toMatchObject({
    status: 2,
    totals: [{ allocatable: 2, held: null, free: null }],
  });
});

it('does not say that a pod is missing where the pods were not read', async () => {
  const { options } = cluster({ first: refusing('pods') });
  expect(await podres(['get', 'ns/app', '--all-nodes', '--no-agent'], options)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^podres: cannot list pods: it is forbidden/),
  });
  expect(await runIn(scratch({ nodes: list(...NODES) }), 'get app nodes')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('has no pod list'),
  });
});

describe('a list in pages', () => {
  /** One pod on each page. `second` runs before the second page is given. */
  function paged(second = '') {
    const fake = cluster({
      first: `case $2.$url in pods.*continue=1%2B) ${second}
        cat page1; exit ;; pods.*continue=2%2B) cat page2; exit ;; pods.*) cat page0; exit ;; esac`,
    });
    PODS.forEach((pod, at) => {
      const metadata = at < 2 ? { continue: `${at + 1}+`, remainingItemCount: 2 - at } : {};
      const { kind, items } = typedList('Pod', pod);
      // A proxy may sort the keys, which puts the token after the items.
      const page = at === 1 ? { items, kind, metadata } : { kind, metadata, items };
      writeFileSync(join(fake.directory, `page${at}`), JSON.stringify(page));
    });
    const pages = () => fake.calls(/v1\/pods/).map((call) => call.replace(/.*\?limit=|&continue|%2B/g, ''));
    return { fake, pages };
  }
  const once = (error: string) => `[ -e failed ] || { : > failed; fail 'Error from server ${error}'; }`;

  it.each([
    ['nothing fails', '', ['5000', '5000=1', '5000=2']],
    ['a page fails once', once('(Timeout)'), ['5000', '5000=1', '1000=1', '5000=2']],
    ['its token expires', once('(Expired)'), ['5000', '5000=1', '5000', '5000=1', '5000=2']],
  ])('is read whole where %s', async (_, second, expected) => {
    const { fake, pages } = paged(second);
    const { read, shown } = await open(fake);
    expect([contentsOf(await read()), pages()]).toEqual([EXPECTED, expected]);
    expect(shown.slice(-3)).toMatchObject([{ done: 1, total: 3, unit: 'Pods' }, { done: 2, total: 3 }, null]);
  });

  it.each(['InternalError', 'Expired'])('is not used in part where a page always fails with %s', async (reason) => {
    const { read } = await open(paged(`fail 'Error from server (${reason})'`).fake);
    expect(await read()).toMatchObject(Array(3).fill({ podList: null, gaps: [{ evidence: 'pods' }] }));
  });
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

it.each([
  ['is forbidden, as with the credentials of a kubelet', 'Error from server (Forbidden)', 1],
  ['fails', 'Error from server (InternalError)', 2],
])('says that a pod does not exist, or not, where the search for it by name %s', async (_, error, status) => {
  const { options } = cluster({ first: `case $url in *metadata.name*) fail '${error}' ;; esac` });
  const result = await podres(['get', 'ns/absent', '--node', 'a', '--no-agent'], options);
  expect(result.status).toBe(status);
});

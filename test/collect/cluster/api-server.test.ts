import { describe, expect, it } from 'vitest';
import { stillMissing } from '../../../src/workflows/settle.ts';
import { claimObject, sliceObject, taintRule } from '../../support/dra.ts';
import { fakeCluster } from '../../support/kubectl.ts';
import { standIn } from '../../support/kubelet.ts';
import { BOTH_APIS, claiming, deviceCheckpoint, gpus, IN_ALPHA, IN_BOTH, node, pod } from '../../support/nodes.ts';
import { podresJson } from '../../support/podres.ts';
import { agentsOf, onNode, podObject } from './readers.ts';

const HEALTHY = node([pod('app', gpus('G0'))]);
const files = {
  'etc/hostname': 'Host\n',
  'proc/sys/kernel/random/boot_id': 'boot-1\n',
  'var/lib/kubelet/device-plugins/kubelet_internal_checkpoint': deviceCheckpoint({ 'our-uid': ['G0'] }),
};
const nodeWith = (name: string, bootID: string, uid = 'uid-app') => ({
  [name]: { info: { bootID }, pods: [podObject('app', name, 'Running', uid)] },
});

describe("this machine's Node", () => {
  const lookWith = async (nodes, options?) =>
    onNode(fakeCluster(nodes, options), (await standIn(HEALTHY, { files })).hostRoot).read();

  it.each([
    ['its name', { ...nodeWith('host', 'boot-1'), ...nodeWith('twin', 'boot-1') }, 'host'],
    ['its boot ID', { ...nodeWith('ip-10-0', 'boot-1'), ...nodeWith('other', 'boot-2') }, 'ip-10-0'],
    ['its boot ID, though another has its name', { ...nodeWith('host', 'boot-2'), ...nodeWith('b', 'boot-1') }, 'b'],
    ['its pods, just after a reboot', nodeWith('host', 'boot-0', 'our-uid'), 'host'],
  ])('is found by %s', async (_, nodes, name) => {
    expect(await lookWith(nodes)).toMatchObject({ node: name, podList: [{ node: name }], gaps: [] });
  });

  it.each([
    ['has another boot ID', nodeWith('host', 'boot-2')],
    ['none has its boot ID', nodeWith('other', 'boot-2')],
    ['several have its boot ID', { ...nodeWith('a', 'boot-1'), ...nodeWith('b', 'boot-1') }],
  ])('is never taken to be another: %s', async (cause, nodes) => {
    const { node, podList, evidence, gaps } = await lookWith(nodes);
    expect([node, podList, evidence.node]).toEqual(['host', null, undefined]);
    expect(gaps).toMatchObject([{ evidence: 'pods', message: expect.stringContaining(cause) }]);
  });

  it('is known by its pods where Nodes are forbidden, which is a gap', async () => {
    const options = { first: `[ "$2" != node ] || fail 'Error from server (Forbidden)'` };
    expect(await lookWith(nodeWith('host', '', 'our-uid'), options)).toMatchObject({
      podList: [{}],
      gaps: [{ evidence: 'node' }],
    });
    expect(await lookWith(nodeWith('host', ''), options)).toMatchObject({ podList: null, gaps: [{}] });
  });

  it.each(['host', 'ip-10-0'])('is read with the credentials of its kubelet, as %s', async (name) => {
    const kubelet = await standIn(node([pod('app', claiming('c', 'd0'))]), { files });
    const refusal = `Error from server (Forbidden): User "system:node:${name}" cannot get resource`;
    const first = `[ "$3" = ${name} ] || [ "$2" = resource.k8s.io ] || fail '${refusal}'`;
    const cluster = fakeCluster(nodeWith(name, 'boot-1'), { claims: [], first });
    expect(await onNode(cluster, kubelet.hostRoot).read()).toMatchObject({
      node: name,
      podList: [{ name: 'app' }],
      evidence: { node: [{ name }], slices: [] },
      gaps: [{ evidence: 'claims' }],
    });
  });

  it("is not taken from another node's kubelet credentials", async () => {
    const first = `[ "$3" = other ] || fail 'Error from server (Forbidden): User "system:node:other" cannot get it'`;
    expect(await lookWith(nodeWith('other', 'boot-2'), { first })).toMatchObject({
      podList: null,
      gaps: [{ evidence: 'pods', message: expect.stringContaining('another boot ID') }],
    });
  });

  it('is asked for by list only with --kubeconfig or --context', async () => {
    const { flags } = await standIn(HEALTHY, { files });
    const { options, calls } = fakeCluster(nodeWith('host', 'boot-1'));
    expect([(await podresJson(['list', ...flags], options)).podList, calls()]).toEqual([null, []]);
    expect(await podresJson(['list', ...flags, '--context', 'c'], options)).toMatchObject({
      pods: [{ phase: 'Running' }],
    });
  });
});

describe('the pod list', () => {
  it('is fetched again at a change of List and after closing, and otherwise ever more seldom', async () => {
    const kubelet = await standIn(HEALTHY, { files });
    const cluster = fakeCluster(nodeWith('host', 'boot-1'));
    const { read, reader, time } = onNode(cluster, kubelet.hostRoot);
    const phase = async () => (await read()).podList[0].phase;
    const fetchedAt: number[] = [];
    for (; time.ms <= 26_000; time.ms += 1000) {
      await read();
      if (cluster.calls(/v1\/pods/).length > fetchedAt.length) fetchedAt.push(time.ms / 1000);
    }
    expect(fetchedAt).toEqual([0, 1, 2, 4, 8, 16, 26]);

    cluster.setPods('host', [podObject('app', 'host', 'Failed')]);
    expect(await phase()).toBe('Running');
    kubelet.answer(node([pod('app')]));
    expect(await phase()).toBe('Failed');
    cluster.setPods('host', [podObject('app', 'host', 'Succeeded')]);
    await reader.close();
    expect(await phase()).toBe('Succeeded');
    expect(cluster.calls(/resource/)).toHaveLength(1);
  });

  it('is known to be behind while it has a pod running that the kubelet has ended or refused', async () => {
    const listed = [
      pod('ended', {}, IN_ALPHA),
      ...['refused', 'fine', 'crashing'].map((name) => pod(name, {}, IN_BOTH)),
    ];
    const kubelet = await standIn(node(listed, BOTH_APIS), { files });
    const running = (name: string, state?: string) => ({
      ...podObject(name, 'host'),
      spec: { nodeName: 'host', containers: [{ name: 'main' }] },
      status: { phase: 'Running', containerStatuses: state && [{ name: 'main', state: { [state]: {} } }] },
    });
    const others = [running('fine', 'running'), running('crashing', 'waiting')];
    const cluster = fakeCluster({ host: { pods: [running('ended', 'running'), running('refused'), ...others] } });
    const { reader, time } = onNode(cluster, kubelet.hostRoot);
    expect(stillMissing(await reader.read(), null).missing).toBe('the new status of ns/ended, ns/refused');
    cluster.setPods('host', [
      podObject('ended', 'host', 'Succeeded'),
      podObject('refused', 'host', 'Failed'),
      ...others,
    ]);
    time.ms += 1000;
    expect(stillMissing(await reader.read(), null).missing).toBeNull();
  });

  it('is no failed read where the API server answers that the node has no pod', async () => {
    const cluster = fakeCluster({ host: { pods: [] } });
    expect(await onNode(cluster, (await standIn(HEALTHY, { files })).hostRoot).read()).toMatchObject({
      podList: null,
      gaps: [{ reason: 'witnesses-differ' }],
    });
  });

  it('is a gap where the API server is away, and the node is still read', async () => {
    const cluster = fakeCluster({}, { first: `fail 'The connection to the server was refused'` });
    expect(await onNode(cluster, (await standIn(HEALTHY, { files })).hostRoot).read()).toMatchObject({
      pods: [{ name: 'app' }],
      gaps: [{ evidence: 'pods', message: expect.stringContaining('cannot reach') }],
    });
  });
});

describe("one node's peers", () => {
  const typed = (count: number) => ({
    labels: { 'node.kubernetes.io/instance-type': 'big' },
    capacity: { 'a.io/gpu': count },
  });
  const nodes = { host: { ...nodeWith('host', 'boot-1').host, ...typed(7) }, b: typed(8), c: typed(8), d: typed(8) };
  const failing = (error: string) => ({ first: `[ "$2" != nodes ] || fail 'Error from server (${error})'` });

  it.each([
    ['Nodes may be listed', {}, [{ count: 8, withMore: 3 }], []],
    ["the credentials are the kubelet's", failing('Forbidden'), [], []],
    ['the call fails', failing('InternalError'), [], [{ code: 'not-compared' }]],
  ])('where %s', async (_, options, peers, gaps) => {
    const { read } = onNode(fakeCluster(nodes, options), (await standIn(HEALTHY, { files })).hostRoot);
    expect(await read()).toMatchObject({ evidence: { node: [{ name: 'host', peers }] }, gaps });
  });

  it('are one page of its instance type, which a watch does not read at each poll', async () => {
    const cluster = fakeCluster(nodes);
    const { read, time } = onNode(cluster, (await standIn(HEALTHY, { files })).hostRoot);
    for (; time.ms < 4000; time.ms += 1000) await read();
    expect(cluster.calls(/nodes\?/)).toEqual([expect.stringMatching(/limit=100&labelSelector=.*instance-type%3Dbig$/)]);
  });

  it('are read with --node and --no-agent', async () => {
    const report = await podresJson(['check', '--node', 'host', '--no-agent'], fakeCluster(nodes).options);
    expect(report).toMatchObject({ nodes: [{ node: 'host' }], findings: [{ code: 'fewer-than-peers' }] });
  });
});

describe('DRA objects', () => {
  const CLAIMING = node([pod('app', claiming('c', 'd0'))]);

  it('are one list of claims for all nodes, and a new one for the next round', async () => {
    const { socket } = await standIn(CLAIMING);
    const on = (nodeName: string) => ({ socket, pods: [], slices: [sliceObject(['d0'], { nodeName })] });
    const cluster = fakeCluster({ a: on('a'), b: on('b') }, { claims: [claimObject('c', ['d0'], ['app'])] });
    const { readers } = await agentsOf(cluster, 'a', 'b');
    for (const round of [1, 2]) {
      for (const reader of readers) {
        expect((await reader.read()).snapshot.evidence).toMatchObject({ claims: [{ name: 'c' }], slices: [{}] });
        await reader.close();
      }
      expect(cluster.calls(/resourceclaims/)).toHaveLength(round);
    }
  });

  const NO_RULES = '[ $2 != devicetaintrules ] || fail Forbidden';
  const withSlice = {
    host: { ...nodeWith('host', 'boot-1').host, slices: [sliceObject(['d0'], { nodeName: 'host' })] },
  };
  it.each([
    ['are read', withSlice, { taints: [taintRule({})] }, 1, [], 1],
    ['are not served', withSlice, {}, undefined, [], 1],
    ['are forbidden', withSlice, { taints: [], first: NO_RULES }, undefined, ['taints'], 1],
    ['are forbidden and not served', withSlice, { first: NO_RULES }, undefined, [], 1],
    ['are not asked for without a slice', nodeWith('host', 'boot-1'), {}, undefined, [], 0],
  ])('that are taint rules %s', async (_, nodes, options, count, missing, calls) => {
    const cluster = fakeCluster(nodes, { claims: [], ...options });
    const { evidence, gaps } = await onNode(cluster, (await standIn(HEALTHY, { files })).hostRoot).read();
    expect([evidence.taints?.length, gaps.map((gap) => gap.evidence)]).toEqual([count, missing]);
    expect(cluster.calls(/devicetaintrules/)).toHaveLength(calls);
  });

  it('are read for one node also where each device names its node', async () => {
    const unplaced = [
      sliceObject(
        ['host', 'other'].map((name) => ({ name, nodeName: name })),
        { nodeName: null },
      ),
    ];
    const { options } = fakeCluster(nodeWith('host', 'boot-1'), { claims: [], unplaced });
    expect((await podresJson(['devices', '--node', 'host', '--no-agent'], options)).devices).toMatchObject([
      { id: 'pool/host' },
    ]);
  });

  const forbidden = { claims: [], first: `case $2 in resource[cs]*) fail 'Error from server (Forbidden)';; esac` };
  it.each([
    ['the cluster has no DRA', HEALTHY, {}, []],
    ['the node has no DRA', HEALTHY, { claims: [] }, []],
    ['they are forbidden, and the node has no DRA', HEALTHY, forbidden, []],
    ['they are forbidden on a node with claims', CLAIMING, forbidden, ['slices', 'claims']],
    ['they are not served, though the node has claims', CLAIMING, {}, ['slices', 'claims']],
  ])('where %s', async (_, state, options, missing) => {
    const cluster = fakeCluster(nodeWith('host', 'boot-1'), options);
    const { gaps } = await onNode(cluster, (await standIn(state, { files })).hostRoot).read();
    expect(gaps.map(({ evidence }) => evidence)).toEqual(missing);
    expect(cluster.calls(/resourceclaims/)).toHaveLength(state === CLAIMING && options.claims ? 1 : 0);
  });
});

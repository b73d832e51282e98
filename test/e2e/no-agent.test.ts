// The API server alone: through the real kubectl as a user who can only read, and from what that kubectl saves.
import { describe, expect, it, onTestFinished } from 'vitest';
import { podres, podresJson, shell } from '../support/podres.ts';
import { DEVICE, NODE } from './lab/lab.ts';
import { useNode } from './node.ts';

const SOON = { timeout: 60_000, interval: 1000 };

describe('Kubernetes 1.34.3 with no agent', () => {
  const node = useNode('1.34.3');
  const viaKubectl = () => ({ cwd: node.cwd, env: { PATH: `${node.lab.kubectlDir}:${process.env.PATH}` } });
  const asReader = (...args: string[]) => [...args, '--all-nodes', '--kubeconfig', node.lab.readerKubeconfig];
  const json = (...args: string[]) => podresJson(asReader(...args, '--no-agent'), viaKubectl());
  const alarmsOf = ({ findings }) =>
    findings
      .flatMap(({ severity, code, pod, resource }) => (severity === 'note' ? [] : `${code} ${pod ?? resource}`))
      .sort();

  it('calls a healthy cluster partial, and has a gap for a missing right', async () => {
    const { lab } = node;
    await lab.startDraDriver();
    await lab.runPod('app', { limits: { [DEVICE]: 1 }, claim: { name: 'accel', devices: ['accel-0'] } });
    const without = await podres(asReader('check'), viaKubectl());
    expect(without).toMatchObject({ status: 2, stderr: expect.stringContaining('--no-agent') });

    const report = await json('check');
    expect([report.status, report.verdict, alarmsOf(report)]).toEqual([0, 'partial', []]);
    expect(report.evidence).toEqual(['pods', 'node', 'slices', 'claims', 'events']);
    // The user has no right to taint rules, which this version does not serve.
    expect(report.caveats.join()).not.toContain('DeviceTaintRules');

    onTestFinished(() => lab.allowReading());
    await lab.allowReading(['pods', 'nodes']);
    await expect.poll(async () => (await json('check')).evidence, SOON).toEqual(['pods', 'node']);
    const { status, gaps } = await json('check');
    expect(status).toBe(0);
    expect(gaps).toContainEqual(
      expect.objectContaining({ evidence: 'claims', message: expect.stringContaining('forbidden') }),
    );
  });

  it('compares one node with its peers, and has no gap for the slices that name no node', async () => {
    const { lab } = node;
    const labels = { 'node.kubernetes.io/instance-type': 'lab' };
    const peers = ['a', 'b', 'c'].map((name) => ({
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name, labels },
      status: { capacity: { [DEVICE]: '99' } },
    }));
    const pool = { name: 'rack', generation: 1, resourceSliceCount: 1 };
    const slice = {
      apiVersion: 'resource.k8s.io/v1',
      kind: 'ResourceSlice',
      metadata: { name: 'rack' },
      spec: { driver: 'rack.example.com', pool, allNodes: true, devices: [{ name: 'd' }] },
    };
    const others = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [...peers, slice] });
    await lab.kubectl(['create', '-f', '-'], others);
    onTestFinished(async () => void (await lab.kubectl(['delete', '-f', '-'], others)));
    await lab.kubectl(['label', 'node', NODE, ...Object.entries(labels).map((pair) => pair.join('='))]);
    const args = ['check', '--node', NODE, '--no-agent', '--kubeconfig', lab.readerKubeconfig];
    const check = () => podresJson(args, viaKubectl());
    await expect.poll(async () => (await check()).evidence, SOON).toContain('slices');
    const report = await check();
    expect(alarmsOf(report)).toEqual([`fewer-than-peers ${DEVICE}`]);
    expect(report.gaps.map(({ evidence }) => evidence).sort()).toEqual(['list', 'runtime']);
  });

  it('finds a rejected pod, a blocked claim and an unhealthy device, live and from every kind of file', async () => {
    const { lab } = node;
    await lab.startDraDriver();
    await lab.setDraFault('refuses-prepare');
    await lab.addPod('blocked', { claim: { name: 'accel', devices: ['accel-0'] } });
    await lab.addPod('greedy', { limits: { [DEVICE]: 99 } });
    await lab.addPod('waiting', { spec: { nodeName: null, schedulerName: 'none' } });
    await lab.setDeviceHealth('Dev-1', false);
    const expected = ['admission-failed greedy', 'start-blocked blocked', `unhealthy-devices ${DEVICE}`];
    await expect.poll(async () => alarmsOf(await json('check')), SOON).toEqual(expected);
    expect(await json('check')).toMatchObject({ status: 1, verdict: 'fault', nodes: [{ node: NODE }] });
    expect(await json('get', 'waiting')).toMatchObject({
      status: 0,
      items: [{ node: null, podList: [{ phase: 'Pending' }] }],
    });

    // The lab's kubectl sees only the sandbox's files.
    const folder = `${lab.hostRoot}/dump`;
    await lab.kubectl(['cluster-info', 'dump', '-A', '--output-directory', '/lab/state/host/dump']);
    const commands = [
      'kubectl get pods,nodes,events,resourceclaims,resourceslices -A -o json | podres check -',
      'kubectl get pods,nodes,events -A -o yaml | podres check -',
      'kubectl cluster-info dump -A | podres check -',
      'kubectl cluster-info dump -A -o yaml | podres check -',
      `podres check ${folder}`,
    ];
    for (const command of commands) {
      const { stdout, stderr } = await shell(`${command} -o json`, viaKubectl());
      expect(stdout, stderr).not.toBe('');
      expect(alarmsOf(JSON.parse(stdout)), command).toEqual(expected);
    }
  });
});

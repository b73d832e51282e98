// The agent in a real container under real containerd, reached by the real kubectl.
import { describe, expect, it } from 'vitest';
import { alarms, brief, jsonLines, podres, podresJson, shell, startPodres } from '../support/podres.ts';
import { DEVICE, GPU, IMAGES, NODE } from './lab/lab.ts';
import { useNode } from './node.ts';

describe('agents on Kubernetes 1.34.3 with containerd', () => {
  const node = useNode('1.34.3', { runtime: 'containerd', controllers: true });
  const viaKubectl = () => ({ cwd: node.cwd, env: { PATH: `${node.lab.kubectlDir}:${process.env.PATH}` } });
  const through = (access: string, args: string[]) => [...args, '--node', NODE, '--agent-namespace', access];
  const onTheNode = (args: string[]) => node.json([...args, '--kubeconfig', node.lab.kubeconfig], viaKubectl());

  /** Each in a namespace named after its access. */
  async function installAgents(...levels: string[]) {
    for (const access of levels) {
      const flags = ['--access', access, '--agent-namespace', access, '--image', IMAGES.node];
      await node.lab.kubectl(['apply', '-f', '-'], (await podres(['manifest', ...flags])).stdout);
    }
    const phases = ['get', 'pods', '-A', '-l', 'app.kubernetes.io/name', '-o', 'jsonpath={.items[*].status.phase}'];
    await expect
      .poll(() => node.lab.kubectl(phases), { timeout: 90_000, interval: 500 })
      .toBe(levels.map(() => 'Running').join(' '));
  }

  it('finds with full access what is found on the node, and with minimal access calls no doubtful device free', async () => {
    const { lab } = node;
    await Promise.all([installAgents('full', 'minimal'), lab.runPod('first', { limits: { [GPU]: 1 } })]);
    await lab.restartKubelet({ deleteCheckpoint: 'devices' });
    await lab.waitForPlugins();
    await Promise.all([
      lab.runPod('second', { limits: { [GPU]: 1 } }),
      lab.runPod('warmed', { initContainers: { init: { limits: { [DEVICE]: 1 } } } }),
    ]);
    const [shared] = (await lab.given('second')).devices;
    expect((await lab.given('first')).devices).toContain(shared);

    const here = await onTheNode(['check']);
    const stranded = here.findings.find(({ code }) => code === 'stranded-allocation');
    expect(stranded).toMatchObject({ pod: 'warmed', ids: [expect.any(String)] });
    expect(here.findings).toContainEqual(expect.objectContaining({ code: 'double-allocation', ids: [shared] }));
    const { status, findings, evidence, gaps } = await podresJson(through('full', ['check']), viaKubectl());
    expect({ status, findings, evidence, gaps }).toEqual({
      status: 1,
      findings: here.findings,
      evidence: here.evidence,
      gaps: [],
    });
    expect(evidence).toEqual(expect.arrayContaining(['checkpoints', 'runtime', 'hardware', 'config', 'pods', 'node']));

    const minimal = await podresJson(through('minimal', ['check']), viaKubectl());
    expect(minimal.gaps.map(({ evidence }) => evidence)).toEqual(expect.arrayContaining(['checkpoints', 'runtime']));
    expect(minimal.evidence).not.toContain('config');
    const { devices } = await podresJson(through('minimal', ['devices']), viaKubectl());
    const stateOf = (wanted: string) => devices.find(({ id }) => id === wanted).state;
    expect([stateOf(shared), stateOf(stranded.ids[0])]).toEqual(['held', 'unknown']);

    const { remedy } = minimal.gaps.find(({ evidence }) => evidence === 'runtime');
    const { stdout } = await shell(remedy, viaKubectl());
    expect(JSON.parse(stdout.slice(stdout.indexOf('{'))).findings).toEqual(here.findings);
  });

  it('watches a node through a restart of its kubelet, and leaves no process in the agent', async () => {
    const { lab } = node;
    await Promise.all([installAgents('minimal'), lab.runPod('app', { limits: { [DEVICE]: 1 } })]);
    const { devices } = await lab.given('app');
    const watch = startPodres(through('minimal', ['watch', '-o', 'jsonl']), viaKubectl());
    await watch.saw('Watching');
    await lab.restartKubelet({ deleteCheckpoint: 'devices' });
    await watch.saw('allocation-lost');
    watch.child.kill('SIGINT');
    const { status, stdout } = await watch.done;
    expect(status).toBe(1);
    expect(brief(jsonLines(stdout))).toContainEqual(expect.stringContaining('kubelet-down'));
    expect(alarms(jsonLines(stdout))).toContain(`fault allocation-lost app ${devices}`);

    const processes = () => lab.kubectl(['exec', '-n', 'minimal', 'daemonset/podres-agent', '--', 'ps', '-o', 'comm']);
    await expect.poll(async () => (await processes()).match(/node/g), { timeout: 30_000 }).toHaveLength(1);
  });
});

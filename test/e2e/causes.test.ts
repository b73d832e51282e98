// What podres foretells and explains, held against what real kubelets then do and log.
import { readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { DEVICE, GPU, NODE } from './lab/lab.ts';
import { PATIENTLY, useNode } from './node.ts';

type Node = ReturnType<typeof useNode>;

const ONE = { limits: { [DEVICE]: 1 } };
const causes = ({ findings }, code) =>
  findings.filter((each) => each.code === code).map(({ pod, cause }) => [pod, cause]);

async function checkWithCluster(node: Node, ...args: string[]) {
  writeFileSync(`${node.cwd}/node.json`, await node.lab.kubectl(['get', 'node', NODE, '-o', 'json']));
  return node.withPodList(['check', ...args, '--with', 'node.json']);
}

async function runMixedPods({ lab }: Node) {
  await Promise.all([
    lab.runPod('plain', ONE),
    lab.runPod('init-with-device', { ...ONE, initContainers: { init: ONE } }),
    lab.runPod('init-only', { initContainers: { init: { limits: { [GPU]: 1 } } } }),
    lab.runPod('init-without-device', { ...ONE, initContainers: { init: {} } }),
    lab.runPod('unhealthy', { limits: { [GPU]: 1 } }),
  ]);
  await lab.setDeviceHealth((await lab.given('unhealthy')).devices[0], false);
}

/** The kubelet admits pods in order, so one that is made now runs only after all the others were judged. */
async function endedPods({ lab }: Node, atLeast: number) {
  await lab.waitForPlugins();
  await lab.runPod('last');
  const ended = async () =>
    (await lab.pods()).items.filter(({ status }) => status.phase !== 'Running').map(({ metadata }) => metadata.name);
  await expect.poll(async () => (await ended()).length, PATIENTLY).toBeGreaterThanOrEqual(atLeast);
  return (await ended()).sort();
}

describe('causes on 1.34.3', () => {
  const node = useNode('1.34.3');

  it('names exactly the pods that a restart with a late plugin then fails', async () => {
    await runMixedPods(node);
    const foretold = [
      ['init-only', 'init-container'],
      ['init-with-device', 'init-container'],
    ];
    expect(causes(await checkWithCluster(node, '--before', 'restart'), 'restart-risk')).toEqual(foretold);
    expect(causes(await node.json(['check', '--before', 'restart']), 'restart-risk')).toEqual(foretold);

    await node.lab.setPluginDelay(5000);
    await node.lab.restartKubelet();
    expect(await endedPods(node, 2)).toEqual(foretold.map(([pod]) => pod));
    expect(causes(await checkWithCluster(node, '--with', node.lab.kubeletLog), 'admission-failed')).toEqual(
      foretold.map(([pod]) => [pod, 'plugin-late']),
    );
  });

  it('names exactly the pods that a reboot then fails', async () => {
    const { lab } = node;
    await Promise.all([lab.runPod('plain', ONE), lab.runPod('zero', { limits: { [GPU]: 0 } }), lab.runPod('idle')]);
    const foretold = causes(await checkWithCluster(node, '--before', 'reboot'), 'restart-risk').map(([pod]) => pod);
    await lab.setPluginDelay(5000);
    await lab.reboot();
    await expect.poll(() => lab.given('idle'), PATIENTLY).toBeDefined();
    expect([foretold, await endedPods(node, 2)]).toEqual([['plain', 'zero'], foretold]);
  });

  it('calls the CPU checkpoint invalid before the kubelet refuses it, and after', async () => {
    const { lab } = node;
    await lab.reset({ staticManagers: true, config: { cpuManagerReconcilePeriod: '1s' } });
    await lab.runPod('pinned', { limits: { cpu: 2, memory: '1Gi' } });
    const check = () => checkWithCluster(node, '--with', lab.kubeletLog);
    expect(await check()).toMatchObject({ status: 0, findings: [] });
    // Pinning that is so new is a gap.
    await vi.waitFor(async () => expect(await check()).toMatchObject({ status: 0, findings: [], gaps: [] }), PATIENTLY);

    await lab.editKubeletConfig({ cpuManagerPolicy: 'none' });
    const invalid = { code: 'checkpoint-invalid', severity: 'fault', cause: 'policy-changed' };
    const hint = expect.stringContaining('default/pinned');
    expect(await node.json(['check'])).toMatchObject({ status: 1, findings: [{ ...invalid, hint }] });

    await lab.stopKubelet();
    expect(await lab.tryStartKubelet()).toBe(false);
    const message = expect.stringContaining('has refused to start');
    expect(await node.json(['check', '--wait', '1s', '--with', lab.kubeletLog])).toMatchObject({
      status: 2,
      findings: [{ ...invalid, message }],
    });
  });

  it.each([
    ['deleteCheckpoint', 'checkpoint-missing'],
    ['corruptCheckpoint', 'checkpoint-corrupt'],
  ])("tells %s by the kubelet's log", async (harm, cause) => {
    const { lab } = node;
    await lab.runPod('app', ONE);
    await node.snapshot('before.json');
    const earlierLog = readFileSync(lab.kubeletLog);
    await lab.restartKubelet({ [harm]: 'devices' });
    await lab.waitForPlugins();
    const diffWith = (input) => node.json(['diff', 'before.json', '--with', '-'], { input });
    expect(causes(await diffWith(readFileSync(lab.kubeletLog)), 'allocation-lost')).toEqual([['app', cause]]);
    // The first start of a node finds no checkpoint either.
    expect(causes(await diffWith(earlierLog), 'allocation-lost')).toEqual([['app', null]]);
  });

  it('gives a TopologyAffinityError its numbers', async () => {
    const { lab } = node;
    await lab.reset({ staticManagers: true, config: { topologyManagerPolicy: 'single-numa-node' } });
    for (const name of ['left', 'right']) await lab.runPod(name, { limits: { cpu: 2, memory: '1Gi' } });
    await lab.runPod('wide', { limits: { cpu: 3, memory: '1Gi' } });
    expect((await checkWithCluster(node)).findings.filter(({ severity }) => severity !== 'note')).toMatchObject([
      {
        pod: 'wide',
        cause: 'numa-fragmented',
        otherHolders: [{ pod: 'left' }, { pod: 'right' }],
        message: expect.stringContaining(
          'asks for 3 cpu, 1Gi memory. Free now: 1 cpu, 6Gi memory on NUMA node 0; 2 cpu, 6.5Gi memory on NUMA node 1.',
        ),
      },
    ]);
  });
});

describe('causes on 1.25.3', () => {
  const node = useNode('1.25.3');

  it('names no pod, given the Node, and a restart with a late plugin fails none', async () => {
    await runMixedPods(node);
    expect(causes(await checkWithCluster(node, '--before', 'restart'), 'restart-risk')).toEqual([]);
    await node.lab.setPluginDelay(5000);
    await node.lab.restartKubelet();
    expect(await endedPods(node, 0)).toEqual([]);
  });
});

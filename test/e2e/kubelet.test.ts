// The built binary on real kubelets, judged by what the runtime really gave each container.
// podres cannot see the runtime here, so its verdicts rest on the kubelet alone.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { codeBlocks } from '../support/docs.ts';
import { alarms, brief, jsonLines, podresJson, shell } from '../support/podres.ts';
import { DEVICE, GPU, VERSIONS } from './lab/lab.ts';
import { useNode } from './node.ts';

const ONE_DEVICE = { limits: { [DEVICE]: 1 } };

describe.each(VERSIONS)('Kubernetes %s', (version) => {
  const minor = Number(version.split('.')[1]);
  const apis = minor >= 20 ? ['v1', 'v1alpha1'] : ['v1alpha1'];
  const node = useNode(version, { runtime: 'hidden' });

  it('lists the plugin pod and the pod with a device over each API', async () => {
    await node.lab.runPod('app', ONE_DEVICE);
    for (const api of apis) {
      const { pods } = await node.json(['list', '--api', api]);
      expect(pods.map(({ name, containers }) => [name, containers.length])).toEqual([
        ['app', 1],
        ['device-plugin', 1],
      ]);
      expect(await node.expectListedAsGiven('app', api)).toHaveLength(1);
    }
    expect((await node.json(['list', '--api', 'both'])).apis).toEqual(apis);
  });

  it('sees the assignment kept across restarts of the container, the kubelet and the plugin', async () => {
    const { lab } = node;
    await lab.runPod('app', ONE_DEVICE);
    await node.snapshot('before');
    const held = await node.expectListedAsGiven('app');

    await lab.restartKubelet();
    expect(await node.json(['diff', 'before'])).toMatchObject({ status: 0, findings: [], kubeletRestarted: true });
    await lab.restartKubelet();
    await lab.waitForPlugins();
    await lab.restartPlugins();
    expect(await node.json(['diff', 'before'])).toMatchObject({ status: 0, findings: [], rebooted: false });
    // Last, because 1.34 can fail a pod's admission at the next kubelet restart once it has an exited container.
    await lab.restartContainers('app');
    expect(await node.json(['diff', 'before'])).toMatchObject({ status: 0, findings: [] });

    await lab.runPod('second', ONE_DEVICE);
    expect(await node.expectListedAsGiven('app')).toEqual(held);
    const other = await node.expectListedAsGiven('second');
    expect(other).not.toEqual(held);
    const { findings } = await node.withPodList(['diff', 'before']);
    expect(brief(findings)).toEqual(['note pod-added second', `note allocation-gained second ${other}`]);
  });

  it("sees no fault when a finished pod's devices go to the next pod", async () => {
    const all = { limits: { [DEVICE]: 4 } };
    await node.lab.runPod('job', { ...all, restartPolicy: 'Never' });
    await node.snapshot('before');
    await node.lab.exitContainers('job', 0);
    await node.lab.waitPhase('job', 'Succeeded');
    await node.lab.runPod('next', all);
    const ids = await node.expectListedAsGiven('next');

    const { findings } = await node.json(['diff', 'before']);
    expect(alarms(findings)).toEqual([]);
    expect(brief(findings)).toContain(`note allocation-released job ${ids}`);
    expect(brief(findings).includes('note pod-finished job')).toBe(minor >= 34);
  });

  it('reports the loss and then the double allocation after the checkpoint is deleted', async () => {
    const { lab } = node;
    const half = { limits: { [DEVICE]: 2, [GPU]: 2 } };
    await lab.runPod('app', half);
    const held = await node.expectListedAsGiven('app');
    await node.snapshot('before');
    const watch = node.start(['watch', '-o', 'jsonl', '--interval', '250ms']);
    await watch.saw('Watching 2 pods');
    const idsOf = (findings, code: string, pod: string) =>
      findings.flatMap((finding) => (finding.code === code && finding.pod === pod ? finding.ids : [])).sort();

    await lab.restartKubelet({ deleteCheckpoint: 'devices' });
    const afterLoss = await node.json(['diff', 'before']);
    expect(afterLoss.status).toBe(1);
    expect(idsOf(afterLoss.findings, 'allocation-lost', 'app')).toEqual(held);
    await watch.saw('allocation-lost');
    await lab.waitForPlugins();

    // The kubelet picks devices at random.
    let overlap: string[] = [];
    for (let attempt = 0; overlap.length === 0; attempt++) {
      if (attempt > 0) await lab.deletePod('second');
      await lab.runPod('second', half);
      overlap = (await lab.given('second')).devices.filter((id) => held.includes(id));
    }
    const { findings } = await node.json(['diff', 'before']);
    expect(idsOf(findings, 'double-allocation', 'second')).toEqual(overlap);
    expect(findings.find(({ code }) => code === 'double-allocation').otherHolders).toMatchObject([{ pod: 'app' }]);

    await watch.saw('double-allocation');
    watch.child.kill('SIGINT');
    const { status, stdout } = await watch.done;
    expect(status).toBe(1);
    expect(idsOf(jsonLines(stdout), 'allocation-lost', 'app')).toEqual(held);
    expect(idsOf(jsonLines(stdout), 'double-allocation', 'second')).toEqual(overlap);
  });

  it.each([0, 6000])(
    'finds nothing around a restart with the API server paused for %d ms',
    async (pauseApiServerMs) => {
      await node.lab.runPod('app', ONE_DEVICE);
      await node.lab.runPod('static-app', { limits: { [GPU]: 1 }, static: true });
      const watch = node.start(['watch', '-o', 'jsonl']);
      await watch.saw('Watching 3 pods');

      const restart = node.lab.shellCommand('restartKubelet', { pauseApiServerMs });
      expect(await node.json(['diff', '--run', restart])).toMatchObject({
        status: 0,
        findings: [],
        kubeletRestarted: true,
      });

      // A later event proves that the watch has got past the restart.
      await node.lab.runPod('marker', {});
      await watch.saw('marker');
      watch.child.kill('SIGINT');
      const { status, stdout } = await watch.done;
      expect(brief(jsonLines(stdout))).toEqual(['note kubelet-down', 'note kubelet-up', 'note pod-added marker']);
      expect(status).toBe(0);
    },
  );

  it('takes a whole snapshot straight after a restart, with no earlier one to go by', async () => {
    await node.lab.runPod('static-app', { limits: { [GPU]: 1 }, static: true });
    await node.snapshot('before');
    await node.lab.restartKubelet({ pauseApiServerMs: 2000 });
    await node.snapshot('after');
    expect(await node.json(['diff', 'before', 'after'])).toMatchObject({ status: 0, findings: [] });
  });

  it('sees the static CPU and memory policies survive a restart', async () => {
    await node.lab.reset({ staticManagers: true });
    await node.lab.runPod('pinned', { limits: { cpu: '2', memory: '1Gi', [GPU]: 1 } });
    const { pods } = await node.json(['get', 'pinned']);
    const [{ cpuIds, memory }] = pods[0].containers;
    expect([cpuIds.length, memory.map(({ bytes }) => bytes)]).toEqual(minor >= 22 ? [2, [2 ** 30]] : [0, []]);

    const restart = node.lab.shellCommand('restartKubelet');
    expect(await node.json(['diff', '--run', restart])).toMatchObject({ status: 0, findings: [] });
    expect(alarms((await node.withPodList(['check'])).findings)).toEqual([]);
  });

  it("checks a healthy node with the kubelet's own files, and reads them while it is down", async () => {
    await node.lab.runPod('app', ONE_DEVICE);
    await node.lab.runPod('static-app', { limits: { [GPU]: 1 }, static: true });
    const { devices } = await node.lab.given('app');
    expect(await node.json(['check'])).toMatchObject({ status: 0, findings: [] });
    expect(await node.withPodList(['check'])).toMatchObject({ status: 0, findings: [] });
    const saved = JSON.parse((await node.run(['snapshot', '-'])).stdout);
    const { items } = await node.lab.pods();
    expect(saved.pods[0].uid).toBe(items.find(({ metadata }) => metadata.name === 'app').metadata.uid);
    expect(saved.checkpoints[0].pods.map(({ name }) => name)).toEqual(['app', 'static-app-lab-node']);

    await node.lab.stopKubelet();
    const { status, stderr } = await node.run(['list']);
    expect(status).toBe(2);
    const { stdout } = await shell(/podres list .*/.exec(stderr)?.[0] ?? 'false');
    expect(stdout).toMatch(new RegExp(`default +app +main +${DEVICE} +${devices}`));
  });

  it('reads a reply captured with the curl line of the manual', async () => {
    await node.lab.runPod('app', ONE_DEVICE);
    const [line = ''] = codeBlocks('docs/sources.md', 'sh').filter((block) => block.includes('curl'));
    const onThisNode = line
      .replace('/var/lib/kubelet', `${node.lab.hostRoot}/var/lib/kubelet`)
      .replace('/v1.', `/${apis[0]}.`);
    expect(await shell(onThisNode, { cwd: node.cwd })).toMatchObject({ status: 0 });
    const captured = await podresJson(['list', `list.grpc@${apis[0]}`], { cwd: node.cwd });
    expect(captured.pods).toEqual((await node.json(['list'])).pods);
    expect(captured.pods).toHaveLength(2);
  });

  it('gets one pod, whether Get is served or missing', async () => {
    await node.lab.runPod('app', ONE_DEVICE);
    const { pods } = await node.json(['get', 'default/app']);
    expect(pods[0].containers[0].devices.map(({ id }) => id)).toEqual((await node.lab.given('app')).devices);
    expect(await node.run(['get', 'default/apq'])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('default/app?'),
    });
  });

  it('names a leftover finished pod as the extra one', async () => {
    await node.lab.runPod('app', ONE_DEVICE);
    await node.lab.runPod('leftover', { restartPolicy: 'Never', command: ['exit', '0', '500'] });
    await node.lab.waitPhase('leftover', 'Succeeded');
    const check = ['check', '--expect', 'default/device-plugin', '--expect', 'default/app'];
    expect(alarms((await node.json(check)).findings)).toEqual(['fault unexpected-pod leftover']);
    const { status, findings } = await node.withPodList(check);
    expect([status, findings[0].message]).toEqual([1, expect.stringContaining('it Succeeded')]);
  });
});

describe('Kubernetes 1.34.3 only', () => {
  const node = useNode('1.34.3', { runtime: 'hidden' });

  it('names the device of a pod that fails admission after a reboot', async () => {
    await node.lab.runPod('app', ONE_DEVICE);
    const { devices } = await node.lab.given('app');
    await node.snapshot('before');
    await node.lab.reboot();
    const atOnce = await node.json(['diff', 'before']);
    expect(atOnce).toMatchObject({ status: 1, rebooted: true });
    expect(alarms(atOnce.findings)).toEqual([expect.stringMatching(new RegExp(` app ${devices}$`))]);

    await node.lab.waitPhase('app', 'Failed');
    expect(alarms((await node.withPodList(['diff', 'before'])).findings)).toContain(
      `fault admission-failed app ${devices}`,
    );
  });

  it('is not fooled by static pods when the API server stays away for longer than the wait', async () => {
    const { lab } = node;
    await lab.runPod('app', ONE_DEVICE);
    await lab.runPod('static-app', { static: true });
    await node.snapshot('before');
    const watch = node.start(['watch', '-o', 'jsonl', '--wait', '1s']);
    await watch.saw('Watching 3 pods');

    await lab.restartKubelet({ pauseApiServerMs: 600_000 });
    await expect.poll(async () => (await node.json(['list'])).pods.length, { timeout: 40_000 }).toBe(1);
    const { caveats } = await node.json(['diff', 'before', '--wait', '1s']);
    expect(caveats).toContainEqual(expect.stringContaining('only static pods'));
    expect((await node.json(['devices'])).devices.filter(({ state }) => state === 'free')).toEqual([]);

    await lab.resumeApiServer();
    await lab.runPod('marker', {});
    await watch.saw('marker');
    watch.child.kill('SIGINT');
    const seen = brief(jsonLines((await watch.done).stdout));
    expect(seen.filter((finding) => / (pod-removed|allocation-\w+) /.test(finding))).toEqual([]);
  });

  it('sees a DRA claim survive a restart', async () => {
    await node.lab.runPod('accel', { claim: { name: 'accel', devices: ['accel-0', 'accel-1'] } });
    const { pods } = await node.json(['get', 'accel']);
    expect(pods[0].containers[0].claims[0].devices.at(-1).cdi).toEqual((await node.lab.given('accel')).cdi.toSorted());
    const restart = node.lab.shellCommand('restartKubelet');
    expect(await node.json(['diff', '--run', restart])).toMatchObject({ status: 0, findings: [] });
    expect(await node.withPodList(['check'])).toMatchObject({ status: 0, findings: [] });
  });

  it('gets a finished pod that v1 List hides, and says so', async () => {
    await node.lab.runPod('job', { restartPolicy: 'Never', command: ['exit', '0', '500'] });
    await node.lab.waitPhase('job', 'Succeeded');
    await expect.poll(async () => (await node.json(['list'])).pods.length, { timeout: 20_000 }).toBe(1);
    const { status, pods, stderr } = await node.json(['get', 'default/job', '--api', 'v1']);
    expect([status, pods[0].name, pods[0].listedBy]).toEqual([0, 'job', []]);
    expect(stderr).toContain('default/job has finished');
  });

  it('gets a pod from List when Get is gated off', async () => {
    await node.lab.reset({ config: { featureGates: { KubeletPodResourcesGet: false } } });
    await node.lab.runPod('app', ONE_DEVICE);
    const { dial } = await import('../../src/collect/node/client.ts');
    const clock = { now: Date.now, monotonic: () => performance.now(), sleep };
    const kubelet = dial(node.lab.socket, { timeoutMs: 10_000, clock });
    expect(await kubelet.get('default', 'app').finally(kubelet.close)).toBeNull();

    const { pods } = await node.json(['get', 'default/app']);
    expect(pods[0].containers[0].devices.map(({ id }) => id)).toEqual((await node.lab.given('app')).devices);
  });
});

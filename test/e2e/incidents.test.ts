// Each kind of incident is made for real, and mended by running podres's commands as they stand.
// Real controllers and a real scheduler replace the pods that those commands delete.
import { describe, expect, it, vi } from 'vitest';
import { adminShell } from './admin-shell.ts';
import { DEVICE, GPU } from './lab/lab.ts';
import { PLUGIN_POD } from './lab/names.ts';
import { AN_HOUR_MS, PATIENTLY, useNode } from './node.ts';

const ONE_GPU = { limits: { [GPU]: 1 } };
const ONE_DEVICE = { limits: { [DEVICE]: 1 } };

describe('incidents on 1.34.3 with containerd', () => {
  const reset = { plugins: [DEVICE, GPU], pluginsAsDaemonSet: true };
  const node = useNode('1.34.3', { runtime: 'containerd', controllers: true, reset });

  const workloadOf = (pod: string) => pod.replace(/-[a-z0-9]{5}$/, '');
  const runAll = (workloads: object) =>
    Promise.all(Object.entries(workloads).map(([name, options]) => node.lab.runWorkload('ReplicaSet', name, options)));

  /** By containerd's account: no device is in two containers. */
  async function runningContainers() {
    const containers = await node.lab.containers();
    const devices = containers.flatMap((container) => container.devices);
    return { containers, shared: devices.filter((id, index) => devices.indexOf(id) !== index) };
  }

  function theIncident(expected: object, flags: string[] = []) {
    return vi.waitFor(async () => {
      // The steps use the kubeconfig that podres was given.
      const { incidents } = await node.withAllEvidence(['check', ...flags], node.lab.kubeconfig);
      expect(incidents).toMatchObject([expected]);
      return incidents[0];
    }, PATIENTLY);
  }

  /** `harmed` may be recreated. Every other container has to run on, and no device may become shared on the way. */
  async function follow({ steps }, harmed: string[], bare: string[] = []) {
    const run = adminShell(node.lab);
    const before = await runningContainers();
    const everShared = async () => (await node.lab.sharedDevices()).map(({ device, pods }) => `${device} ${pods}`);
    const sharedBefore = await everShared();
    const execute = async (command: string) => {
      const { status, stdout, stderr } = await run(command);
      expect(status, `${command}\n${stdout}${stderr}`).toBe(0);
      expect(await everShared(), command).toEqual(sharedBefore);
    };
    for (const { text, command } of steps.slice(0, -1)) {
      // podres does not know which pod runs a plugin, so this step has no command.
      const [plugin] = text.startsWith('Bring it back')
        ? before.containers.filter(({ pod }) => workloadOf(pod) === PLUGIN_POD)
        : [];
      if (plugin) await execute(`kubectl delete pod ${plugin.pod}`);
      if (command) await execute(command);
      if (!text.includes('next check')) continue;
      const { incidents } = await node.withAllEvidence(['check'], node.lab.kubeconfig);
      for (const next of incidents.flatMap((incident) => incident.steps)) if (next.command) await execute(next.command);
    }
    expect(steps.at(-1).command).toMatch(/^podres check/);
    await execute(steps.at(-1).command);

    const workloads = JSON.parse(await node.lab.kubectl(['get', 'replicasets,daemonsets', '-o', 'json'])).items;
    const after = await vi.waitFor(async () => {
      const now = await runningContainers();
      expect(now.containers.map(({ pod }) => workloadOf(pod)).sort()).toEqual(
        [...workloads.map(({ metadata }) => metadata.name), ...bare].sort(),
      );
      const { verdict, findings, caveats } = await node.withAllEvidence(['check']);
      expect(verdict, JSON.stringify({ findings, caveats })).toBe('ok');
      return now;
    }, PATIENTLY);
    expect([after.shared, await everShared()]).toEqual([[], sharedBefore]);
    for (const { pod } of after.containers.filter(({ devices }) => devices.length > 0))
      await node.expectListedAsGiven(pod);
    const ended = before.containers.filter(({ id }) => !after.containers.some((container) => container.id === id));
    expect(harmed).toEqual(expect.arrayContaining(ended.map(({ pod }) => workloadOf(pod))));
  }

  it('mends forgotten devices on several pods, two of which share a GPU', async () => {
    await runAll({ train: ONE_GPU, notebook: ONE_GPU, router: ONE_DEVICE, web: {} });
    await node.lab.restartKubelet({ deleteCheckpoint: 'devices' });
    await node.lab.waitForPlugins();
    await runAll({ newcomer: ONE_GPU });
    expect((await runningContainers()).shared).toHaveLength(1);
    await follow(await theIncident({ severity: 'fault', cause: 'checkpoint-missing' }), [
      'train',
      'notebook',
      'router',
      'newcomer',
    ]);
  });

  it('mends a force-deleted pod that shares its GPU with the next', async () => {
    await node.lab.runPod('stuck', {
      ...ONE_GPU,
      command: ['sleep', 86400],
      spec: { terminationGracePeriodSeconds: 600 },
    });
    await runAll({ healthy: ONE_GPU });
    await node.lab.forceDeletePod('stuck');
    await runAll({ next: ONE_GPU });
    expect((await runningContainers()).shared).toHaveLength(1);
    await follow(await theIncident({ severity: 'fault', cause: 'force-deleted' }), ['stuck']);
  });

  it('mends pods that were rejected because their plugin was late', async () => {
    const atRisk = { ...ONE_GPU, initContainers: { init: ONE_GPU } };
    // A rejected pod that its controller has replaced needs no repair, so these have none.
    const bare = ['first', 'second'];
    await Promise.all([runAll({ healthy: ONE_GPU }), ...bare.map((name) => node.lab.runPod(name, atRisk))]);
    await node.lab.setPluginDelay(4000);
    await node.lab.restartKubelet();
    await node.lab.waitForPlugins();
    const pods = expect.arrayContaining([expect.stringContaining('first'), expect.stringContaining('second')]);
    await follow(await theIncident({ severity: 'fault', cause: 'plugin-late', pods }), bare, bare);
  });

  it('mends a dead plugin, and then the pod that it failed', async () => {
    await runAll({ healthy: ONE_GPU });
    await node.lab.setKubeletAge(AN_HOUR_MS);
    await node.lab.removePlugin(GPU, { untilPodRestarts: true });
    await vi.waitFor(async () => expect((await node.withAllEvidence(['check'])).verdict).toBe('warning'), PATIENTLY);
    await node.lab.runPod('victim', ONE_GPU);
    await follow(await theIncident({ severity: 'fault', cause: 'plugin-down' }), ['device-plugin'], ['victim']);
  });

  it('mends a kubelet that will not start with a changed CPU policy', async () => {
    const { lab } = node;
    await runAll({ guaranteed: { limits: { cpu: 2, memory: '256Mi', [GPU]: 1 } } });
    await lab.stopKubelet();
    await lab.editKubeletConfig({ cpuManagerPolicy: 'static', kubeReserved: { cpu: '1' } });
    expect(await lab.tryStartKubelet()).toBe(false);
    await follow(await theIncident({ severity: 'fault', cause: 'policy-changed' }, ['--wait', '1s']), ['guaranteed']);
    const [{ cpus }] = (await lab.containers()).filter(({ pod }) => workloadOf(pod) === 'guaranteed');
    expect(cpus).toMatch(/^\d[-,]\d$/);
  });
});

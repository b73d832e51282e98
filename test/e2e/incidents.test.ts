// Each kind of incident is made for real, and repaired by running podres's commands as they stand.
// Real controllers and a real scheduler replace the pods that those commands delete.
import { describe, expect, it } from 'vitest';
import { follow, theIncident, workloadOf } from './follow.ts';
import { DEVICE, DRA_DRIVER, GPU } from './lab/lab.ts';
import { DRIVER_POD, PLUGIN_POD } from './lab/names.ts';
import { useNode } from './node.ts';

const ONE_GPU = { limits: { [GPU]: 1 } };
const ONE_DEVICE = { limits: { [DEVICE]: 1 } };

describe('incidents on 1.34.3 with containerd', () => {
  const reset = { plugins: [DEVICE, GPU], pluginsAsDaemonSet: true, config: { syncFrequency: '5s' } };
  const node = useNode('1.34.3', { runtime: 'containerd', controllers: true, reset });

  const runAll = (workloads: object) =>
    Promise.all(Object.entries(workloads).map(([name, options]) => node.lab.runWorkload('ReplicaSet', name, options)));

  it('repairs forgotten devices on several pods, two of which share a GPU', async () => {
    const { lab } = node;
    await runAll({ train: ONE_GPU, notebook: ONE_GPU, router: ONE_DEVICE, web: {} });
    await lab.restartKubelet({ deleteCheckpoint: 'devices' });
    await lab.waitForPlugins();
    await runAll({ newcomer: ONE_GPU });
    expect(await lab.sharedDevices()).toHaveLength(1);
    const incident = await theIncident(lab, { severity: 'fault', cause: 'checkpoint-missing' });
    await follow(lab, incident, { harmed: ['train', 'notebook', 'router'] });
    for (const { pod } of (await lab.containers()).filter(({ devices }) => devices.length > 0))
      await node.expectListedAsGiven(pod);
  });

  it('repairs a force-deleted pod that shares its GPU with the next', async () => {
    const { lab } = node;
    await lab.runPod('stuck', { ...ONE_GPU, command: ['sleep', 86400], graceSeconds: 600 });
    await runAll({ healthy: ONE_GPU });
    await lab.forceDeletePod('stuck');
    await runAll({ next: ONE_GPU });
    expect(await lab.sharedDevices()).toHaveLength(1);
    const incident = await theIncident(lab, { severity: 'fault', cause: 'force-deleted' });
    const commands = await follow(lab, incident, { harmed: ['stuck'], running: [PLUGIN_POD, 'healthy', 'next'] });
    expect(commands.join('\n')).toContain('crictl -r unix:///run/containerd/');
  });

  it("repairs pods that were rejected because their plugin was late, and says that a Job's is not recreated", async () => {
    const { lab } = node;
    const atRisk = { ...ONE_GPU, initContainers: { init: ONE_GPU } };
    await Promise.all([
      runAll({ replica: atRisk, healthy: ONE_GPU }),
      lab.runWorkload('Job', 'batch', { ...atRisk, workloadSpec: { backoffLimit: 0 } }),
      lab.runPod('bare', atRisk),
    ]);
    await lab.setPluginDelay(4000);
    await lab.restartKubelet();
    await lab.waitForPlugins();
    const pods = expect.arrayContaining(['default/bare', expect.stringContaining('batch')]);
    const incident = await theIncident(lab, { severity: 'fault', cause: 'plugin-late', pods });
    expect(incident.steps[0].text).toMatch(/^The Job of default\/batch-.* must be submitted again/);
    await follow(lab, incident, { running: [PLUGIN_POD, 'bare', 'healthy', 'replica'] });
  });

  it('repairs a dead plugin and a dead DRA driver, and then the pods that they failed', async () => {
    const { lab } = node;
    await Promise.all([runAll({ healthy: ONE_GPU }), lab.runDraDriverAsDaemonSet()]);
    await lab.removePlugin(GPU, { untilPodRestarts: true });
    await lab.setDraFault('unregistered', { untilPodRestarts: true });
    await theIncident(lab, { severity: 'warning' });
    await Promise.all([
      lab.runPod('victim', ONE_GPU),
      lab.addWorkload('ReplicaSet', 'claimant', { claimedDevices: 1 }),
    ]);
    const details = expect.arrayContaining([expect.stringContaining(`${DRA_DRIVER} is not registered`)]);
    await follow(lab, await theIncident(lab, { severity: 'fault', kind: 'plugin-down', details }), {
      harmed: [PLUGIN_POD, DRIVER_POD],
      running: [PLUGIN_POD, DRIVER_POD, 'healthy', 'victim', 'claimant'],
    });
  });

  it('repairs a kubelet that will not start with a changed CPU policy', async () => {
    const { lab } = node;
    await runAll({ guaranteed: { limits: { cpu: 2, memory: '256Mi', [GPU]: 1 } } });
    await lab.stopKubelet();
    await lab.editKubeletConfig({ cpuManagerPolicy: 'static', kubeReserved: { cpu: '1' } });
    expect(await lab.tryStartKubelet()).toBe(false);
    const flags = `--kubeconfig ${lab.kubeconfig} --with ${lab.kubeletLog} --wait 0`;
    const incident = await theIncident(lab, { severity: 'fault', cause: 'policy-changed' }, flags);
    await follow(lab, incident, { harmed: ['guaranteed'] });
    const [{ cpus }] = (await lab.containers()).filter(({ pod }) => workloadOf(pod) === 'guaranteed');
    expect(cpus).toMatch(/^\d[-,]\d$/);
  });
});

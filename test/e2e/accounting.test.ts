// A device's whole life on a real kubelet and containerd: offered, prepared, given and released.
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { DRA_DRIVER, GPU_DRA_DRIVER, IMAGES } from './lab/lab.ts';
import { gpuUuid } from './lab/names.ts';
import { AN_HOUR_MS, PATIENTLY, useNode } from './node.ts';

const NVIDIA = 'nvidia.com/gpu';
const AMD = 'amd.com/gpu';
const SRIOV = 'intel.com/sriov_netdevice';
const CLAIM = { claim: { name: 'accel', devices: ['accel-1'] } };

describe('accounting on 1.34.3 with containerd', () => {
  // The kubelet tries a claim again only at the pod's next sync.
  const config = { syncFrequency: '2s', cpuManagerReconcilePeriod: '1s' };
  const reset = { staticManagers: true, config, plugins: [NVIDIA, AMD, SRIOV] };
  const node = useNode('1.34.3', { runtime: 'containerd', reset });

  beforeEach(() => node.lab.setKubeletAge(AN_HOUR_MS));

  /** Resolves with the first report that has these warnings and faults, and no others. */
  function expectAlarms(verdict: string, alarms: object[]) {
    return vi.waitFor(async () => {
      const report = await node.withAllEvidence(['check']);
      expect(report.findings.filter(({ severity }) => severity !== 'note')).toMatchObject(alarms);
      expect(report.verdict, report.caveats.join(' ')).toBe(verdict);
      expect(report.status).toBe(alarms.length > 0 ? 1 : 0);
      return report;
    }, PATIENTLY);
  }

  const blocked = (cause: string) => [{ code: 'start-blocked', pod: 'app', resource: DRA_DRIVER, cause }];
  const runningPods = async () => (await node.lab.containers()).map(({ pod }) => pod).sort();

  it('calls a healthy node ok, with every device and container accounted for', async () => {
    await Promise.all([
      node.lab.runPod('train', { image: IMAGES.cuda, limits: { [NVIDIA]: 1, cpu: 2, memory: '256Mi' } }),
      node.lab.runPod('render', { limits: { [AMD]: 1 } }),
      node.lab.runPod('router', { limits: { [SRIOV]: 1 } }),
      node.lab.runPod('infer', CLAIM),
    ]);
    const { accounted, gaps } = await expectAlarms('ok', []);
    expect(gaps).toEqual([]);
    // Two devices of each plugin, and four of the driver.
    expect(accounted).toEqual({
      devices: { total: 10, healthy: 10, unknown: 0 },
      containers: { total: 4, healthy: 4, unknown: 0 },
    });
    expect(await node.json(['check'])).toMatchObject({ verdict: 'partial', status: 0 });
  });

  it('follows a pod from a driver that is not registered, to one that refuses it, to its start', async () => {
    await node.lab.setDraFault('unregistered');
    await node.lab.addPod('app', CLAIM);
    await expectAlarms('fault', blocked('driver-unregistered'));

    await node.lab.setDraFault('refuses-prepare');
    await expectAlarms('fault', blocked('prepare-failed'));
    expect(await runningPods()).toEqual(['device-plugin']);

    await node.lab.setDraFault(null);
    await node.lab.waitPhase('app', 'Running');
    await expectAlarms('ok', []);
  });

  it('names a container that cannot start again because its CDI file is gone', async () => {
    await node.lab.runPod('app', CLAIM);
    await node.lab.loseCdiFile();
    await node.lab.exitContainers('app', 1);
    await expectAlarms('fault', blocked('cdi-missing'));
    expect(await runningPods()).toEqual(['device-plugin']);
  });

  it('names a pod that is stuck in Terminating with its claim', async () => {
    await node.lab.runPod('app', CLAIM);
    await node.lab.setDraFault('refuses-unprepare');
    await node.lab.requestDeletion('app', 1);
    await expectAlarms('warning', [{ code: 'release-blocked', pod: 'app', resource: DRA_DRIVER }]);
    expect(await runningPods()).toEqual(['device-plugin']);
  });

  it("does not call a dead plugin's devices free, and tells it from one that calls a device unhealthy", async () => {
    await node.lab.removePlugin(NVIDIA);
    await expectAlarms('warning', [{ code: 'unhealthy-devices', resource: NVIDIA, cause: 'plugin-down' }]);
    const { devices } = await node.withAllEvidence(['devices', '--resource', NVIDIA]);
    expect(devices.map(({ state }) => state)).toEqual(['unavailable', 'unavailable']);

    await node.lab.setDeviceHealth(gpuUuid(1), false);
    await node.lab.restorePlugin(NVIDIA);
    // The lab has no NVIDIA driver, whose list of GPUs would name it.
    const unhealthy = { code: 'unhealthy-devices', resource: NVIDIA, cause: 'device-unhealthy', count: 1 };
    await expectAlarms('warning', [unhealthy]);
  });

  it('warns of GPUs that a plugin and a driver both offer, and names the two pods that then get one', async () => {
    await node.lab.startDraDriver(GPU_DRA_DRIVER);
    const alarms = async () =>
      (await node.withAllEvidence(['check'])).findings.filter(({ severity }) => severity !== 'note');
    expect(new Set((await alarms()).map(({ code }) => code))).toEqual(new Set(['offered-twice']));

    await Promise.all([
      node.lab.runPod('by-plugin', { limits: { [NVIDIA]: 1 } }),
      node.lab.runPod('by-claim', { claim: { name: 'gpu', devices: ['gpu-0'], driver: GPU_DRA_DRIVER } }),
    ]);
    expect((await node.lab.given('by-plugin')).devices).toEqual([gpuUuid(0)]);
    expect((await node.lab.given('by-claim')).paths).toContain('/dev/nvidia0');
    const faults = (await alarms()).filter(({ severity }) => severity === 'fault');
    expect(
      faults.map(({ code, pod, otherHolders }) => [code, ...[pod, ...otherHolders.map((each) => each.pod)].sort()]),
    ).toEqual([['double-allocation', 'by-claim', 'by-plugin']]);
  });
});

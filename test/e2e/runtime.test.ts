// One look at a node with real containers. The truth is what each of them has in its own environment and /dev.
import { describe, expect, it } from 'vitest';
import { alarms, podres } from '../support/podres.ts';
import { GPU, IMAGES, NODE } from './lab/lab.ts';
import { VENDORS } from './lab/vendors.ts';
import { useNode } from './node.ts';

const ofCode = (wanted: string, { findings }) => findings.filter(({ code }) => code === wanted);
const idsOf = (findings) => findings.flatMap(({ ids }) => ids).sort();

describe('kubelet 1.34.3 with containerd', () => {
  const node = useNode('1.34.3', { runtime: 'containerd', controllers: true });
  const resources = Object.keys(VENDORS);
  const containers = Object.fromEntries(resources.map((name, index) => [`c${index}`, { limits: { [name]: 1 } }]));

  async function devicesInside(pod: string): Promise<string[]> {
    const all = await node.lab.containers();
    return all.flatMap((container) => (container.pod === pod ? container.devices : [])).sort();
  }

  it('proves, with no snapshot and no pod list, what two pods share after the checkpoint is deleted', async () => {
    await node.lab.runPod('first', { containers, claim: { name: 'accel', devices: ['accel-1'] } });
    const healthy = await node.json(['check']);
    expect([healthy.status, alarms(healthy.findings)]).toEqual([0, []]);
    const held = await devicesInside('first');
    expect(held).toHaveLength(resources.filter((name) => VENDORS[name].markOf).length);

    await node.lab.restartKubelet({ deleteCheckpoint: 'devices' });
    await node.lab.waitForPlugins();
    const { devices } = await node.json(['devices']);
    const unrecorded = devices.filter(({ state }) => state === 'unrecorded');
    // The lab's /sys does not say whose a bare device node is, so such a device goes by its node.
    const nameOf = (id: string) => {
      const { markOf } = Object.values(VENDORS).find((vendor) => id in vendor.devices);
      return unrecorded.some((device) => device.id === id) ? id : markOf(id);
    };
    expect(unrecorded.map(({ id }) => id).sort()).toEqual(held.map(nameOf).sort());
    expect(devices.filter(({ id, state }) => held.includes(id) && state === 'free')).toEqual([]);

    await node.lab.runPod('second', { containers });
    const shared = (await devicesInside('second')).filter((id) => held.includes(id));
    expect(shared).toEqual(held);
    const report = await node.json(['check']);
    const conflicts = ofCode('double-allocation', report);
    expect([report.status, idsOf(conflicts)]).toEqual([1, shared]);
    for (const { pod, otherHolders } of conflicts)
      expect([pod, ...otherHolders.map((each) => each.pod)]).toEqual(['first', 'second']);
  });

  it('names a force-deleted pod that runs on with its GPU', async () => {
    const stuck = { limits: { [GPU]: 1 }, command: ['sleep', 86400], spec: { terminationGracePeriodSeconds: 45 } };
    await node.lab.runPod('stuck', stuck);
    await node.lab.forceDeletePod('stuck');
    await node.lab.runPod('next', { limits: { [GPU]: 4 } });
    const report = await node.json(['check']);
    const ids = await devicesInside('stuck');
    expect(await devicesInside('next')).toEqual(expect.arrayContaining(ids));
    expect(report.status).toBe(1);
    expect(ofCode('orphan-container', report)).toMatchObject([{ pod: 'stuck', ids, cause: 'force-deleted' }]);
    expect(ofCode('double-allocation', report)).toMatchObject([{ pod: 'stuck', ids, otherHolders: [{ pod: 'next' }] }]);
  });

  it("lets no secret into an agent's reply", async () => {
    const { lab } = node;
    await lab.runPod('app', { limits: { [GPU]: 1 }, env: { TOKEN: 'made-up-secret' } });
    await lab.kubectl(
      ['apply', '-f', '-'],
      (await podres(['manifest', '--access', 'full', '--image', IMAGES.node])).stdout,
    );
    await lab.kubectl(['rollout', 'status', '-n', 'podres', 'daemonset/podres-agent', '--timeout=90s']);
    const { id, devices } = await lab.given('app');
    const env = { PATH: `${lab.kubectlDir}:${process.env.PATH}`, PODRES_DEBUG: '1' };
    const result = await podres(['get', id, '--node', NODE, '--kubeconfig', lab.kubeconfig, '-o', 'json'], { env });
    expect(JSON.parse(result.stdout).evidence.runtime.containers).toMatchObject([
      { id, given: { deviceNames: devices } },
    ]);
    expect(JSON.stringify(result)).not.toContain('made-up-secret');
  });
});

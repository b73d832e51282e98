// podres as it is run at night: on the node, with its journal files, and without the API server.
import { describe, expect, it } from 'vitest';
import { GPU, IMAGES } from './lab/lab.ts';
import { AN_HOUR_MS, PATIENTLY, useNode } from './node.ts';

const ONE = { limits: { [GPU]: 1 } };

function useJournalledNode(version: string) {
  const node = useNode(version, { runtime: 'containerd', reset: { plugins: [GPU], journal: true } });

  async function alarms() {
    await node.lab.writeJournal();
    const { findings, evidence } = await node.json(['check']);
    expect(evidence).not.toContain('pods');
    return findings.filter(({ severity }) => severity !== 'note').map(({ code, pod, cause }) => [code, pod, cause]);
  }

  return { node, alarms };
}

// Before 1.31 the kubelet does not log this rejection.
describe('no flags on 1.34.3 with containerd', () => {
  const { node, alarms } = useJournalledNode('1.34.3');

  it('finds a rejected pod, and is quiet again once it is deleted', async () => {
    const { lab } = node;
    await lab.runPod('fine', ONE);
    expect(await alarms()).toEqual([]);
    await lab.addPod('greedy', { limits: { [GPU]: 99 } });
    await lab.waitPhase('greedy', 'Failed');
    expect(await alarms()).toEqual([['admission-failed', 'greedy', 'too-few-free']]);
    await lab.deletePod('greedy');
    await expect.poll(alarms, PATIENTLY).toEqual([]);
  });

  it('finds a plugin that has died under no pod', async () => {
    await node.lab.setKubeletAge(AN_HOUR_MS);
    await node.lab.removePlugin(GPU);
    await expect.poll(alarms, PATIENTLY).toEqual([['unhealthy-devices', null, 'plugin-down']]);
    await node.lab.restorePlugin(GPU);
    await expect.poll(alarms, PATIENTLY).toEqual([]);
  });
});

// An error that names no device counts only after two minutes.
describe('no flags on 1.34.3, with a pod that does not start', () => {
  const { node, alarms } = useJournalledNode('1.34.3');

  it('finds a container that cannot be created, and not an image that cannot be pulled', async () => {
    const securityContext = { seccompProfile: { type: 'Localhost', localhostProfile: 'absent.json' } };
    const containers = [{ name: 'main', image: IMAGES.app, resources: ONE, securityContext }];
    await node.lab.addPod('stuck', { spec: { containers } });
    await node.lab.addPod('no-image', { ...ONE, image: 'example.invalid/none:1' });
    await expect
      .poll(alarms, { timeout: 200_000, interval: 10_000 })
      .toEqual([['start-blocked', 'stuck', 'create-failed']]);
  }, 240_000);
});

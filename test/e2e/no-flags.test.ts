// podres as it is run at night: on the node, with its journal files, and without the API server.
import { describe, expect, it } from 'vitest';
import { GPU, IMAGES } from './lab/lab.ts';
import { PATIENTLY, useNode } from './node.ts';

const ONE = { limits: { [GPU]: 1 } };

describe.each(['1.25.3', '1.34.3'])('no flags on %s with containerd', (version) => {
  const node = useNode(version, { runtime: 'containerd', reset: { plugins: [GPU], journal: true } });

  async function alarms() {
    await node.lab.writeJournal();
    const { findings, evidence } = await node.json(['check']);
    expect(evidence).not.toContain('pods');
    return findings.filter(({ severity }) => severity !== 'note').map(({ code, pod, cause }) => [code, pod, cause]);
  }

  it('finds a rejected pod, and is quiet again once it is deleted', async () => {
    const { lab } = node;
    await lab.runPod('fine', ONE);
    expect(await alarms()).toEqual([]);
    await lab.addPod('greedy', { limits: { 'example.com/absent': 1 } });
    await lab.waitPhase('greedy', 'Failed');
    expect(await alarms()).toEqual([['admission-failed', 'greedy', null]]);
    await lab.deletePod('greedy');
    await expect.poll(alarms, PATIENTLY).toEqual([]);
  });

  it('finds a plugin that has died under no pod', async () => {
    await node.lab.removePlugin(GPU);
    await expect.poll(alarms, PATIENTLY).toEqual([['unhealthy-devices', null, 'plugin-down']]);
    await node.lab.restorePlugin(GPU);
    await expect.poll(alarms, PATIENTLY).toEqual([]);
  });

  // An error that names no device counts after two minutes, so one version is enough.
  it.runIf(version === '1.34.3')(
    'finds a container that cannot be created, and not an image that cannot be pulled',
    async () => {
      const securityContext = { seccompProfile: { type: 'Localhost', localhostProfile: 'absent.json' } };
      const containers = [{ name: 'main', image: IMAGES.app, resources: ONE, securityContext }];
      await node.lab.addPod('stuck', { spec: { containers } });
      await node.lab.addPod('no-image', { ...ONE, image: 'example.invalid/none:1' });
      await expect
        .poll(alarms, { timeout: 200_000, interval: 10_000 })
        .toEqual([['start-blocked', 'stuck', 'create-failed']]);
    },
    240_000,
  );
});

// A List call can make the kubelet forget a device that a plugin is still allocating, and give it to the next pod too.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { alarms, brief, jsonLines } from '../support/podres.ts';
import { GPU, GPU_IDS } from './lab/lab.ts';
import { useNode } from './node.ts';

describe('a rollout with a slow plugin, on 1.34.3 with containerd', () => {
  const node = useNode('1.34.3', { runtime: 'containerd', reset: { plugins: [GPU] } });

  /** Gives the GPUs that the two new containers really have. The plugin prefers the lowest free ones. */
  async function rollOut() {
    const { lab } = node;
    await lab.runPod('old', { limits: { [GPU]: 1 }, command: ['sleep', 86400] });
    await lab.replaceDuringAllocate('old', 'new', { limits: { [GPU]: 1 } });
    await lab.runPod('next', { limits: { [GPU]: 2 } });
    return { new: (await lab.given('new')).devices, next: (await lab.given('next')).devices };
  }

  it('puts two pods on one GPU under a bare client that polls List', async () => {
    const polling = setInterval(node.lab.list, 500);
    const given = await rollOut().finally(() => clearInterval(polling));
    expect(given).toEqual({ new: [GPU_IDS[1]], next: [GPU_IDS[0], GPU_IDS[1]] });
  });

  // One badly timed call by any of the three is enough, so they run side by side.
  it('shares no GPU under watch, watch --record and wait, which all see the new pods', async () => {
    const watches = [[], ['--record', 'record']].map((flags) => node.start(['watch', '-o', 'jsonl', ...flags]));
    const wait = node.start(['wait', 'held=3', '--resource', GPU, '--pod', 'ne*', '--wait', '2m']);
    for (const watch of watches) await watch.saw('Watching');

    const given = await rollOut();
    expect(given).toEqual({ new: [GPU_IDS[1]], next: [GPU_IDS[0], GPU_IDS[2]] });

    expect(await wait.done).toMatchObject({ status: 0 });
    const gained = Object.entries(given).map(([pod, ids]) => `note allocation-gained ${pod} ${ids}`);
    for (const watch of watches) {
      await watch.saw(GPU_IDS[2]);
      watch.child.kill('SIGINT');
      const { status, stdout } = await watch.done;
      expect([status, alarms(jsonLines(stdout))]).toEqual([0, []]);
      expect(brief(jsonLines(stdout))).toEqual(expect.arrayContaining(gained));
    }
    expect(readdirSync(join(node.cwd, 'record'))).not.toEqual([]);
    const { pods } = await node.json(['list', 'record']);
    expect(pods.map(({ name }) => name)).toEqual(['device-plugin', 'new', 'next']);
  });
});

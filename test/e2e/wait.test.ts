// The story of a device plugin's end-to-end test, told with `podres wait` alone.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { codeBlocks } from '../support/docs.ts';
import { shell } from '../support/podres.ts';
import { DEVICE } from './lab/lab.ts';
import { useNode } from './node.ts';

const ONE_DEVICE = { limits: { [DEVICE]: 1 } };

describe.each(['1.25.3', '1.34.3'])('waiting on Kubernetes %s', (version) => {
  const node = useNode(version);
  /** A bash script in which podres reads the lab's node, and the steps that only the test can take are functions. */
  function script(text: string) {
    const { hostRoot, shellCommand } = node.lab;
    const preamble = [
      `podres() { command podres "$@" --host-root '${hostRoot}'; }`,
      `restart_container() { ${shellCommand('restartContainers', 'test-pod')}; }`,
      // The pause lets the plugin come back first. Otherwise 1.34.3 can reject a pod whose container has restarted.
      `restart_kubelet() { ${shellCommand('restartKubelet', { pauseApiServerMs: 2000 })}; }`,
      `restart_plugin() { ${shellCommand('restartPlugins')}; }`,
    ];
    return shell([...preamble, text].join('\n'), { cwd: node.cwd, env: { PODRES_SOCKET: undefined } });
  }

  const pluginTest = (patience: string) => `
    set -e
    podres wait allocatable=4 --resource ${DEVICE}
    for api in v1 v1alpha1; do
      podres wait pods=2 --api $api --wait ${patience}
    done
    podres wait held=1 --pod 'test-*' --resource ${DEVICE}
    podres snapshot before
    for step in restart_container restart_kubelet restart_plugin; do
      $step
      podres wait allocatable=4 held=1 --resource ${DEVICE}
      podres diff before --fail-on note
      for api in v1 v1alpha1; do
        podres list --api $api -o jsonl | jq -r '"listed " + .pod + " " + (.id // "-")'
      done
    done
    podres diff before --require restart`;

  it('finds two pods in both APIs, and the same device after restarts of the container, kubelet and plugin', async () => {
    await node.lab.setPluginDelay(20);
    await node.lab.runPod('test-pod', ONE_DEVICE);
    const { devices } = await node.lab.given('test-pod');
    const { status, stdout, stderr } = await script(pluginTest('30s'));
    expect(status, stdout + stderr).toBe(0);
    const answer = ['listed device-plugin -', `listed test-pod ${devices}`];
    expect(stdout.match(/^listed .*/gm)).toEqual(Array(6).fill(answer).flat());
    expect((await node.lab.given('test-pod')).devices).toEqual(devices);
  });

  it('fails that test with the name of a third pod that is left over, running or finished', async () => {
    const { lab } = node;
    await Promise.all([lab.runPod('leftover', { restartPolicy: 'Never' }), lab.runPod('test-pod', ONE_DEVICE)]);
    expect(await script(pluginTest('1s'))).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/pods=2 \(it is 3\).*leftover +Running/s),
    });

    // From 1.34 only v1alpha1 still lists it.
    await lab.exitContainers('leftover', 0);
    await lab.waitPhase('leftover', 'Succeeded');
    expect(await script(pluginTest('1s'))).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/pods=2 \(it is 3\).*leftover/s),
    });
  });

  it('waits for a pod that has yet to start, and counts 0 for a plugin that stays away', async () => {
    const { lab } = node;
    const wait = (words: string) => node.run(['wait', ...words.split(' '), '--resource', DEVICE]);
    await lab.addPod('test-pod', ONE_DEVICE);
    expect(await wait('held=1 --pod test-*')).toEqual({ status: 0, stdout: '', stderr: '' });
    await lab.waitPhase('test-pod', 'Running');

    await lab.restartKubelet();
    expect(await wait('allocatable=4 held=1 --stable 2s')).toEqual({ status: 0, stdout: '', stderr: '' });

    await lab.removePlugin(DEVICE);
    await lab.restartKubelet();
    expect(await wait('allocatable=0 --stable 3s')).toEqual({
      status: 0,
      stdout: '',
      stderr: expect.stringContaining(DEVICE),
    });
  });

  it("passes the manual's assertions", async () => {
    await node.lab.runPod('test-pod', ONE_DEVICE);
    const { status, stdout, stderr } = await script(codeBlocks('docs/wait.md', 'sh')[0]);
    expect([status, stdout], stderr).toEqual([0, expect.stringContaining('The kubelet restarted')]);
  });
});

describe('plugins that are late', () => {
  const node = useNode('1.34.3');
  it('keep a wait with no condition going until they are back', async () => {
    const { lab } = node;
    const offered = async () =>
      JSON.parse((await node.run(['snapshot', '-', '--wait', '0'])).stdout).allocatable.devices;
    const before = await offered();
    expect(before).not.toEqual([]);
    await lab.setPluginDelay(600_000);
    await lab.restartKubelet();

    const { status, stdout } = await node.run(['wait', '--wait', '1s']);
    expect([status, stdout]).toEqual([1, expect.stringContaining('Timed out')]);

    // The wait has to outlast the 30 s for which a kubelet counts as young.
    await lab.setKubeletAge(28_000);
    const wait = node.start(['wait', '--wait', '5m']);
    expect(await Promise.race([wait.done, sleep(6000, 'still waiting')])).toBe('still waiting');
    await lab.setPluginDelay(0);
    expect(await wait.done).toEqual({ status: 0, stdout: '', stderr: '' });
    expect(await offered()).toEqual(before);
  });
});

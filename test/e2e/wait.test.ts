// The story of a device plugin's end-to-end test, told with `podres wait` alone.
import { describe, expect, it } from 'vitest';
import { codeBlocks } from '../support/docs.ts';
import { shell } from '../support/podres.ts';
import { DEVICE } from './lab/lab.ts';
import { useNode } from './node.ts';

const ONE_DEVICE = { limits: { [DEVICE]: 1 } };

describe.each(['1.25.3', '1.34.3'])('waiting on Kubernetes %s', (version) => {
  const node = useNode(version);
  const wait = async (words: string, stderr: unknown = '') => {
    const result = await node.run(['wait', ...words.split(' ')]);
    expect(result, words).toEqual({ status: 0, stdout: '', stderr });
  };

  it('follows a plugin and a pod through restarts', async () => {
    const { lab } = node;
    await wait(`allocatable=4 --resource ${DEVICE}`);
    await lab.addPod('test-pod', ONE_DEVICE);
    await wait('pods=2 --api v1');
    await wait('pods=2 --api v1alpha1');
    await wait(`held=1 --pod test-* --resource ${DEVICE}`);
    await lab.waitPhase('test-pod', 'Running');

    await lab.restartKubelet();
    await wait(`allocatable=4 held=1 --resource ${DEVICE} --stable 2s`);

    await lab.removePlugin(DEVICE);
    await lab.restartKubelet();
    await wait(`allocatable=0 --resource ${DEVICE} --stable 3s`, expect.stringContaining(DEVICE));
  });

  it('names a pod that is left over', async () => {
    await node.lab.runPod('leftover');
    await node.lab.runPod('test-pod', ONE_DEVICE);
    const { status, stdout } = await node.run(['wait', 'pods=2', '--wait', '1s']);
    expect([status, stdout]).toEqual([1, expect.stringMatching(/pods=2 \(it is 3\).*leftover +Running/s)]);
  });

  it("passes the manual's assertions", async () => {
    await node.lab.runPod('test-pod', ONE_DEVICE);
    const script = [
      `podres() { command podres "$@" --host-root '${node.lab.hostRoot}'; }`,
      `restart_kubelet() { ${node.lab.shellCommand('restartKubelet')}; }`,
      codeBlocks('docs/wait.md', 'sh')[0],
    ];
    const { status, stdout, stderr } = await shell(script.join('\n'), {
      cwd: node.cwd,
      env: { PODRES_SOCKET: undefined },
    });
    expect([status, stdout], stderr).toEqual([0, expect.stringContaining('The kubelet restarted')]);
  });
});

describe('plugins that are late', () => {
  const node = useNode('1.34.3');
  // Longer than the 30 s for which a kubelet counts as young.
  const DELAY_MS = 40_000;

  it('keep a wait with no condition going until they are back', async () => {
    const { lab } = node;
    const offered = async () =>
      JSON.parse((await node.run(['snapshot', '-', '--wait', '0'])).stdout).allocatable.devices;
    const before = await offered();
    expect(before).not.toEqual([]);
    await lab.setPluginDelay(DELAY_MS);
    await lab.restartKubelet();

    const { status, stdout } = await node.run(['wait', '--wait', '1s']);
    expect([status, stdout]).toEqual([1, expect.stringContaining('in vain')]);
    const result = await node.run(['wait', '--wait', '5m']);
    expect(result).toEqual({ status: 0, stdout: '', stderr: '' });
    expect(await offered()).toEqual(before);
  });
});

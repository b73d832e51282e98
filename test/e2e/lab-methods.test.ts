// What other tests rely on the lab to do, so that a fault of the lab is not taken for one of podres.
import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { podres, podresJson } from '../support/podres.ts';
import { DEVICE, DRA_DRIVER, GPU, GPU_IDS, IMAGES, NODE } from './lab/lab.ts';
import { VENDORS } from './lab/vendors.ts';
import { useNode } from './node.ts';

describe('a lab with containerd', () => {
  const node = useNode('1.34.3', { runtime: 'containerd', controllers: true });

  it('shows each container the device that the kubelet lists for it, in every style', async () => {
    const exclusive = Object.keys(VENDORS).filter((resource) => VENDORS[resource]?.markOf);
    const containers = Object.fromEntries(exclusive.map((name, index) => [`c${index}`, { limits: { [name]: 1 } }]));
    await node.lab.runPod('styles', {
      containers,
      claim: { name: 'accel', devices: ['accel-1'] },
      limits: { [DEVICE]: 1 },
      initContainers: { init: {} },
      sidecars: { sidecar: { limits: { [GPU]: 1 } } },
    });
    const { pods } = await node.json(['list', '--pod', 'styles']);
    expect(pods[0].containers).toHaveLength(exclusive.length + 2);
    for (const { name, devices } of pods[0].containers) {
      expect((await node.lab.given('styles', name)).devices).toEqual([devices[0].id]);
    }
    expect((await node.lab.given('styles')).paths).toContain('/dev/accel/accel1');
  });

  it('ends, restarts and force-deletes real containers', async () => {
    const { lab } = node;
    await Promise.all([
      lab.runPod('job', { restartPolicy: 'Never' }),
      lab.runPod('app'),
      lab.runPod('stuck', { limits: { [GPU]: 1 }, command: ['sleep', 86400] }),
    ]);
    await lab.exitContainers('job', 3);
    await lab.waitPhase('job', 'Failed');
    await lab.restartContainers('app');
    await lab.forceDeletePod('stuck');
    await lab.runPod('next', { limits: { [GPU]: 4 } });
    expect((await lab.given('stuck')).devices).toEqual([GPU_IDS[0]]);
  });

  it('runs the agent in a real container', async () => {
    const { lab } = node;
    await lab.kubectl(['apply', '-f', '-'], (await podres(['manifest', '--image', IMAGES.node])).stdout);
    await lab.kubectl(['rollout', 'status', '-n', 'podres', 'daemonset/podres-agent', '--timeout=90s']);
    const env = { PATH: `${lab.kubectlDir}:${process.env.PATH}` };
    const { pods } = await podresJson(['list', '--node', NODE, '--kubeconfig', lab.kubeconfig], { env });
    expect(pods.map(({ namespace }) => namespace)).toEqual(['default', 'podres']);
  });

  it("shows a container the node's files through hostPath mounts", async () => {
    const paths = ['/var/lib/kubelet', '/run/containerd/containerd.sock', '/sys'];
    const spec = {
      volumes: paths.map((path, index) => ({ name: `v${index}`, hostPath: { path } })),
      containers: [
        {
          name: 'main',
          image: IMAGES.app,
          volumeMounts: paths.map((path, index) => ({ name: `v${index}`, mountPath: `/host${path}`, readOnly: true })),
        },
      ],
    };
    await node.lab.runPod('reader', { spec });
    const files = ['/var/lib/kubelet/config.yaml', '/sys/devices/system/cpu/online'];
    const bootId = '/proc/sys/kernel/random/boot_id';
    const script = `test -S /host${paths[1]} && cat ${files.map((file) => `/host${file}`).join(' ')} ${bootId}`;
    expect(await node.lab.kubectl(['exec', 'reader', '--', 'sh', '-c', script])).toBe(
      [...files, bootId].map((file) => readFileSync(node.lab.hostRoot + file, 'utf8')).join(''),
    );
  });
});

describe('a lab with the stand-in runtime', () => {
  const node = useNode('1.34.3');

  it('tells a start that the kubelet refuses, and keeps its log', async () => {
    const { lab } = node;
    await lab.stopKubelet();
    await lab.editKubeletConfig({ cpuManagerPolicy: 'static', kubeReserved: { cpu: '1' } });
    expect(await lab.tryStartKubelet()).toBe(false);
    expect(readFileSync(lab.kubeletLog, 'utf8')).toContain('differs from state checkpoint policy');
    await lab.deleteCheckpoint('cpu');
    expect(await lab.tryStartKubelet()).toBe(true);
  });

  it('lets the reader read what is allowed, and write nothing', async () => {
    const { lab } = node;
    const asReader = (...args: string[]) => lab.kubectl([...args, '--kubeconfig', lab.readerKubeconfig]);
    expect(await asReader('get', 'pods,nodes,events,resourceclaims,resourceslices')).toContain(NODE);
    await expect(asReader('label', 'node', NODE, 'a=b')).rejects.toThrow('forbidden');
    await lab.allowReading(['pods']);
    await expect.poll(() => asReader('get', 'nodes').catch(String), { timeout: 10_000 }).toContain('forbidden');
  });

  it('keeps a removed plugin away, and the slice published, through a restart', async () => {
    const { lab } = node;
    await lab.startDraDriver();
    await lab.removePlugin(DEVICE);
    await lab.restartKubelet({ corruptCheckpoint: 'devices' });
    await lab.waitForPlugins();
    const { devices } = await node.json(['devices', '--resource', 'example.com/*']);
    expect(new Set(devices.map(({ resource }) => resource))).toEqual(new Set([GPU]));
    await expect.poll(() => lab.kubectl(['get', 'resourceslices']), { timeout: 30_000 }).toContain(DRA_DRIVER);
  });
});

// What tests and the soak rely on in a lab with real controllers.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { adminShell } from './admin-shell.ts';
import { DRA_DRIVER, GPU, GPU_IDS, NODE } from './lab/lab.ts';
import { DRIVER_POD, KUBELET_KUBECONFIG, PLUGIN_POD } from './lab/names.ts';
import { PATIENTLY, useNode } from './node.ts';

const ONE_GPU = { limits: { [GPU]: 1 } };
const reset = { plugins: [GPU], pluginsAsDaemonSet: true };

describe.each(['1.25.3', '1.34.3'])('the controllers of %s', (version) => {
  const node = useNode(version, { controllers: true, reset });

  it('run each kind of workload, and honour budgets, taints and a TTL', async () => {
    const { lab } = node;
    const ttl = { command: ['exit', 0, 1000], workloadSpec: { ttlSecondsAfterFinished: 0 } };
    const [web, db] = await Promise.all([
      lab.runWorkload('Deployment', 'web', { ...ONE_GPU, replicas: 2 }),
      lab.runWorkload('StatefulSet', 'db', { ...ONE_GPU, graceSeconds: 7 }),
      lab.runWorkload('Job', 'batch', ttl),
    ]);
    expect([web.length, db]).toEqual([2, ['db-0']]);
    expect(await lab.podsOf('db')).toMatchObject([{ spec: { terminationGracePeriodSeconds: 7 } }]);
    await expect.poll(() => lab.podsOf('batch'), PATIENTLY).toEqual([]);

    await lab.addDisruptionBudget('web', { minAvailable: 2 });
    const eviction = JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: web[0] } });
    const evict = ['create', '--raw', `/api/v1/namespaces/default/pods/${web[0]}/eviction`, '-f', '-'];
    await expect(lab.kubectl(evict, eviction)).rejects.toThrow('disruption budget');

    await lab.kubectl(['taint', 'node', NODE, 'example.com/hold:NoSchedule']);
    await lab.addWorkload('Deployment', 'held');
    await Promise.all([
      lab.runWorkload('DaemonSet', 'tolerant', { tolerates: 'everything' }),
      lab.runPod('bare', { scheduled: true, tolerates: ['example.com/hold'] }),
    ]);
    expect((await lab.podsOf('held')).map(({ spec }) => spec.nodeName)).toEqual([undefined]);
  });
});

describe('a lab with containerd, controllers and the Node authorizer', () => {
  const node = useNode('1.34.3', { runtime: 'containerd', controllers: true, nodeAuthorizer: true, reset });
  const journal = (...args: string[]) =>
    execFileSync('journalctl', [`--root=${node.lab.hostRoot}`, '--quiet', ...args], { encoding: 'utf8' });

  it('ties the plugin and the driver to their pods, and lets them and the slice come late', async () => {
    const { lab } = node;
    const sockets = ['device-plugins/example.com_gpu.sock', `plugins_registry/${DRA_DRIVER}.sock`];
    const listening = () => sockets.map((socket) => existsSync(join(lab.hostRoot, 'var/lib/kubelet', socket)));
    await lab.runDraDriverAsDaemonSet();
    await lab.runWorkload('StatefulSet', 'infer', { claimedDevices: 2 });
    expect((await lab.given('infer-0')).cdi).toHaveLength(2);

    await lab.removePlugin(GPU, { untilPodRestarts: true });
    await lab.setDraFault('unregistered', { untilPodRestarts: true });
    expect(listening()).toEqual([false, false]);
    await lab.setPluginDelay(20);
    await Promise.all([PLUGIN_POD, DRIVER_POD].map((name) => lab.rollOut('DaemonSet', name)));
    await expect.poll(listening, PATIENTLY).toEqual([true, true]);

    await lab.setSliceDelay(600_000);
    await lab.restartKubelet();
    await lab.waitForPlugins();
    await expect.poll(() => lab.kubectl(['get', 'resourceslices']), PATIENTLY).toBe('');
    await lab.setSliceDelay(0);
    await lab.waitForDraDrivers();
    expect(await lab.kubectl(['get', 'resourceslices'])).toContain(DRA_DRIVER);
  });

  it('reports a device that two pods had at once, however briefly, and journals the log', async () => {
    const { lab } = node;
    const job = { ...ONE_GPU, restartPolicy: 'Never', command: ['exit', 0, 10] };
    await lab.runPod('earlier', job);
    await lab.waitPhase('earlier', 'Succeeded');
    await lab.runPod('app', { ...ONE_GPU, initContainers: { init: {} }, containers: { admin: { privileged: true } } });
    expect(await lab.sharedDevices()).toEqual([]);
    await lab.writeJournal();

    await lab.restartKubelet({ deleteCheckpoint: 'devices' });
    await lab.waitForPlugins();
    await lab.runPod('brief', job);
    await lab.waitPhase('brief', 'Succeeded');
    expect(await lab.sharedDevices()).toMatchObject([
      { device: GPU_IDS[0], pods: ['app', 'brief'], to: expect.any(Number) },
    ]);

    await lab.stopKubelet();
    await lab.writeJournal();
    expect(journal('--output=cat', '_SYSTEMD_UNIT=kubelet.service')).toBe(readFileSync(lab.kubeletLog, 'utf8'));
  });

  it("runs a command as it stands, with the kubelet's own rights or the admin's, and keeps a journal up to date", async () => {
    const { lab } = node;
    await lab.reset({ ...reset, journal: true });
    const run = adminShell(lab);
    await lab.runPod('app', ONE_GPU);
    const save = `(umask 077; kubectl get pod app -o json | jq -r .metadata.name > app.txt) && echo "$(cat app.txt)"`;
    expect(await run(save)).toEqual({ status: 0, stdout: 'app\n', stderr: '' });
    expect(statSync(join(lab.shellDir, 'app.txt')).mode & 0o777).toBe(0o600);
    expect((await run('sudo podres list')).stdout).toContain(GPU_IDS[0]);
    expect(await run(`test -e ${import.meta.filename}`)).toMatchObject({ status: 1 });

    for (const file of [KUBELET_KUBECONFIG, lab.kubeletKubeconfig]) {
      const getPods = `kubectl --kubeconfig ${file} get pods -A`;
      expect((await run(`${getPods} --field-selector spec.nodeName=${NODE}`)).stdout).toContain('app');
      expect((await run(getPods)).stderr).toContain('forbidden');
    }

    expect(await run('sudo systemctl reboot')).toMatchObject({ status: 0 });
    const bootsOfStarts = () =>
      new Set(journal('--output=export', '--grep=Kubelet version').match(/_BOOT_ID=\w+/g)).size;
    await expect.poll(bootsOfStarts, PATIENTLY).toBe(2);
  });
});

// The situations in which a repair can do harm: pods that come back too early, never come back, or keep coming.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { adminShell } from './admin-shell.ts';
import { follow, theIncident } from './follow.ts';
import { DEVICE, GPU, IMAGES, NODE } from './lab/lab.ts';
import { DRIVER_POD, KUBELET_KUBECONFIG, PLUGIN_POD } from './lab/names.ts';
import { PATIENTLY, useNode } from './node.ts';

const ONE_GPU = { limits: { [GPU]: 1 } };
/** It keeps its GPU for as long as a new pod takes to start. */
const SLOW = { ...ONE_GPU, command: ['sleep', 86400], graceSeconds: 6 };
const TOLERANT = { tolerates: 'everything' } as const;

describe('steps under real controllers', () => {
  const reset = { plugins: [DEVICE, GPU], pluginsAsDaemonSet: true };
  const node = useNode('1.34.3', { runtime: 'containerd', controllers: true, nodeAuthorizer: true, reset });

  async function loseCheckpoint(deleteCheckpoint: 'devices' | 'dra') {
    await node.lab.restartKubelet({ deleteCheckpoint });
    await node.lab.waitForPlugins();
  }

  it('holds back the replacements that tolerate the taint, of a Deployment and of DaemonSets', async () => {
    const { lab } = node;
    // The first pod has the GPU that is handed out next.
    await lab.runWorkload('Deployment', 'tolerant', { ...SLOW, ...TOLERANT });
    await Promise.all([
      lab.runWorkload('DaemonSet', 'slow', SLOW),
      lab.runWorkload('DaemonSet', 'fast', { ...ONE_GPU, ...TOLERANT, graceSeconds: 0 }),
      lab.runWorkload('Deployment', 'healthy'),
    ]);
    await loseCheckpoint('devices');
    const incident = await theIncident(lab, { kind: 'forgotten' });
    await follow(lab, incident, { harmed: ['tolerant', 'slow', 'fast'] });
  });

  it("asks for the pod list first, lets a Job finish, and leaves another's cordon and taint alone", async () => {
    const { lab } = node;
    await lab.runWorkload('StatefulSet', 'db', { ...SLOW, replicas: 2 });
    const [[job]] = await Promise.all([
      lab.runWorkload('Job', 'train', { ...ONE_GPU, workloadSpec: { backoffLimit: 0 } }),
      lab.runWorkload('DaemonSet', 'agent', { ...ONE_GPU, ...TOLERANT }),
      lab.addDisruptionBudget('db', { maxUnavailable: 1 }),
    ]);
    await loseCheckpoint('devices');
    await lab.kubectl(['cordon', NODE]);
    await lab.kubectl(['taint', 'node', NODE, 'example.com/hold:NoSchedule']);

    const run = adminShell(lab);
    expect((await run('podres check')).stdout).toMatch(new RegExp(`Add --kubeconfig \\S*${KUBELET_KUBECONFIG}`));
    const incident = await theIncident(lab, { kind: 'forgotten' }, '');
    expect(JSON.stringify(incident.steps)).not.toContain('delete');
    const commands = await follow(lab, incident, {
      harmed: ['db', 'train', 'agent'],
      running: [PLUGIN_POD, 'agent'],
      hasSecondRound: true,
      during: (command) => command.includes('=Succeeded') && lab.exitContainers(job, 0),
    });
    expect(commands.filter((command) => command.startsWith('kubectl')).join()).not.toContain(KUBELET_KUBECONFIG);
    expect(await lab.kubectl(['get', 'job', 'train', '-o', 'jsonpath={.status.conditions[*].type}'])).toMatch(
      /Complete/,
    );
    expect(await lab.podsOf('db')).not.toEqual([]);
  });

  it('brings back pods without a controller ahead of a queue, also with a claim or an ephemeral container', async () => {
    const { lab } = node;
    await lab.runDraDriverAsDaemonSet();
    await Promise.all([
      lab.runPod('notebook', { limits: { [GPU]: 4 } }),
      lab.runPod('claimant', { limits: { [DEVICE]: 1 }, claimedDevices: 1 }),
    ]);
    await lab.kubectl(['debug', 'notebook', `--image=${IMAGES.app}`, '--profile=baseline', '--', 'true']);
    await lab.addWorkload('Job', 'queue', { ...ONE_GPU, replicas: 2 });
    await loseCheckpoint('devices');
    const incident = await theIncident(lab, { kind: 'forgotten', pods: ['default/claimant', 'default/notebook'] });
    await follow(lab, incident, {
      harmed: ['notebook', 'claimant'],
      running: [PLUGIN_POD, DRIVER_POD, 'notebook', 'claimant'],
    });
    expect(readdirSync(lab.shellDir).map((file) => statSync(join(lab.shellDir, file)).mode & 0o777)).toEqual([0o600]);

    await loseCheckpoint('dra');
    const ofClaim = await theIncident(lab, { kind: 'forgotten', pods: ['default/claimant'] });
    expect(ofClaim.steps[0]).toEqual({ text: expect.stringMatching(/^This can wait/), command: null });
    expect((await follow(lab, ofClaim, { harmed: ['claimant'] })).join()).not.toContain('taint');
  });

  it('deletes a rejected pod, and spares the replacement that has its name', async () => {
    const { lab } = node;
    const uid = await lab.kubectl(['create', 'configmap', 'owner', '-o', 'jsonpath={.metadata.uid}']);
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid, controller: true }];
    await lab.addPod('worker-0', { limits: { [GPU]: 99 } });
    await lab.kubectl(['patch', 'pod', 'worker-0', '-p', JSON.stringify({ metadata: { ownerReferences } })]);
    await lab.kubectl(['wait', 'pod/worker-0', '--for=jsonpath={.status.phase}=Failed']);
    const [deletion] = await follow(lab, await theIncident(lab, { kind: 'rejected' }));

    await lab.runPod('worker-0', ONE_GPU);
    expect(await adminShell(lab)(deletion)).toMatchObject({ status: 0, stdout: 'No resources found\n' });
    expect(await lab.kubectl(['get', 'pod', 'worker-0', '-o', 'jsonpath={.status.phase}'])).toBe('Running');
  });

  it("stops a loop of rejections, replaces a pod whose device was renumbered, and accepts a DaemonSet's risk", async () => {
    const { lab } = node;
    await lab.reset({ ...reset, staticManagers: true, config: { topologyManagerPolicy: 'single-numa-node' } });
    // The second replica fits the node, but the last GPU is on a NUMA node with too few CPUs.
    await lab.runPod('blocker', { limits: { [GPU]: 2 } });
    await lab.addWorkload('Deployment', 'big', { limits: { [GPU]: 1, cpu: 3, memory: '64Mi' }, replicas: 2 });
    await expect.poll(async () => (await lab.containers()).length, PATIENTLY).toBe(3);
    await lab.kubectl(['wait', 'deployment/big', '--for=jsonpath={.status.readyReplicas}=1']);
    const inLoop = expect.arrayContaining([expect.objectContaining({ text: expect.stringContaining('in a loop') })]);
    await follow(lab, await theIncident(lab, { kind: 'rejected', steps: inLoop }));
    expect(await lab.podsOf('big')).toHaveLength(1);

    // A runtime handler that does not exist stands for the network plugin, which fails the sandbox of a VF that is gone.
    const runtimeClass = {
      apiVersion: 'node.k8s.io/v1',
      kind: 'RuntimeClass',
      metadata: { name: 'no' },
      handler: 'no',
    };
    await lab.kubectl(['create', '-f', '-'], JSON.stringify(runtimeClass));
    await lab.addWorkload('ReplicaSet', 'router', { limits: { [DEVICE]: 1 }, spec: { runtimeClassName: 'no' } });
    const held = async () => (await node.json(['list', '--pod', 'router-*'])).pods[0]?.containers[0].devices[0]?.id;
    await expect.poll(held, PATIENTLY).toMatch(/^Dev-/);
    await lab.kubectl([
      'patch',
      'replicaset',
      'router',
      '-p',
      '{"spec":{"template":{"spec":{"runtimeClassName":null}}}}',
    ]);
    await lab.renumberDevice(await held(), 'Dev-9');
    const running = [PLUGIN_POD, 'blocker', 'big', 'router'];
    const commands = await follow(lab, await theIncident(lab, { kind: 'start-blocked' }), { running });
    expect(commands.join()).not.toContain('dmesg');

    await lab.runWorkload('DaemonSet', 'validator', { initContainers: { probe: ONE_GPU } });
    const flags = `--before restart --kubeconfig ${lab.kubeconfig}`;
    await follow(lab, await theIncident(lab, { kind: 'restart-risk' }, flags));
  });
});

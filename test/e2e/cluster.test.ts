// The executable, and whole clusters through the real kubectl.
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { alarms, executable, podres, podresJson, shell, start } from '../support/podres.ts';
import { DEVICE, NODE } from './lab/lab.ts';
import { useNode } from './node.ts';

describe('Kubernetes 1.34.3 with a scheduler and controllers', () => {
  const node = useNode('1.34.3', { controllers: true, runtime: 'hidden' });
  const viaKubectl = () => ({ cwd: node.cwd, env: { PATH: `${node.lab.kubectlDir}:${process.env.PATH}` } });

  let program: string;
  beforeAll(() => {
    program = executable();
  });

  async function installAgent() {
    const phases = 'kubectl get pods -n podres -o jsonpath={.items[*].status.phase}';
    expect(await shell('podres manifest | kubectl apply -f -', viaKubectl())).toMatchObject({ status: 0, stderr: '' });
    await expect.poll(async () => (await shell(phases, viaKubectl())).stdout, { timeout: 60_000 }).toContain('Running');
  }

  /** In a mount namespace of its own, where every node on the PATH is covered up. */
  function withoutNode(args: string[]) {
    const candidates = [
      process.execPath,
      ...(process.env.PATH ?? '').split(':').map((directory) => join(directory, 'node')),
    ];
    const nodes = new Set(candidates.filter((path) => existsSync(path)).map((path) => realpathSync(path)));
    const script = `${[...nodes].map((path) => `mount --bind /dev/null '${path}'`).join(' && ')} && ! node -v 2>/dev/null && exec "$@"`;
    const command = ['--user', '--map-root-user', '--mount', 'sh', '-c', script, 'sh', program];
    return start('unshare', [...command, ...args, '--host-root', node.lab.hostRoot], { cwd: node.cwd }).done;
  }

  it('runs list and diff from the executable where there is no Node', async () => {
    await node.lab.runPod('app', { limits: { [DEVICE]: 1 } });
    const { devices } = await node.lab.given('app');
    expect((await withoutNode(['list'])).stdout).toMatch(new RegExp(`app +main +${DEVICE} +${devices}`));
    expect(await withoutNode(['snapshot', 'before'])).toMatchObject({ status: 0 });
    await node.lab.restartKubelet({ deleteCheckpoint: 'devices' });
    const { status, stdout } = await withoutNode(['diff', 'before', '-o', 'json']);
    expect([status, alarms(JSON.parse(stdout).findings)]).toEqual([1, [`fault allocation-lost app ${devices}`]]);
  });

  it('reports a lost allocation, and a node without a kubelet as a failure', async () => {
    const missing = await podres(['list', '--all-nodes'], viaKubectl());
    expect(missing).toMatchObject({ status: 2, stderr: expect.stringContaining('podres manifest | kubectl apply') });

    await installAgent();
    await node.lab.addNodeWithoutKubelet('ghost');
    await node.lab.runPod('app', { limits: { [DEVICE]: 2 } });
    const { devices } = await node.lab.given('app');
    const saved = await podres(['snapshot', 'before', '--all-nodes'], viaKubectl());
    expect(saved).toMatchObject({ status: 2, stderr: expect.stringContaining('node ghost:') });
    expect(readdirSync(join(node.cwd, 'before')).sort()).toEqual(['.failures', `${NODE}.json`]);

    await node.lab.restartKubelet({ deleteCheckpoint: 'devices' });
    const report = await podresJson(['diff', 'before', '--all-nodes'], viaKubectl());
    expect(report).toMatchObject({ status: 2, kubeletRestarted: true, failures: [{ node: 'ghost' }] });
    expect(alarms(report.findings)).toEqual([`fault allocation-lost app ${devices}`, 'fault request-unmet app']);
    expect(report.findings[0].node).toBe(NODE);
  });

  it('waits through a restart during which exec fails, also from the executable', async () => {
    await installAgent();
    await node.lab.runPod('app', { limits: { [DEVICE]: 1 } });
    const restart = node.lab.shellCommand('restartKubelet', { pauseApiServerMs: 2000 });
    const { status, stdout, stderr } = await start(
      program,
      ['diff', '--node', NODE, '--run', restart, '-o', 'json'],
      viaKubectl(),
    ).done;
    expect(status, stderr).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({ findings: [], gaps: [{ evidence: 'runtime' }], kubeletRestarted: true });

    const { devices } = await podresJson(
      ['devices', (await node.lab.given('app')).devices[0], '--node', NODE],
      viaKubectl(),
    );
    expect(devices).toMatchObject([{ node: NODE, state: 'held', holders: [{ pod: 'app' }] }]);
  });

  it('names a pod that the restart failed, on the node with --kubeconfig and with no pipe', async () => {
    const { lab } = node;
    await lab.runPod('app', { limits: { [DEVICE]: 1 } });
    const { devices } = await lab.given('app');
    const args = ['diff', '--kubeconfig', lab.kubeconfig, '--run', lab.shellCommand('reboot')];
    const { status, findings, evidence } = await node.json(args, viaKubectl());
    expect(status).toBe(1);
    expect(alarms(findings)).toContain(`fault admission-failed app ${devices}`);
    expect(evidence).toEqual(expect.arrayContaining(['pods', 'node']));
  });

  it('needs no rights beyond those in the manual, and goes on without the pod list', async () => {
    await installAgent();
    const asUser = 'kubectl config view --raw -o json | jq \'.users[0].user.as = "operator"\' > operator.json';
    expect(await shell(asUser, viaKubectl())).toMatchObject({ status: 0 });
    const list = () => podres(['list', '--node', NODE, '--kubeconfig', 'operator.json'], viaKubectl());
    expect(await list()).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Ask for the right to list pods'),
    });

    const grant = `kubectl create role -n podres podres --verb=get,create --resource=pods/exec &&
      kubectl create role -n podres pods --verb=get,list --resource=pods &&
      kubectl create rolebinding -n podres podres --role=podres --user=operator &&
      kubectl create rolebinding -n podres pods --role=pods --user=operator`;
    expect(await shell(grant, viaKubectl())).toMatchObject({ status: 0 });
    expect(await list()).toMatchObject({
      status: 2,
      stdout: expect.stringContaining('device-plugin'),
      stderr: expect.stringContaining('The pod list could not be read: it is forbidden'),
    });
  });
});

// Dynamic Resource Allocation on a real kubelet and API server.
import { describe, expect, it } from 'vitest';
import { alarms, jsonLines } from '../support/podres.ts';
import { DRA_DRIVER, IMAGES, NODE } from './lab/lab.ts';
import { useNode } from './node.ts';

describe('DRA on Kubernetes 1.34.3', () => {
  const node = useNode('1.34.3');
  const withApi = (args: string[]) =>
    [
      [...args, '--kubeconfig', node.lab.kubeconfig],
      { env: { PATH: `${node.lab.kubectlDir}:${process.env.PATH}` } },
    ] as const;
  const json = (...args: string[]) => node.json(...withApi(args));
  const states = async (...name: string[]) =>
    (await json('devices', ...name, '--resource', DRA_DRIVER)).devices.map(({ id, state, holders }) =>
      [id.replace(`${NODE}/`, ''), state, ...holders.map(({ pod, container }) => `${pod}/${container}`)].join(' '),
    );

  /** The scheduler's part, for a claim with one request for each device. */
  async function runWithClaim(name: string, results: { request: string; device: string; adminAccess?: boolean }[]) {
    const { lab } = node;
    const apply = (object: object) => lab.kubectl(['create', '-f', '-', '-o', 'json'], JSON.stringify(object));
    const requests = results.map(({ request, adminAccess }) => ({
      name: request,
      exactly: { deviceClassName: 'accel', adminAccess },
    }));
    await apply({
      apiVersion: 'resource.k8s.io/v1',
      kind: 'ResourceClaim',
      metadata: { name },
      spec: { devices: { requests } },
    });
    const containers = results.map(({ request }) => ({
      name: request,
      image: IMAGES.app,
      resources: { claims: [{ name: 'own', request }] },
    }));
    const resourceClaims = [{ name: 'own', resourceClaimName: name }];
    await lab.addPod(name, { spec: { containers, resourceClaims, nodeName: null, schedulerName: 'lab' } });
    const { uid } = (await lab.pods()).items.find(({ metadata }) => metadata.name === name).metadata;
    const devices = { results: results.map((result) => ({ ...result, driver: DRA_DRIVER, pool: NODE })) };
    const status = { allocation: { devices }, reservedFor: [{ resource: 'pods', name, uid }] };
    await lab.kubectl([
      'patch',
      'resourceclaim',
      name,
      '--subresource=status',
      '--type=merge',
      '-p',
      JSON.stringify({ status }),
    ]);
    await lab.kubectl(
      ['create', '-f', '-'],
      JSON.stringify({ apiVersion: 'v1', kind: 'Binding', metadata: { name }, target: { kind: 'Node', name: NODE } }),
    );
    await lab.waitPhase(name, 'Running');
  }

  it('shows held and free devices, and finds a deleted dra_manager_state without an earlier snapshot', async () => {
    await node.lab.runPod('app', { claim: { name: 'accel', devices: ['accel-0', 'accel-1'] } });
    const expected = ['accel-0 held app/main', 'accel-1 held app/main', 'accel-2 free', 'accel-3 free'];
    expect(await states()).toEqual(expected);
    expect([await states('ACCEL-00000001'), await states('82:00.0')]).toEqual([[expected[1]], [expected[2]]]);
    expect(await json('check')).toMatchObject({ status: 0, findings: [], gaps: [] });

    await node.lab.restartKubelet({ deleteCheckpoint: 'dra' });
    const { status, findings } = await json('check');
    expect([status, alarms(findings)]).toEqual([1, ['fault request-unmet app']]);
    expect(findings[0]).toMatchObject({ resource: DRA_DRIVER, count: 2 });
    // A starting kubelet deletes the node's slices, and the driver puts them back.
    await expect.poll(() => states(), { timeout: 20_000 }).toEqual(expected);
  });

  it("shows each container with its own request's device, and tells a monitor from a second claim", async () => {
    await node.lab.startDraDriver();
    await runWithClaim('split', [
      { request: 'left', device: 'accel-0' },
      { request: 'right', device: 'accel-1' },
    ]);
    const { stdout } = await node.run(...withApi(['list', '--pod', 'split', '-o', 'jsonl']));
    expect(jsonLines(stdout).map(({ container, id }) => [container, id])).toEqual([
      ['left', `${NODE}/accel-0`],
      ['right', `${NODE}/accel-1`],
    ]);
    expect((await node.lab.given('split', 'right')).cdi).toEqual([`${DRA_DRIVER}/accel=accel-1`]);

    await node.lab.kubectl(['label', 'namespace', 'default', 'resource.kubernetes.io/admin-access=true']);
    await runWithClaim('monitor', [{ request: 'main', device: 'accel-0', adminAccess: true }]);
    expect(alarms((await json('check')).findings)).toEqual([]);

    await runWithClaim('rival', [{ request: 'main', device: 'accel-1' }]);
    expect(alarms((await json('check')).findings)).toEqual([`fault double-allocation rival ${NODE}/accel-1`]);
  });
});

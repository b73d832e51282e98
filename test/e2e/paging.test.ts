// Lists in pages from a real API server, through the real kubectl.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { alarms, podresJson, scratch, shell } from '../support/podres.ts';
import { DEVICE, NODE } from './lab/lab.ts';
import { PATIENTLY, useNode } from './node.ts';

describe('Kubernetes 1.34.3', () => {
  const node = useNode('1.34.3');

  /** A kubectl that asks for two objects a page. `edit` is a further sed command for its arguments. */
  function withSmallPages(edit = '') {
    const directory = scratch();
    const script = `#!/bin/bash
echo "$*" >> ${directory}/calls
mapfile -t args < <(printf '%s\\n' "$@" | sed -E 's/limit=[0-9]+/limit=2/; ${edit}')
exec ${node.lab.kubectlDir}/kubectl "\${args[@]}"
`;
    writeFileSync(join(directory, 'kubectl'), script, { mode: 0o755 });
    const calls = () => readFileSync(join(directory, 'calls'), 'utf8').split('\n');
    return {
      options: { cwd: node.cwd, env: { PATH: `${directory}:${process.env.PATH}` } },
      laterPages: (resource: string) => calls().filter((call) => call.match(`/${resource}\\?.*continue=`)).length,
    };
  }

  async function fillCluster() {
    const { lab } = node;
    // Without the pod list, the Event of an earlier test's rejected pod would count.
    await lab.kubectl(['delete', 'events', '--all']);
    await lab.startDraDriver();
    for (const name of ['ghost-1', 'ghost-2']) await lab.addNodeWithoutKubelet(name);
    await lab.runPod('app', { limits: { [DEVICE]: 1 }, claim: { name: 'accel', devices: ['accel-0'] } });
    for (const name of ['a', 'b', 'c', 'd']) await lab.runPod(name, {});
  }
  const NO_AGENT = ['--all-nodes', '--no-agent'];

  it('gives the same answer in pages as from a saved list', async () => {
    await fillCluster();
    await node.lab.addPod('too-greedy', { limits: { [DEVICE]: 99 } });
    await node.lab.waitPhase('too-greedy', 'Failed');
    const { options, laterPages } = withSmallPages();
    const save = 'kubectl get pods,nodes,events,resourceclaims,resourceslices -A -o json > saved.json';
    const objectsIn = ({ items }) => items.map(({ node, podList, evidence }) => ({ node, podList, evidence }));
    // The kubelet may still be updating a status between the two reads.
    await vi.waitFor(async () => {
      expect(await shell(save, options)).toMatchObject({ status: 0 });
      const live = await shell('podres snapshot - --all-nodes --no-agent', options);
      const saved = await shell('podres snapshot - --from saved.json', options);
      expect(objectsIn(JSON.parse(live.stdout))).toEqual(objectsIn(JSON.parse(saved.stdout)));
    }, PATIENTLY);
    expect(laterPages('pods')).toBeGreaterThan(1);
    expect(laterPages('nodes')).toBeGreaterThan(0);

    const live = await podresJson(['check', ...NO_AGENT], options);
    const saved = await podresJson(['check', 'saved.json'], options);
    expect(alarms(live.findings)).toContain('fault admission-failed too-greedy');
    expect([live.status, alarms(live.findings), live.nodes.length]).toEqual([1, alarms(saved.findings), 3]);
  });

  it('ends with 2 where the API server refuses a later page', async () => {
    await fillCluster();
    expect(await podresJson(['check', ...NO_AGENT], withSmallPages().options)).toMatchObject({ status: 0 });
    const { options } = withSmallPages('/\\/pods/ s/continue=/continue=damaged/');
    const { status, evidence, findings, stderr } = await podresJson(['check', ...NO_AGENT], options);
    expect([status, evidence.includes('pods'), alarms(findings)]).toEqual([2, false, []]);
    expect(stderr).toMatch(/kubectl: .*continue/);
  });

  it("is read with the kubelet's own credentials, which may not list claims", async () => {
    await fillCluster();
    const { options, laterPages } = withSmallPages();
    const user = JSON.stringify({ as: `system:node:${NODE}`, 'as-groups': ['system:nodes', 'system:authenticated'] });
    const write = `kubectl config view --raw -o json | jq '.users[0].user += ${user}' > kubelet.json`;
    expect(await shell(write, options)).toMatchObject({ status: 0 });
    const hostName = join(node.lab.hostRoot, 'etc/hostname');
    const ownName = readFileSync(hostName);
    onTestFinished(() => writeFileSync(hostName, ownName));

    for (const name of [NODE, 'not-the-name-of-the-node']) {
      writeFileSync(hostName, name);
      const report = await node.json(['check', '--kubeconfig', 'kubelet.json'], options);
      expect([report.status, alarms(report.findings)], report.stderr).toEqual([0, []]);
      expect(report.evidence).toEqual(expect.arrayContaining(['pods', 'node', 'slices']));
      expect(report.gaps).toContainEqual(
        expect.objectContaining({ evidence: 'claims', message: expect.stringContaining('forbidden') }),
      );
    }
    expect(laterPages('pods')).toBeGreaterThan(1);
  });
});

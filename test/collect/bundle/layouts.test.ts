import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { jsonIn } from '../../support/in-process.ts';
import { claiming, deviceCheckpoint, gpus, node, pod } from '../../support/nodes.ts';
import { alarms, scratch } from '../../support/podres.ts';
import { everyWay, LOG, podList, reply, under } from './support.ts';

const CHECK = 'check b -o json';
const CHECKPOINT = deviceCheckpoint({ 'uid-a': ['G0'], 'uid-b': ['G0'] });
const NODE = { kind: 'Node', metadata: { name: 'n1' }, status: { nodeInfo: { kubeletVersion: 'v1.25.3' } } };
const KUBELET = {
  'device-plugins/kubelet_internal_checkpoint': CHECKPOINT,
  cpu_manager_state: { policyName: 'none', defaultCpuSet: '', checksum: 1 },
  'config.yaml': 'kind: KubeletConfiguration\ncpuManagerPolicy: none\n',
  'config.json': '{"auths": {"registry.example": {"auth": hunter2}}}',
  'pods/uid-a/volumes/secret/token': 'hunter2',
};
const ROOT = {
  ...under('var/lib/kubelet', KUBELET),
  'etc/hostname': 'N1\n',
  'sys/devices/system/cpu/online': '0-3\n',
  'var/log/pods/ns_a_uid-a/main/0.log': 'hunter2',
};

function inspected(name: string) {
  const labels = { 'pod.namespace': 'ns', 'pod.name': name, 'pod.uid': `uid-${name}` };
  return {
    status: {
      id: name.repeat(64),
      metadata: { name: 'main' },
      state: 'CONTAINER_RUNNING',
      labels: Object.fromEntries(Object.entries(labels).map(([key, value]) => [`io.kubernetes.${key}`, value])),
    },
  };
}

const SOS = {
  ...ROOT,
  'sos_commands/crio/containers/crictl_inspect_aaa': inspected('a'),
  'sos_commands/crio/containers/crictl_inspect_bbb': inspected('b'),
  'sos_commands/kubernetes/journalctl_--no-pager_--unit_kubelet': LOG,
  'sos_commands/kubernetes/cluster-info/ns/kubectl_get_-o_json_--namespace_ns_pods': podList('n1', 'a', 'b'),
  'sos_commands/kubernetes/cluster-info/kubectl_get_-o_json_nodes': { kind: 'List', items: [NODE] },
  'sos_commands/kubernetes/cluster-info/kubectl_get_--all-namespaces_true_pods': 'NAMESPACE NAME READY\n',
  'sos.json': { report: [] },
};

const IMAGE = {
  version: 'openshift/must-gather\n',
  'nodes/debug': 'the collector\n',
  'nodes/n1/podresources.json': reply('a', 'b'),
  'nodes/n1/pods_info.json': [{ name: 'a' }],
  'nodes/n1/n1_logs_kubelet.gz': gzipSync(LOG),
  'namespaces/ns/core/pods.yaml': stringify(podList('n1', 'a', 'b')),
  'cluster-scoped-resources/core/nodes/n1.yaml': stringify(NODE),
};
const MUST_GATHER = {
  timestamp: '2026-03-01\n',
  ...under('quay-io-image', IMAGE),
  'quay-io-other-image/cluster-scoped-resources/core/nodes/n1.yaml': stringify(NODE),
};

it.each([
  ["the kubelet's directory", KUBELET, 'checkpoints config'],
  ['a folder around it', under('copy/kubelet', KUBELET), 'checkpoints config'],
  [
    'one with a reply and a pod list',
    { ...KUBELET, 'list.json': reply('a', 'b'), 'pods.json': podList('n1', 'a', 'b') },
    'checkpoints config list pods',
  ],
  ["a node's root", ROOT, 'checkpoints config hardware'],
  ['a sosreport', SOS, 'checkpoints config hardware log node pods runtime'],
  ['a must-gather', MUST_GATHER, 'list log node pods'],
  ["a must-gather's image", IMAGE, 'list log node pods'],
  [
    'a folder of NODE.* files',
    {
      'n1.json': reply('a', 'b'),
      'n1.kubelet.log.gz': gzipSync(LOG),
      'n1.kubelet_internal_checkpoint': CHECKPOINT,
      'pods.yaml': stringify(podList('n1', 'a', 'b')),
      'nodes.json': NODE,
    },
    'checkpoints list log node pods',
  ],
])('takes all there is in %s, packed or not', async (_, files, evidence) => {
  const report = await everyWay(files, CHECK);
  expect(report.evidence.toSorted().join(' ')).toBe(evidence);
  expect(report.findings.map(({ code }) => code)).toContain('double-allocation');
  expect([report.failures, report.stderr]).toEqual([[], '']);
  expect(report.caveats.join()).not.toMatch(/Passed over|left out/);
  expect(JSON.stringify([report, await everyWay(files, 'snapshot - --from b')])).not.toContain('hunter2');
});

describe("a node's root", () => {
  it('names the node, and the pods that have logs', async () => {
    expect(await everyWay(ROOT, 'list b -o json')).toMatchObject({
      node: 'n1',
      pods: [{ name: 'a' }, { name: null, uid: 'uid-b' }],
    });
  });

  it("follows the kubelet's arguments to a configuration in any place", async () => {
    const files = {
      ...ROOT,
      'proc/7/comm': 'kubelet\n',
      'proc/7/cmdline': 'kubelet\0--config=/opt/k.yaml\0',
      'opt/k.yaml': 'kind: KubeletConfiguration\ncpuManagerPolicy: static\n',
    };
    expect((await everyWay(files, 'snapshot - --from b')).evidence.config.cpuPolicy).toBe('static');
  });

  it('goes on without a file that it cannot read, and names it', async () => {
    const { status, caveats } = await everyWay({ ...ROOT, 'var/lib/kubelet/cpu_manager_state': '{"policyN' }, CHECK);
    expect([status, caveats.join()]).toEqual([1, expect.stringContaining('kubelet/cpu_manager_state was left out')]);
  });

  it('is checked without a checkpoint, but does not pass', async () => {
    const files = Object.fromEntries(Object.entries(SOS).filter(([name]) => !name.startsWith('var/lib')));
    const { status, stderr, evidence } = await everyWay(files, CHECK);
    expect([status, stderr]).toEqual([2, expect.stringMatching(/^podres: b: it has no .*checkpoint/)]);
    expect(evidence).toContain('runtime');
  });

  it('is one of several, by its host name', async () => {
    const files = { ...under('sosreport-1', SOS), ...under('sosreport-2', { ...ROOT, 'etc/hostname': 'n2' }) };
    expect((await everyWay(files, 'list b -o json')).items.map(({ node }) => node)).toEqual(['n1', 'n2']);
  });
});

describe('must-gather', () => {
  const BEFORE = node([pod('a', { ...gpus('G0'), ...claiming('c', 'accel-4') })], { node: 'n1' });

  it.each([
    ['mg', []],
    ['mg/image/nodes', []],
    ['mg/image/nodes/n1/podresources.json', []],
    ['own', ['fault allocation-lost a pool/accel-4']],
  ])('leaves claims unknown, unlike other replies: %s', async (after, expected) => {
    const files = { 'mg/image/nodes/n1/podresources.json': reply('a'), 'own/n1/podresources.json': reply('a') };
    const { findings, caveats } = await jsonIn(scratch({ before: BEFORE, ...files }), `diff before ${after}`);
    expect(alarms(findings)).toEqual(expected);
    expect(/Not compared.*DRA claims/.test(caveats.join())).toBe(expected.length === 0);
  });

  it('fails the nodes that it could not capture', async () => {
    const files = {
      ...IMAGE,
      'nodes/n2/lscpu': '',
      'nodes/skipped_nodes.txt': 'Failed to collect performance data from node n3 due to pod scheduling failure.\n',
    };
    expect(await everyWay(files, CHECK)).toMatchObject({ status: 2, failures: [{ node: 'n2' }, { node: 'n3' }] });
  });

  it('does not choose between two', async () => {
    const { status, stderr } = await everyWay({ ...under('mg.1', MUST_GATHER), ...under('mg.2', MUST_GATHER) }, CHECK);
    expect([status, stderr]).toEqual([2, expect.stringContaining('several bundles: mg.1/quay-io-image/nodes, mg.2/')]);
  });
});

it('takes an empty dra_health_state for that checkpoint, and not for a reply', async () => {
  const files = { kubelet_internal_checkpoint: deviceCheckpoint({ u1: ['G0'] }), dra_health_state: '{}' };
  const inFolder = await everyWay(files, 'list b -o json');
  const given = await jsonIn(scratch(files), 'list kubelet_internal_checkpoint --with dra_health_state');
  for (const { apis, allocatable, pods, checkpoints } of [inFolder, given]) {
    expect([apis, allocatable, pods.length]).toEqual([[], null, 1]);
    expect(checkpoints.map(({ kind }) => kind)).toEqual(['devices', 'health']);
  }
});

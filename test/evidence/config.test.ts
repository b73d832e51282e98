import { writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { configCollector } from '../../src/collect/node/evidence/config.ts';
import { configEvidence } from '../../src/evidence/config.ts';
import { hostWith } from '../support/host.ts';
import { FIRST, node, RESTARTED } from '../support/nodes.ts';

const USUAL = 'var/lib/kubelet/config.yaml';
const K3S = 'etc/rancher/k3s/config.yaml';
const STATIC = 'kind: KubeletConfiguration\ncpuManagerPolicy: static\n';
const collect = (files) => configCollector(hostWith(files).host)(node([]));
const running = (args: string, pid = 7, pids = `${pid}`) => ({
  [`proc/${pid}/comm`]: 'kubelet\n',
  [`proc/${pid}/status`]: `Name:\tkubelet\nNSpid:\t${pids}\n`,
  [`proc/${pid}/cmdline`]: `/usr/bin/kubelet ${args} `.replaceAll(' ', '\0'),
});

it.each([
  ['the usual file, where a flag may set the rest', { [USUAL]: STATIC }, ['static', null]],
  ['the file of a running kubelet, with the defaults', { k: STATIC, ...running('--config /k') }, ['static', 'None']],
  ['no file that the running kubelet does not name', { [USUAL]: STATIC, ...running('--v=2') }, ['none', 'None']],
  ['a flag over the file', { k: STATIC, ...running('--config=/k --cpu-manager-policy=none') }, ['none', 'None']],
  [
    'drop-ins in their order',
    {
      k: STATIC,
      'd/20.conf': 'memoryManagerPolicy: Static',
      'd/10.conf': 'memoryManagerPolicy: None',
      'd/30.conf.bak': 'cpuManagerPolicy: none',
      ...running('--config=/k --config-dir=/d'),
    },
    ['static', 'Static'],
  ],
  [
    "a dead kubelet's unit and arguments",
    {
      'etc/kubernetes/kubelet.conf': { kind: 'KubeletConfiguration', cpuManagerPolicy: 'static' },
      'etc/systemd/system/kubelet.service':
        'ExecStart=/usr/bin/kubelet \\\n  --config=/etc/kubernetes/kubelet.conf \\\n',
      'etc/default/kubelet': '# --cpu-manager-policy=none\nKUBELET_EXTRA_ARGS="--memory-manager-policy=Static --v=2"',
    },
    ['static', 'Static'],
  ],
  ["k3s's kubelet-arg", { [K3S]: 'token: t\nkubelet-arg:\n- cpu-manager-policy=static' }, ['static', null]],
  [
    "k3s's drop-in that adds to it",
    {
      [K3S]: 'kubelet-arg: cpu-manager-policy=static',
      [`${K3S}.d/a.yaml`]: 'kubelet-arg+: [--memory-manager-policy=Static]',
    },
    ['static', 'Static'],
  ],
  [
    "k3s's drop-in that replaces it",
    {
      [K3S]: 'kubelet-arg: cpu-manager-policy=static',
      [`${K3S}.d/a.yaml`]: 'kubelet-arg: [memory-manager-policy=Static]',
    },
    [null, 'Static'],
  ],
  [
    "k3s's unit",
    {
      'etc/systemd/system/k3s-agent.service':
        "ExecStart=/bin/k3s \\\n agent \\\n\t'--kubelet-arg' \\\n\t'config=/k' --kubelet-arg=memory-manager-policy=Static",
      k: STATIC,
    },
    ['static', 'Static'],
  ],
  [
    "RKE2's kubelet-arg",
    { 'etc/rancher/rke2/config.yaml': 'kubelet-arg: ["cpu-manager-policy=static"]' },
    ['static', null],
  ],
  [
    "k0s's file and extra arguments",
    {
      'run/k0s/kubelet/config.yaml': STATIC,
      'etc/systemd/system/k0sworker.service':
        'ExecStart=/bin/k0s worker --config=/k0s.yaml --kubelet-extra-args=--v=2\\x20--memory-manager-policy=Static',
    },
    ['static', 'Static'],
  ],
  [
    "MicroK8s's newest revision",
    {
      'var/snap/microk8s/999/args/kubelet': '--cpu-manager-policy=none',
      'var/snap/microk8s/8000/args/kubelet': '--cpu-manager-policy=static',
    },
    ['static', null],
  ],
  [
    'nothing that k3s left behind',
    { [USUAL]: STATIC, 'etc/default/kubelet': 'A=--v=2', [K3S]: 'kubelet-arg: cpu-manager-policy=none' },
    ['static', null],
  ],
  ['no kubelet of a container', { [USUAL]: STATIC, ...running('--v=2', 8, '8\t1') }, ['static', null]],
  ['neither of two kubelets', { [USUAL]: STATIC, ...running('--v=2'), ...running('--v=2', 8) }, ['static', null]],
])('reads %s', async (_, files, expected) => {
  const { cpuPolicy, memoryPolicy } = await collect(files);
  expect([cpuPolicy, memoryPolicy]).toEqual(expected);
});

it.each([
  ["k3s's file is damaged", { [K3S]: 'token: [hunter2' }],
  ['its drop-ins are out of sight', { k: STATIC, ...running('--config=/k --config-dir=/etc/d') }],
  ['nothing is there', { 'etc/hostname': 'a' }],
  ["the kubelet's file is out of sight", { [USUAL]: STATIC, ...running('--config=/elsewhere') }],
])('knows nothing where %s', async (_, files) => {
  expect(await collect(files)).toBeNull();
});

it('reads the same from flags as from a file, and keeps nothing else', async () => {
  const file = {
    kind: 'KubeletConfiguration',
    reservedSystemCPUs: '0,4-5',
    reservedMemory: [
      { numaNode: 1, limits: { memory: '1Gi' } },
      { numaNode: 0, limits: { memory: '500M', 'hugepages-2Mi': '4Mi' } },
    ],
    cpuManagerPolicyOptions: { 'strict-cpu-reservation': 'true' },
    featureGates: { KubeletPodResourcesGet: false, Other: true },
    staticPodURLHeader: { Authorization: ['made-up-secret'] },
  };
  const flags =
    '--reserved-cpus=0,4-5 --reserved-memory 0:memory=500M,hugepages-2Mi=4Mi;1:memory=1Gi ' +
    '--cpu-manager-policy-options=strict-cpu-reservation=true --feature-gates=Other=true,KubeletPodResourcesGet=false';
  const config = await collect({ k: file, ...running('--config=/k') });
  expect(await collect(running(flags))).toEqual(config);
  expect(config).toMatchObject({ reservedCpuIds: [0, 4, 5], cpuOptions: { 'strict-cpu-reservation': true } });
  expect(config.reservedMemory.map(({ bytes }) => bytes)).toEqual([2 ** 22, 5e8, 2 ** 30]);
  expect(JSON.stringify(config)).not.toMatch(/secret|Other/);
});

it('reads the file at every look, and the flags again after a restart', async () => {
  const { host, root } = hostWith({ k: STATIC, ...running('--config=/k') });
  const look = configCollector(host);
  await look(node([], FIRST));
  writeFileSync(`${root}/k`, 'memoryManagerPolicy: Static');
  writeFileSync(`${root}/proc/7/cmdline`, 'kubelet\0--cpu-manager-policy=static\0');
  expect(await look(node([], FIRST))).toMatchObject({ cpuPolicy: 'none', memoryPolicy: 'Static' });
  expect(await look(node([], RESTARTED))).toMatchObject({ cpuPolicy: 'static', memoryPolicy: 'None' });
});

it('names the file and the place that it cannot read', async () => {
  await expect(collect({ [USUAL]: 'reservedMemory: [{limits: {memory: much}}]' })).rejects.toThrow(
    /config.yaml: .*\.reservedMemory\[0\]\.limits\.memory/,
  );
});

it('takes what /configz leaves out for the default, but not what a file leaves out', () => {
  const settings = { cpuManagerPolicy: 'static' };
  expect([{ kubeletconfig: settings }, settings].map((each) => configEvidence.parse(each).reservedCpuIds)).toEqual([
    [],
    null,
  ]);
  expect([settings, { kind: 'Pod', ...settings }, { policyName: 'none' }].map(configEvidence.recognise)).toEqual([
    true,
    false,
    false,
  ]);
});

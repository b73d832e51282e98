import { expect, it } from 'vitest';
import { installationOf } from '../../../src/collect/node/installation.ts';
import { hostWith } from '../../support/host.ts';

const UNITS = 'usr/lib/systemd/system';
const NOTHING = { rootDir: null, unit: null, runtimeSocket: null, kubeconfig: null };

it.each([
  [
    'kubeadm',
    ['var/lib/kubelet/cpu_manager_state', 'var/lib/kubelet/config.yaml', 'etc/kubernetes/kubelet.conf'],
    { rootDir: '/var/lib/kubelet', unit: 'kubelet', kubeconfig: '/etc/kubernetes/kubelet.conf' },
  ],
  [
    'k0s, whose plugins are in the usual place',
    ['var/lib/k0s/kubelet/cpu_manager_state', 'var/lib/kubelet/device-plugins/kubelet_internal_checkpoint'],
    { rootDir: '/var/lib/k0s/kubelet', unit: 'k0sworker' },
  ],
  [
    'a k0s controller',
    ['var/lib/k0s/kubelet/x', 'etc/systemd/system/k0scontroller.service'],
    { unit: 'k0scontroller' },
  ],
  [
    'RKE2, which installs two units and enables one',
    [
      `${UNITS}/rke2-server.service`,
      `${UNITS}/rke2-agent.service`,
      'etc/systemd/system/multi-user.target.wants/rke2-agent.service',
    ],
    { unit: 'rke2-agent' },
  ],
  [
    'two installations, of which either may be the live one',
    [
      `${UNITS}/kubelet.service`,
      `${UNITS}/k3s.service`,
      'var/lib/kubelet/cpu_manager_state',
      'var/lib/k0s/kubelet/cpu_manager_state',
    ],
    {},
  ],
])('knows what is there on %s', (_, paths, expected) => {
  const { host } = hostWith(Object.fromEntries(paths.map((path) => [path, 'x'])));
  expect(installationOf(host, null)).toEqual({ ...NOTHING, ...expected });
});

it("spells the runtime's socket as the node does", () => {
  const { host, root } = hostWith({});
  expect(installationOf(host, `${root}/run/k0s/containerd.sock`).runtimeSocket).toBe('/run/k0s/containerd.sock');
});

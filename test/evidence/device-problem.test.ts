import { expect, it } from 'vitest';
import { deviceProblemOf } from '../../src/evidence/device-problem.ts';

const UID = '7c0de5a1-3b52-4f0e-8d11-52a9c4e7b6f3';
const PREPARE = 'Failed to prepare dynamic resources:';
const NOTHING = { driver: null, claim: null, devices: [], otherClaimUid: null };

it.each([
  [
    `${PREPARE} prepare dynamic resources: DRA driver gpu.nvidia.com is not registered`,
    'driver-unregistered',
    { driver: 'gpu.nvidia.com' },
  ],
  [
    `${PREPARE} failed to get gRPC client for driver a.io: plugin name a.io not found in the list of registered DRA plugins`,
    'driver-unregistered',
    { driver: 'a.io' },
  ],
  [
    `${PREPARE} NodePrepareResources failed for ResourceClaim c-1: error preparing devices for claim ns/c-1:${'1'.repeat(8)}: requested device gpu-1 is already allocated to different claim ${UID}`,
    'prepare-failed',
    { claim: 'c-1', devices: ['gpu-1'], otherClaimUid: UID },
  ],
  [
    `${PREPARE} NodePrepareResources failed for claim ns/c: device is busy, token hunter2`,
    'prepare-failed',
    { claim: 'c' },
  ],
  [`${PREPARE} NodePrepareResources: rpc error: code = DeadlineExceeded`, 'prepare-failed', {}],
  [
    'unprepare dynamic resources: NodeUnprepareResources failed for ResourceClaim c: busy',
    'unprepare-failed',
    { claim: 'c' },
  ],
  ['unprepare dynamic resources: DRA driver a.io is not registered', 'unprepare-failed', { driver: 'a.io' }],
  [
    'CDI device injection failed: unresolvable CDI devices a.io/gpu=u-1, a.io/gpu=0:1: unknown',
    'cdi-missing',
    { devices: ['a.io/gpu=0:1', 'a.io/gpu=u-1'] },
  ],
  [
    'failed to generate spec: lstat /run/nvidia/driver/dev/nvidiactl: no such file or directory',
    'device-node-missing',
    { devices: ['/run/nvidia/driver/dev/nvidiactl'] },
  ],
  [
    'failed to inject devices: failed to stat CDI host device "/dev/dri/renderD129": no such file or directory',
    'device-node-missing',
    { devices: ['/dev/dri/renderD129'] },
  ],
  ['/dev/vfio/12 is not a valid device: not a device node', 'device-node-missing', { devices: ['/dev/vfio/12'] }],
  [
    "container create failed: error stat'ing file `/dev/kfd`: No such file or directory",
    'device-node-missing',
    { devices: ['/dev/kfd'] },
  ],
  [
    'stderr: nvidia-container-cli: device error: GPU-1a2b: unknown device: unknown',
    'device-node-missing',
    { devices: ['GPU-1a2b'] },
  ],
])('takes only names from: %s', (message, kind, names) => {
  for (const text of [message, message.replaceAll(' ', '\u00a0')])
    expect(deviceProblemOf(text)).toEqual({ kind, ...NOTHING, ...names });
});

it.each([
  'Back-off pulling image "example.com/dev/app:1"',
  'back-off 5m0s restarting failed container=main pod=a_ns(u)',
  'MountVolume.SetUp failed for volume "v" : stat /dev/nvme1n1: no such file or directory',
  'error mounting "/dev/fuse" to rootfs at "/dev/fuse": stat /dev/fuse: no such file or directory',
  'failed to generate spec: stat /var/lib/kubelet/plugins/kubernetes.io/csi/volumeDevices/pvc/dev/u: no such file or directory',
  'open /dev/termination-log: no such file or directory',
  'exec: "/app": stat /app: no such file or directory',
])('finds no device in: %s', (message) => {
  expect([undefined, 'unrelated']).toContain(deviceProblemOf(message)?.kind);
});

it.each([
  [
    'FailedCreatePodSandBox: Failed to create pod sandbox: no netdevice for VF 0000:3b:0a.1',
    'sandbox-failed',
    ['0000:3b:0a.1'],
  ],
  ['FailedCreatePodSandBox: the flux capacitor is empty', 'sandbox-failed', []],
  ['CreateContainerError: mkdir /dev/dri/by-path/x-card: file exists', 'create-failed', ['/dev/dri/by-path/x-card']],
  ['StartError: error running hook #0: nvidia-container-cli: initialization error', 'create-failed', []],
  ['StartError: unable to start container process: exec: "serve": executable file not found', 'unrelated', []],
  ['Failed: Failed to pull image "a": not found', 'unrelated', []],
  ['Failed: Error: secret "token" not found', 'unrelated', []],
])('sorts the error %s', (message, kind, devices) => {
  expect(deviceProblemOf(message)).toMatchObject({ kind, devices });
});

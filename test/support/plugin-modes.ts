// The ways in which device plugins answer Allocate, written from their source or documentation, and a node for each.
import { BinaryWriter, WireType } from '@bufbuild/protobuf/wire';
import { readDeviceCheckpoint } from '../../src/evidence/checkpoints.ts';
import { hardware, nodeObject } from './machines.ts';
import { node, pod, specs, status } from './nodes.ts';
import { AMD, holding, inspected, NVIDIA, offer, running, uuid } from './runtime.ts';

interface Answer {
  env?: Record<string, string>;
  mounts?: string[];
  /** A path, or the path in the container and that on the host. */
  nodes?: (string | [string, string])[];
  annotations?: Record<string, string>;
  cdi?: string[];
}

export interface Mode {
  resource: string;
  /** Four of them. */
  ids: string[];
  /** For the devices at these places of `ids`. */
  answer(places: number[]): Answer;
  /** What the runtime makes of the answer's CDI names. */
  injected?(places: number[]): Pick<Answer, 'env' | 'nodes'>;
  imageEnv?: string[];
  /** What /sys and /proc say. */
  aliases?: { pciAddress: string; names: string[] }[];
  /** Several IDs stand for one device. */
  isShared?: boolean;
}

const four = <T>(make: (place: number) => T) => [0, 1, 2, 3].map(make);
const distinct = <T>(items: T[]) => [...new Set(items)];

const GPUS = four((place) => uuid('abcd'[place]));
const MIGS = GPUS.map((id) => id.replace('GPU', 'MIG').replace('1111', '9999'));
const CARDS = four((place) => `0000:${place + 4}1:00.0`);
const FUNCTIONS = four((place) => `0000:af:0a.${place}`);
const COUNTED = four(String);
const HASHES = four((place) => `${'e3b0c442'.repeat(4)}${'abcd'[place].repeat(8)}`);

/** A GPU's number in NVML is not its minor. */
const gpuNode = (place: number) => `/dev/nvidia${3 - place}`;
const migNodes = (place: number) => [
  gpuNode(0),
  ...[12, 13].map((minor) => `/dev/nvidia-caps/nvidia-cap${minor + 9 * place}`),
];
const drm = (place: number) => [`/dev/dri/card${place}`, `/dev/dri/renderD${128 + place}`];
const group = (place: number) => `/dev/vfio/${40 + place}`;
const vfio = (places: number[]) => ['/dev/vfio/vfio', ...places.map(group)];
const aliases = (addresses: string[], namesOf) =>
  addresses.map((pciAddress, place) => ({ pciAddress, names: [namesOf(place)].flat() }));
const listOf = (ids: string[], places: number[]) => places.map((place) => ids[place]).join();

const CONTROL = ['/dev/nvidiactl', '/dev/nvidia-uvm'];
const CUDA = {
  resource: NVIDIA,
  imageEnv: ['NVIDIA_VISIBLE_DEVICES=all'],
  aliases: aliases(CARDS, (place) => [GPUS[place], gpuNode(place)]),
};

function nvidia(strategies: string, { byIndex = false, mig = false, sliced = false, nodesUnder = null } = {}): Mode {
  const devices = mig ? MIGS : GPUS;
  const deviceOf = (place: number) => (sliced ? place >> 1 : place);
  const nodesOf = (places) =>
    distinct([...CONTROL, ...places.map(deviceOf).flatMap((at) => (mig ? migNodes(at) : gpuNode(at)))]);
  const uses = (strategy: string) => strategies.split('+').includes(strategy);
  const folder = '/var/run/nvidia-container-devices';
  return {
    ...CUDA,
    ids: four((place) => (sliced ? `${devices[deviceOf(place)]}::${place % 2}` : devices[place])),
    isShared: sliced,
    answer(places) {
      const names = distinct(places.map(deviceOf)).map((at) => (byIndex ? `${mig ? '0:' : ''}${at}` : devices[at]));
      const cdi = names.map((name) => `k8s.device-plugin.nvidia.com/gpu=${name}`);
      return {
        ...(uses('envvar') && { env: { NVIDIA_VISIBLE_DEVICES: names.join() } }),
        ...(uses('volume-mounts') && {
          env: { NVIDIA_VISIBLE_DEVICES: folder },
          mounts: names.map((name) => `${folder}/${name}`),
        }),
        ...(uses('cdi-annotations') && {
          annotations: { [`cdi.k8s.io/nvidia-device-plugin_${places[0]}`]: cdi.join() },
        }),
        ...(uses('cdi-cri') && { cdi }),
        ...(nodesUnder !== null && { nodes: nodesOf(places).map((path) => [path, nodesUnder + path]) }),
      };
    },
    ...(strategies.includes('cdi') && {
      injected: (places) => ({
        env: { NVIDIA_VISIBLE_DEVICES: 'void' },
        nodes: [...nodesOf(places), ...(mig ? [] : distinct(places.map(deviceOf)).flatMap(drm))],
      }),
    }),
  };
}

const plugin = (resource: string, ids: string[], answer: Mode['answer'], more: Partial<Mode> = {}): Mode => ({
  resource,
  ids,
  answer,
  ...more,
});
const sharing = (resource: string, ids: string[], ...nodes: string[]) =>
  plugin(resource, ids, () => ({ nodes }), { isShared: true });
const gke = (ids: string[], nodesOf, more = {}) =>
  plugin(
    NVIDIA,
    ids,
    (places) => ({ nodes: distinct([...CONTROL, ...places.flatMap(nodesOf)]), mounts: ['/usr/local/nvidia'] }),
    { ...CUDA, ...more },
  );
const sriov = (resource: string, nodesOf = (_: number[]) => [], more = {}) =>
  plugin(
    resource,
    FUNCTIONS,
    (places) => ({
      env: { [`PCIDEVICE_${resource.toUpperCase().replace(/\W/g, '_')}`]: listOf(FUNCTIONS, places) },
      nodes: nodesOf(places),
    }),
    more,
  );
const verbs = (places: number[]) => places.map((place) => `/dev/infiniband/uverbs${place}`);

const STRATEGIES = ['envvar', 'volume-mounts', 'cdi-annotations', 'cdi-cri', 'cdi-annotations+cdi-cri'];

export const MODES: Record<string, Mode> = {
  ...Object.fromEntries(
    STRATEGIES.flatMap((strategy) => [
      [`NVIDIA ${strategy}`, nvidia(strategy)],
      [`NVIDIA ${strategy} by index`, nvidia(strategy, { byIndex: true })],
      [`NVIDIA ${strategy} MIG`, nvidia(strategy, { mig: true })],
      [`NVIDIA ${strategy} MIG by index`, nvidia(strategy, { mig: true, byIndex: true })],
      [`NVIDIA ${strategy} time slicing`, nvidia(strategy, { sliced: true })],
    ]),
  ),
  'NVIDIA operator': nvidia('envvar', { nodesUnder: '/run/nvidia/driver' }),
  'NVIDIA operator MIG': nvidia('envvar', { nodesUnder: '/run/nvidia/driver', mig: true }),
  Bottlerocket: nvidia('volume-mounts', { nodesUnder: '', byIndex: true }),
  'Bottlerocket MIG': nvidia('volume-mounts', { nodesUnder: '', byIndex: true, mig: true }),
  'Bottlerocket time slicing': nvidia('volume-mounts', { nodesUnder: '', byIndex: true, sliced: true }),
  GKE: gke(
    four((place) => `nvidia${place}`),
    (place) => `/dev/nvidia${place}`,
  ),
  'GKE MIG': gke(
    four((place) => `nvidia3/gi${place + 1}`),
    migNodes,
  ),
  'GKE time sharing': gke(
    four((place) => `nvidia0/vgpu${place}`),
    () => '/dev/nvidia0',
    { isShared: true },
  ),
  HAMi: plugin(
    NVIDIA,
    four((place) => `${GPUS[place >> 1]}-${place % 2}`),
    () => ({ env: { NVIDIA_VISIBLE_DEVICES: GPUS[1] } }),
    { ...CUDA, isShared: true },
  ),
  'Aliyun GPU memory': plugin(
    'aliyun.com/gpu-mem',
    four((place) => `${GPUS[0]}-_-${place}`),
    () => ({ env: { NVIDIA_VISIBLE_DEVICES: '0' } }),
    { isShared: true },
  ),
  AMD: plugin(AMD, CARDS, (places) => ({ nodes: ['/dev/kfd', ...places.flatMap(drm)] }), {
    aliases: aliases(CARDS, drm),
  }),
  'AMD partitions': plugin(
    AMD,
    four((place) => (place === 0 ? CARDS[0] : `amdgpu_xcp_${place}`)),
    (places) => ({ nodes: ['/dev/kfd', ...places.flatMap(drm)] }),
    { aliases: aliases([CARDS[0]], drm) },
  ),
  'Intel GPU': plugin(
    'gpu.intel.com/i915',
    four((place) => `card${place}-0`),
    (places) => ({ nodes: places.flatMap(drm), cdi: places.map((place) => `intel.cdi.k8s.io/gpu=card${place}`) }),
    { aliases: aliases(CARDS, drm) },
  ),
  'Intel GPU shared': sharing(
    'gpu.intel.com/i915',
    four((place) => `card0-${place}`),
    ...drm(0),
  ),
  'Intel NPU shared': sharing(
    'npu.intel.com/accel',
    four((place) => `accel0-${place}`),
    '/dev/accel/accel0',
  ),
  'Intel SGX': sharing(
    'sgx.intel.com/enclave',
    four((place) => `sgx-enclave-${place}`),
    '/dev/sgx_enclave',
  ),
  'Intel QAT': plugin('qat.intel.com/cy', FUNCTIONS, (places) => ({
    env: Object.fromEntries(places.map((place, at) => [`QAT${at}`, FUNCTIONS[place]])),
    nodes: vfio(places),
  })),
  'SR-IOV': sriov('intel.com/sriov'),
  'SR-IOV with VFIO': sriov('openshift.io/dpdk', vfio, { aliases: aliases(FUNCTIONS, group) }),
  "SR-IOV under NVIDIA's prefix": sriov('nvidia.com/hostdev', (places) => [
    '/dev/infiniband/rdma_cm',
    ...verbs(places),
  ]),
  'SR-IOV under the prefix rdma': sriov('rdma/vf'),
  'shared RDMA': sharing('rdma/hca', COUNTED, '/dev/infiniband/rdma_cm', ...verbs([0])),
  "shared RDMA under NVIDIA's prefix": sharing('nvidia.com/rdma', COUNTED, '/dev/infiniband/rdma_cm', ...verbs([0])),
  'KubeVirt KVM': sharing(
    'devices.kubevirt.io/kvm',
    four((place) => `kvm${place}`),
    '/dev/kvm',
  ),
  'KubeVirt GPU': plugin('nvidia.com/GA100', CARDS, (places) => ({
    env: { PCI_RESOURCE_NVIDIA_COM_GA100: listOf(CARDS, places) },
    nodes: vfio(places),
  })),
  'KubeVirt PCI': plugin(
    'example.com/card',
    four((place) => `${40 + place}`),
    (places) => ({ env: { PCI_RESOURCE_EXAMPLE_COM_CARD: listOf(CARDS, places) }, nodes: vfio(places) }),
  ),
  'KubeVirt vGPU': plugin(
    'nvidia.com/GRID_T4',
    GPUS.map((id) => id.slice(4)),
    (places) => ({
      env: { MDEV_PCI_RESOURCE_NVIDIA_COM_GRID_T4: places.map((place) => GPUS[place].slice(4)).join() },
      nodes: ['/dev/vfio'],
    }),
  ),
  Neuron: plugin('aws.amazon.com/neuron', COUNTED, (places) => ({
    env: { AWS_NEURON_VISIBLE_DEVICES: places.join() },
    nodes: places.map((place) => `/dev/neuron${place}`),
  })),
  EFA: plugin(
    'vpc.amazonaws.com/efa',
    four((place) => `rdmap${place + 79}s0`),
    (places) => ({ nodes: verbs(places) }),
  ),
  'TPU with VFIO': plugin('google.com/tpu', COUNTED, (places) => ({
    nodes: ['/dev/vfio/vfio', ...places.map((place) => `/dev/vfio/${place}`)],
  })),
  TPU: plugin(
    'google.com/tpu',
    four((place) => `accel${place}`),
    (places) => ({ nodes: places.map((place) => `/dev/accel${place}`) }),
  ),
  Gaudi: plugin(
    'habana.ai/gaudi',
    four((place) => `AN4501${9 - place}`),
    (places) => ({
      env: { HABANA_VISIBLE_DEVICES: places.join() },
      nodes: places.flatMap((place) => [`/dev/accel/accel${place}`, `/dev/accel/accel_controlD${place}`]),
    }),
  ),
  'generic FUSE': sharing('squat.ai/fuse', HASHES, '/dev/fuse'),
  'generic DRI': { ...sharing('squat.ai/dri', HASHES, ...drm(0)), aliases: aliases([CARDS[0]], drm) },
};

export const RUNTIMES = ['containerd', 'cri-o'];

const pathsOf = (nodes: Answer['nodes'] = []) => nodes.map((each) => (typeof each === 'string' ? [each, each] : each));

/** As the device checkpoint has it. */
function encoded({ env = {}, mounts = [], nodes, annotations = {}, cdi = [] }: Answer): string {
  const writer = new BinaryWriter();
  const parts = [
    Object.entries(env),
    mounts.map((path) => [path, '/dev/null']),
    pathsOf(nodes),
    Object.entries(annotations),
    cdi.map((name) => [name]),
  ];
  for (const [at, messages] of parts.entries()) {
    for (const texts of messages) {
      writer.tag(at + 1, WireType.LengthDelimited).fork();
      for (const [index, text] of texts.entries()) writer.tag(index + 1, WireType.LengthDelimited).string(text);
      writer.join();
    }
  }
  return Buffer.from(writer.finish()).toString('base64');
}

/** Its places in the mode's IDs: those that the kubelet records, and those that it runs with, if they are others. */
export interface Holder {
  recorded: number[];
  given?: number[];
  /** More for `inspected`. */
  container?: object;
}

const lines = (env = {}) => Object.entries(env).map(([key, value]) => `${key}=${value}`);

function containerOf(mode: Mode, runtime: string, name: string, { recorded, given = recorded, container }: Holder) {
  const answer = given.length > 0 ? mode.answer(given) : {};
  const injected = (given.length > 0 && mode.injected?.(given)) || {};
  return inspected(name, {
    runtime,
    ...answer,
    env: lines(answer.env),
    nodes: pathsOf(answer.nodes),
    imageEnv: given.length > 0 ? mode.imageEnv : [],
    specEnv: lines(injected.env),
    specNodes: injected.nodes,
    ...container,
  });
}

export const HEALTHY: Record<string, Holder> = { a: { recorded: [0] }, b: { recorded: [1, 2] } };
/** The kubelet has forgotten `a`, and given its device to `c`. */
export const SHARED_BY_MISTAKE: Record<string, Holder> = {
  ...HEALTHY,
  a: { recorded: [], given: [0] },
  c: { recorded: [0] },
};

/** A live node with these pods, by their names. It has all the evidence but that which `without` names. */
export function nodeIn(mode: Mode, runtime: string, holders = HEALTHY, without: string[] = []) {
  const { resource, ids } = mode;
  const all = Object.entries(holders);
  const idsOf = ({ recorded }: Holder) => recorded.map((place) => ids[place]);
  const PodDeviceEntries = all
    .filter(([, { recorded }]) => recorded.length > 0)
    .map(([name, holder]) => ({
      PodUID: `u${name}`,
      ContainerName: 'main',
      ResourceName: resource,
      DeviceIDs: { '-1': idsOf(holder) },
      AllocResp: encoded(mode.answer(holder.recorded)),
    }));
  const pods = all.map(([name, { recorded, given = recorded }]) => {
    const count = recorded.length || given.length;
    const main = {
      id: `u${name}-main`,
      startedAt: '2026-03-01T09:00:00Z',
      requests: count > 0 ? [{ resource, count }] : [],
    };
    return status(name, 'Running', {
      uid: `u${name}`,
      node: 'n1',
      qosClass: 'BestEffort',
      createdAt: main.startedAt,
      ...specs(main),
    });
  });
  const evidence = {
    checkpoints: [readDeviceCheckpoint({ Data: { PodDeviceEntries, RegisteredDevices: { [resource]: ids } } })],
    hardware: { ...hardware().hardware, deviceAliases: (mode.aliases ?? []).map((each) => ({ ...each, model: null })) },
    pods,
    ...nodeObject('v1.34.3', [{ resource, capacity: ids.length, allocatable: ids.length }]),
  };
  const listed = node(
    all.map(([name, holder]) => pod(name, holding(resource, ...idsOf(holder)))),
    { node: 'n1', capturedAt: '2026-03-01T12:00:00.000Z', ...offer(resource, ...ids) },
  );
  return running(
    listed,
    all.map(([name, holder]) => containerOf(mode, runtime, name, holder)),
    Object.fromEntries(Object.entries(evidence).filter(([name]) => !without.includes(name))),
  );
}

// The node of `podres demo`: four GPUs and four SR-IOV virtual functions on two NUMA nodes.
import { formatCpuSet, parseCpuSet } from '../model/cpu-set.ts';
import { listingSnapshot } from '../model/listing.ts';
import { normalisePods } from '../model/normalise.ts';
import type { Container, Device, MemoryBlock, Pod } from '../model/schema/list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { newContainer, newPod } from '../model/snapshot.ts';
import type { ServedContainer } from './stand-ins.ts';

export const SAMPLE_NODE_NAME = 'gpu-7';

/** GKE's spelling of GPU IDs keeps the tables narrow. */
function gpu(index: number): Device {
  return { resource: 'nvidia.com/gpu', id: `nvidia${index}`, numaNodes: [index >> 1] };
}

function virtualFunction(index: number): Device {
  return { resource: 'intel.com/sriov', id: `0000:af:02.${index}`, numaNodes: [1] };
}

function memory(type: string, gibibytes: number, numaNode: number): MemoryBlock {
  return { type, bytes: gibibytes * 2 ** 30, numaNodes: [numaNode] };
}

function pod(serial: number, namespace: string, name: string, container: Partial<Container>): Pod {
  const uid = `${serial}a2b3c4d-0000-4000-8000-000000000000`;
  return newPod({
    namespace,
    name,
    uid,
    listedBy: ['v1'],
    containers: [newContainer({ ...container, listedBy: ['v1'] })],
  });
}

function nodeWith(pods: Pod[]): Snapshot {
  const allocatable = {
    devices: [0, 1, 2, 3].flatMap((index) => [gpu(index), virtualFunction(index)]),
    cpuIds: parseCpuSet('2-31'),
    memory: [0, 1].flatMap((node) => [memory('memory', 120, node), memory('hugepages-1Gi', 8, node)]),
  };
  // List has no UIDs.
  return { ...listingSnapshot('v1', normalisePods(pods.map((each) => ({ ...each, uid: null })))), allocatable };
}

function residents(trainerGpus: Device[], trainerSerial = 2): Pod[] {
  return [
    pod(1, 'kube-system', 'gpu-plugin-x7k2p', { name: 'plugin' }),
    pod(trainerSerial, 'ml', 'train-0', {
      name: 'trainer',
      devices: trainerGpus,
      cpuIds: parseCpuSet('2-9'),
      memory: [memory('memory', 64, 0)],
    }),
    pod(3, 'ml', 'serve-0', { name: 'server', devices: [gpu(2)] }),
    pod(4, 'telco', 'upf-0', {
      name: 'dpdk',
      devices: [virtualFunction(1)],
      cpuIds: parseCpuSet('16-19'),
      memory: [memory('hugepages-1Gi', 4, 1)],
    }),
  ];
}

function notebook(): Pod {
  return pod(5, 'ml', 'notebook', { name: 'jupyter', devices: [gpu(1)] });
}

/** As GKE's plugin and the SR-IOV plugin hand them over. */
function containerConfig(devices: Device[]): object {
  const idsOf = (like: Device): string[] =>
    devices.flatMap(({ resource, id }) => (resource === like.resource ? id : []));
  return {
    devices: idsOf(gpu(0)).map((id) => ({ host_path: `/dev/${id}` })),
    envs: idsOf(virtualFunction(0)).map((id) => ({ key: 'PCIDEVICE_INTEL_COM_SRIOV', value: id })),
  };
}

/** What the runtime gave these pods. */
function containersOf(pods: Pod[]): ServedContainer[] {
  return pods.flatMap(({ namespace, name, uid, containers }) =>
    containers.map((container) => ({
      id: `${uid?.charAt(0)}c`.repeat(32),
      namespace: namespace ?? '',
      pod: name ?? '',
      uid: uid ?? '',
      name: container.name ?? '',
      state: 'running',
      attempt: 0,
      startedAt: '2026-03-01T10:00:05.000Z',
      finishedAt: null,
      exitCode: null,
      cpuset: container.cpuIds.length > 0 ? formatCpuSet(container.cpuIds) : '0-1,10-15,20-31',
      info: { config: containerConfig(container.devices) },
    })),
  );
}

const HEALTHY = residents([gpu(0), gpu(1)]);
const REPAIRED = [...residents([gpu(0), gpu(3)], 6), notebook()];

/** The pods as the kubelet records them, and as they run. */
export const SAMPLE_PODS = {
  healthy: { recorded: HEALTHY, running: HEALTHY },
  /** The kubelet has forgotten the trainer's GPUs, and has given one of them to a new pod. */
  restarted: { recorded: [...residents([]), notebook()], running: [...HEALTHY, notebook()] },
  /** The trainer has been deleted, and its controller has recreated it. */
  repaired: { recorded: REPAIRED, running: REPAIRED },
};

export type SampleState = keyof typeof SAMPLE_PODS;

export const SAMPLE_CONTAINERS = {
  healthy: containersOf(SAMPLE_PODS.healthy.running),
  restarted: containersOf(SAMPLE_PODS.restarted.running),
  repaired: containersOf(SAMPLE_PODS.repaired.running),
};

export const SAMPLE_NODE = {
  healthy: nodeWith(SAMPLE_PODS.healthy.recorded),
  /** What every kubelet says in its first second. */
  restarted: nodeWith(SAMPLE_PODS.restarted.recorded),
  repaired: nodeWith(SAMPLE_PODS.repaired.recorded),
};

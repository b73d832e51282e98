// The made-up nodes that are measured.
import { listingSnapshot } from '../../src/model/listing.ts';
import { normalisePods } from '../../src/model/normalise.ts';
import type { Device } from '../../src/model/schema/list.ts';
import type { Snapshot } from '../../src/model/schema/snapshot.ts';
import { newContainer, newPod } from '../../src/model/snapshot.ts';
import type { ServedContainer } from '../../src/replay/stand-ins.ts';
import { readSnapshot } from '../../src/store/snapshot-file.ts';

/** Scattered like real UUIDs, so that sorting has work to do. */
function uuid(index: number): string {
  const hex = (Math.imul(index + 1, 2_654_435_761) >>> 0).toString(16).padStart(8, '0');
  return `${hex}-a4ca-44eb-bd5d-${index.toString(16).padStart(12, '0')}`;
}

/** The devices are dealt out to the pods in turn, and as many again as a tenth are free. */
export function benchNode(podCount: number, deviceCount: number, seed = 0): Snapshot {
  const deviceAt = (index: number): Device => ({
    resource: 'nvidia.com/gpu',
    id: `GPU-${uuid(seed + index)}`,
    numaNodes: [index % 2],
  });
  const devices = Array.from({ length: Math.round(deviceCount * 1.1) }, (_, index) => deviceAt(index));
  const pods = Array.from({ length: podCount }, (_, index) => {
    const held: Device[] = [];
    for (let at = index; at < deviceCount; at += podCount) held.push(deviceAt(at));
    const containers = [newContainer({ name: 'main', listedBy: ['v1'], devices: held })];
    return newPod({
      namespace: `team-${index % 7}`,
      name: `worker-${uuid(seed + index).slice(0, 13)}`,
      listedBy: ['v1'],
      containers,
    });
  });
  return { ...listingSnapshot('v1', normalisePods(pods)), allocatable: { devices, cpuIds: [], memory: [] } };
}

const DRIVER = 'gpu.example.com';
const DEVICES_PER_SLICE = 128;

/** Each pod has one DRA claim of one device, and the API server's pods, claims and slices agree with the kubelet. */
export function claimsNode(podCount: number): Snapshot {
  const node = 'node-0';
  const base = benchNode(podCount, 0);
  const parts = base.pods.map((pod, index) => {
    const { namespace, name } = pod;
    const uid = uuid(index);
    const device = { driver: DRIVER, pool: node, device: `gpu-${index}`, shareId: null };
    const claims = [{ namespace, name, className: null, devices: [{ ...device, cdi: [`${DRIVER}/gpu=${uid}`] }] }];
    const containers = [{ name: 'main', role: 'app', state: 'running', requests: [], claims: ['gpu'] }];
    const state = { phase: 'Running', reason: null, rejection: null, finishedAt: null };
    const flags = { isShareable: false, isTainted: false };
    return {
      pod: {
        ...pod,
        uid,
        phase: state.phase,
        containers: pod.containers.map((container) => ({ ...container, claims })),
      },
      status: { namespace, name, uid, node, ...state, claimNames: [{ alias: 'gpu', name }], containers },
      claim: { namespace, name, node, pods: [{ name, uid }], devices: [{ ...device, request: 'gpu', isAdmin: false }] },
      offer: {
        name: device.device,
        aliases: [`GPU-${uid}`],
        uuid: `GPU-${uid}`,
        numaNodes: [],
        consumes: [],
        ...flags,
      },
    };
  });
  const slices = Array.from({ length: Math.ceil(podCount / DEVICES_PER_SLICE) }, (_, index) => {
    const devices = parts.slice(index * DEVICES_PER_SLICE, (index + 1) * DEVICES_PER_SLICE).map(({ offer }) => offer);
    return { name: `slice-${index}`, node, driver: DRIVER, pool: node, generation: 1, counters: [], devices };
  });
  // Reading it fills in the keys that have a default.
  return readSnapshot({
    ...base,
    node,
    pods: parts.map(({ pod }) => pod),
    podList: parts.map(({ status }) => status),
    evidence: { slices, claims: parts.map(({ claim }) => claim) },
  });
}

function onDay(day: number, node: Snapshot): Snapshot {
  const hour = (hours: number): string => new Date(Date.UTC(2026, 0, day, hours)).toISOString();
  return { ...node, kubeletStartedAt: hour(0), capturedAt: hour(1) };
}

/** The two sides of a diff: the kubelet has restarted, and a new pod has taken the place of the first. */
export function acrossRestart(node: Snapshot): [Snapshot, Snapshot] {
  const isGone = (name: string | null): boolean => name === node.pods[0]?.name;
  const successor = { name: 'successor', uid: node.pods[0]?.uid ? uuid(-1) : null };
  const replaced = <T extends { name: string | null }>(pods: T[]): T[] =>
    pods.map((pod) => (isGone(pod.name) ? { ...pod, ...successor } : pod));
  const { claims } = node.evidence;
  const after: Snapshot = {
    ...node,
    pods: normalisePods(replaced(node.pods)),
    podList: node.podList && replaced(node.podList),
    evidence: claims
      ? { ...node.evidence, claims: claims.map((each) => ({ ...each, pods: replaced(each.pods) })) }
      : {},
  };
  return [onDay(1, node), onDay(2, after)];
}

// What the made-up nodes' runtime says.

function several<T>(count: number, item: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => item(index));
}

/** About 12 KB, like containerd's. Most of it is variables and mounts that podres has to pass over. */
function verboseInfo(uid: string, pid: number, gpus: string[]): object {
  const envs = several(40, (index) => ({ key: `SERVICE_${index}_PORT_443_TCP`, value: `tcp://10.96.0.${index}:443` }));
  if (gpus.length > 0) envs.push({ key: 'NVIDIA_VISIBLE_DEVICES', value: gpus.join() });
  const source = (index: number): string => `/var/lib/kubelet/pods/${uid}/volumes/kubernetes.io~projected/v${index}`;
  return {
    pid,
    config: { envs, mounts: several(8, (index) => ({ container_path: `/data/${index}`, host_path: source(index) })) },
    runtimeSpec: {
      process: { env: envs.map(({ key, value }) => `${key}=${value}`) },
      mounts: several(28, (index) => ({
        destination: `/data/${index}`,
        type: 'bind',
        source: source(index),
        options: ['rbind', 'rprivate', 'rw'],
      })),
    },
  };
}

/** Every container runs, and was given what the kubelet lists for it. */
export function runningContainers({ pods }: Snapshot): ServedContainer[] {
  return pods.flatMap(({ namespace, name, containers }, index) => {
    const uid = `00000000-0000-4000-8000-${String(index).padStart(12, '0')}`;
    return containers.map((container, at) => ({
      id: `${index}c${at}`.padStart(64, '0'),
      namespace: namespace ?? '',
      pod: name ?? '',
      uid,
      name: container.name ?? '',
      state: 'running',
      attempt: 0,
      startedAt: '2026-01-01T00:00:00.000Z',
      finishedAt: null,
      exitCode: null,
      cpuset: '0-63',
      info: verboseInfo(
        uid,
        1000 + index,
        container.devices.map(({ id }) => id),
      ),
    }));
  });
}

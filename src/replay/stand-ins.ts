// The stand-in kubelet and container runtime of `demo`, `replay` and the tests: gRPC servers on real sockets.

import {
  type MethodDefinition,
  Server,
  ServerCredentials,
  type ServiceDefinition,
  status,
  type UntypedHandleCall,
} from '@grpc/grpc-js';
import { fromJSON, loadFileDescriptorSetFromBuffer } from '@grpc/proto-loader';
import { delimitedField } from '../formats/wire/binary.ts';
import { CRI_VERSIONS, pathOf } from '../formats/wire/cri.ts';
import schema from '../formats/wire/generated/cri.json';
import descriptors from '../formats/wire/generated/descriptors.json';
import type { ContainerStatusRequest } from '../formats/wire/generated/runtime/v1/ContainerStatusRequest.ts';
import type { ContainerDevices__Output } from '../formats/wire/generated/v1/ContainerDevices.ts';
import type { ContainerMemory__Output } from '../formats/wire/generated/v1/ContainerMemory.ts';
import type { DynamicResource__Output } from '../formats/wire/generated/v1/DynamicResource.ts';
import type { GetPodResourcesRequest } from '../formats/wire/generated/v1/GetPodResourcesRequest.ts';
import type { TopologyInfo__Output } from '../formats/wire/generated/v1/TopologyInfo.ts';
import type { WireAllocatable, WirePod } from '../formats/wire/messages.ts';
import { groupsOf } from '../model/collections.ts';
import type { Api } from '../model/enums.ts';
import { checkSocketPathLength } from '../model/limits.ts';
import { asSeenBy } from '../model/listing.ts';
import type { Claim, Device, MemoryBlock, Pod } from '../model/schema/list.ts';
import { RUNTIME_STATES, type RuntimeContainer } from '../model/schema/runtime.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { causeOf, Trouble } from '../model/trouble.ts';

export interface StandIn {
  /** Also removes the socket. */
  stop(): void;
}

/** From a method's path and its request to the reply: a message, or its bytes. */
export type Answers = (path: string, request: object) => object | Promise<object>;

export class GrpcError extends Error {
  constructor(
    readonly status: 'UNKNOWN' | 'NOT_FOUND' | 'UNIMPLEMENTED' | 'UNAVAILABLE' | 'RESOURCE_EXHAUSTED',
    message: string,
  ) {
    super(message);
  }
}

function handlerOf(path: string, answers: Answers): UntypedHandleCall {
  return async (call: { request: object }, done: (error: object | null, reply?: object) => void): Promise<void> => {
    try {
      done(null, await answers(path, call.request));
    } catch (error) {
      done({ code: error instanceof GrpcError ? status[error.status] : status.INTERNAL, details: causeOf(error) });
    }
  };
}

export async function serve(
  socket: string,
  methods: MethodDefinition<object, object>[],
  answers: Answers,
): Promise<StandIn> {
  checkSocketPathLength(socket);
  const server = new Server();
  for (const method of methods) {
    // An answer that is bytes already, such as a recording, goes out as it is.
    const serialize = (reply: object): Buffer => (Buffer.isBuffer(reply) ? reply : method.responseSerialize(reply));
    server.register(method.path, handlerOf(method.path, answers), serialize, method.requestDeserialize, 'unary');
  }
  await new Promise<void>((done, fail) => {
    server.bindAsync(`unix:${socket}`, ServerCredentials.createInsecure(), (error) => {
      if (!error) return done();
      const cause = /listen (E\w+)/.exec(error.message)?.[1] ?? error.message;
      fail(new Trouble(`cannot serve on ${socket} (${cause})`, 'Choose a path in a directory that you may write to.'));
    });
  });
  return { stop: () => server.forceShutdown() };
}

function topologyOf(numaNodes: number[]): TopologyInfo__Output | null {
  return numaNodes.length > 0 ? { nodes: numaNodes.map((ID) => ({ ID })) } : null;
}

/** One entry for each device and NUMA node. */
function entriesOf({ resource, id, numaNodes }: Device): ContainerDevices__Output[] {
  const places = numaNodes.length > 0 ? numaNodes.map((node) => [node]) : [[]];
  return places.map((place) => ({ resourceName: resource, deviceIds: [id], topology: topologyOf(place) }));
}

function memoryOf({ type, bytes, numaNodes }: MemoryBlock): ContainerMemory__Output {
  return { memoryType: type, size: bytes, topology: topologyOf(numaNodes) };
}

function claimOf(claim: Claim): DynamicResource__Output {
  return {
    className: claim.className ?? '',
    claimName: claim.name,
    claimNamespace: claim.namespace,
    claimResources: claim.devices.flatMap(({ driver, pool, device, shareId, cdi, repeats }) =>
      Array(repeats).fill({
        cdiDevices: cdi.map((name) => ({ name })),
        driverName: driver ?? '',
        poolName: pool ?? '',
        deviceName: device ?? '',
        ...(shareId === null ? {} : { shareId }),
      }),
    ),
  };
}

function podToWire(pod: Pod): WirePod {
  return {
    name: pod.name ?? '',
    namespace: pod.namespace ?? '',
    containers: pod.containers.map((container) => ({
      name: container.name ?? '',
      devices: container.devices.flatMap(entriesOf),
      cpuIds: container.cpuIds,
      memory: container.memory.map(memoryOf),
      dynamicResources: container.claims.map(claimOf),
    })),
    cpuIds: pod.cpuIds,
    memory: pod.memory.map(memoryOf),
  };
}

function getReply({ podName, podNamespace }: GetPodResourcesRequest, snapshot: Snapshot): object {
  const pod = snapshot.pods.find(({ namespace, name }) => namespace === podNamespace && name === podName);
  if (!pod) throw new GrpcError('UNKNOWN', `pod ${podName} in namespace ${podNamespace} not found`);
  return { podResources: podToWire(pod) };
}

/** Answers as a kubelet in the snapshot's state would, including its errors. */
export function answersOf(snapshot: Snapshot): Answers {
  const listReply = (api: Api): object => ({ podResources: asSeenBy(api, snapshot).pods.map(podToWire) });
  return (path: string, request: object): object => {
    if (path.startsWith('/v1alpha1.')) return listReply('v1alpha1');
    if (!snapshot.apis.includes('v1')) throw new GrpcError('UNIMPLEMENTED', 'unknown service v1.PodResourcesLister');
    if (path.endsWith('/List')) return listReply('v1');
    if (path.endsWith('/Get')) return getReply(request, snapshot);
    if (!snapshot.allocatable) throw new GrpcError('UNKNOWN', 'PodResources API GetAllocatableResources disabled');
    const { devices, cpuIds, memory } = snapshot.allocatable;
    return { devices: devices.flatMap(entriesOf), cpuIds, memory: memory.map(memoryOf) } satisfies WireAllocatable;
  };
}

export function serveKubelet(socket: string, answers: Answers): Promise<StandIn> {
  const descriptorSet = Buffer.concat(descriptors.map((file) => delimitedField(1, Buffer.from(file, 'base64'))));
  const definitions = loadFileDescriptorSetFromBuffer(descriptorSet, { defaults: true });
  const services = ['v1', 'v1alpha1'].map((api) => definitions[`${api}.PodResourcesLister`] as ServiceDefinition);
  return serve(socket, services.flatMap(Object.values), answers);
}

const POD_LABEL = 'io.kubernetes.pod.';

export interface ServedContainer extends Omit<RuntimeContainer, 'given' | 'pid' | 'createdAt'> {
  /** The document of a verbose status. */
  info: object;
}

function nanoseconds(time: string | null): string {
  return time === null ? '0' : `${Date.parse(time)}000000`;
}

function statusReply(container: ServedContainer, verbose: boolean | undefined): object {
  const status = {
    state: RUNTIME_STATES.indexOf(container.state),
    startedAt: nanoseconds(container.startedAt),
    finishedAt: nanoseconds(container.finishedAt),
    exitCode: container.exitCode,
    resources: { linux: { cpusetCpus: container.cpuset } },
  };
  return { status, info: verbose ? [{ key: 'info', value: JSON.stringify(container.info) }] : [] };
}

/** Each pod has one sandbox, whose ID is the pod's UID. */
export function runtimeAnswers(all: ServedContainer[]): Answers {
  const items = groupsOf(all, ({ uid }) => uid).map((group) => {
    const [{ namespace, pod, uid, startedAt }] = group;
    const isReady = group.some(({ state }) => state !== 'exited');
    const metadata = { namespace, name: pod, uid };
    return { id: uid, metadata, state: isReady ? 0 : 1, createdAt: nanoseconds(startedAt) };
  });
  const containers = all.map(({ id, namespace, pod, uid, name, attempt, state, startedAt }) => ({
    id,
    podSandboxId: uid,
    metadata: { name, attempt },
    state: RUNTIME_STATES.indexOf(state),
    createdAt: nanoseconds(startedAt),
    labels: Object.entries({ namespace, name: pod, uid }).map(([key, value]) => ({ key: POD_LABEL + key, value })),
  }));
  return (path: string, { containerId, verbose }: ContainerStatusRequest): object => {
    if (path.endsWith('/ListPodSandbox')) return { items };
    if (path.endsWith('/ListContainers')) return { containers };
    const container = all.find(({ id }) => id === containerId);
    if (!container) throw new GrpcError('NOT_FOUND', `container "${containerId}": not found`);
    return statusReply(container, verbose);
  };
}

export function runtimeMethods(): MethodDefinition<object, object>[] {
  const service = fromJSON(schema as object, { longs: Number, defaults: true })['runtime.v1.RuntimeService'];
  return CRI_VERSIONS.flatMap((version) =>
    Object.entries(service as ServiceDefinition).map(([name, method]) => ({ ...method, path: pathOf(version, name) })),
  );
}

export function serveRuntime(socket: string, answers: Answers): Promise<StandIn> {
  return serve(socket, runtimeMethods(), answers);
}

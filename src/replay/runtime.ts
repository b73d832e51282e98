// The stand-in container runtime: the reading calls of the CRI on a real socket.
import type { MethodDefinition, ServiceDefinition } from '@grpc/grpc-js';
import { fromJSON } from '@grpc/proto-loader';
import { CRI_VERSIONS, pathOf } from '../formats/wire/cri.ts';
import schema from '../formats/wire/generated/cri.json';
import type { ContainerStatusRequest } from '../formats/wire/generated/runtime/v1/ContainerStatusRequest.ts';
import { groupsOf } from '../model/collections.ts';
import { RUNTIME_STATES, type RuntimeContainer } from '../model/schema/runtime.ts';
import { type Answers, GrpcError } from './answers.ts';
import { type StandIn, serve } from './server.ts';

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
    return {
      id: uid,
      metadata: { namespace, name: pod, uid },
      state: isReady ? 0 : 1,
      createdAt: nanoseconds(startedAt),
    };
  });
  const containers = all.map(({ id, namespace, pod, uid, name, attempt, state, startedAt }) => ({
    id,
    podSandboxId: uid,
    metadata: { name, attempt },
    state: RUNTIME_STATES.indexOf(state),
    createdAt: nanoseconds(startedAt),
    labels: Object.entries({ namespace, name: pod, uid }).map(([key, value]) => ({
      key: `io.kubernetes.pod.${key}`,
      value,
    })),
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

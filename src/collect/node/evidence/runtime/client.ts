// A read-only CRI client. The runtime's own error text is left out of errors, because it could quote a secret.

import { type ServiceError, status } from '@grpc/grpc-js';
import {
  type CriVersion,
  decodeReply,
  encodeStatusRequest,
  type ListedContainer,
  pathOf,
  type Replies,
  type Sandbox,
  type Status,
} from '../../../../formats/wire/cri.ts';
import { formatDuration } from '../../../../model/quantity.ts';
import { Trouble } from '../../../../model/trouble.ts';
import { callerAt, NO_FIELDS } from '../../connection.ts';
import type { Host } from '../../host.ts';

export const NAME_THE_RUNTIME = "Name the socket of the kubelet's runtime with --runtime-endpoint.";

export interface Cri {
  /** To be called first: it finds the version that the runtime speaks. */
  sandboxes(): Promise<Sandbox[]>;
  containers(): Promise<ListedContainer[]>;
  /** Null for a container that has been removed since it was listed. */
  status(containerId: string, verbose: boolean): Promise<Status | null>;
  close(): void;
}

type CallError = Pick<ServiceError, 'code' | 'details'>;

function troubleOf({ code, details }: CallError, socket: string, timeoutMs: number): Trouble {
  if (code === status.DEADLINE_EXCEEDED)
    return new Trouble(
      `${socket} did not finish answering in ${formatDuration(timeoutMs)}`,
      'Allow more time with --timeout.',
    );
  if (/connect (EACCES|EPERM)/.test(details) || code === status.PERMISSION_DENIED)
    return new Trouble(`permission denied on ${socket}`, 'Only root may ask the container runtime: use sudo.');
  if (/connect E\w+/.test(details)) return new Trouble(`nothing listens on ${socket}`, NAME_THE_RUNTIME);
  if (code === status.UNIMPLEMENTED) return new Trouble(`${socket} does not serve the CRI`, NAME_THE_RUNTIME);
  return new Trouble(`${socket} failed a call (${status[code]})`, 'Its log may say why.');
}

/** One timeout covers all the calls. */
export function dialRuntime(socket: string, { timeoutMs, signal, clock }: Host): Cri {
  const caller = callerAt(socket, 'the container runtime', signal);
  const deadline = clock.monotonic() + timeoutMs;
  let version: CriVersion = 'v1';

  /** Null where the runtime answers with `tolerated`. */
  async function call<Method extends keyof Replies>(
    method: Method,
    request: Buffer,
    tolerated?: status,
  ): Promise<Replies[Method] | null> {
    const result = await caller.call(pathOf(version, method), request, deadline - clock.monotonic());
    if (!Buffer.isBuffer(result)) {
      if (result.code === tolerated) return null;
      throw troubleOf(result, socket, timeoutMs);
    }
    try {
      return decodeReply(method, result);
    } catch {
      throw troubleOf({ code: status.INTERNAL, details: '' }, socket, timeoutMs);
    }
  }

  return {
    async sandboxes(): Promise<Sandbox[]> {
      const reply = await call('ListPodSandbox', NO_FIELDS, status.UNIMPLEMENTED);
      if (reply) return reply.items;
      version = 'v1alpha2';
      return (await call('ListPodSandbox', NO_FIELDS))?.items ?? [];
    },
    containers: async () => (await call('ListContainers', NO_FIELDS))?.containers ?? [],
    status: (containerId: string, verbose: boolean) =>
      call('ContainerStatus', encodeStatusRequest(containerId, verbose), status.NOT_FOUND),
    close: caller.close,
  };
}

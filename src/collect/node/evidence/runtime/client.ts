// The three reading calls of the CRI. No text of the runtime's goes into an error: it could quote a secret.

import { type ClientUnaryCall, type ServiceError, status } from '@grpc/grpc-js';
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
import { checkSocketPathLength } from '../../../../model/limits.ts';
import { formatDuration } from '../../../../model/quantity.ts';
import { Interrupted, Trouble } from '../../../../model/trouble.ts';
import { asIs, connectTo, NO_FIELDS } from '../../connection.ts';
import type { Host } from '../../host.ts';

export interface Cri {
  /** To be called first: it finds the version that the runtime speaks. */
  sandboxes(): Promise<Sandbox[]>;
  containers(): Promise<ListedContainer[]>;
  /** Null for a container that has been removed since it was listed. */
  status(containerId: string, verbose: boolean): Promise<Status | null>;
  close(): void;
}

function troubleOf({ code, details }: ServiceError, socket: string): Trouble {
  if (/connect (EACCES|EPERM)/.test(details) || code === status.PERMISSION_DENIED) {
    return new Trouble(`permission denied on ${socket}`, 'Only root may ask the container runtime: use sudo.');
  }
  if (/connect E\w+/.test(details)) {
    return new Trouble(`nothing listens on ${socket}`, 'Name its socket with --runtime-endpoint.');
  }
  if (code === status.UNIMPLEMENTED) {
    return new Trouble(
      `${socket} does not serve the CRI`,
      "Name the socket of the kubelet's runtime with --runtime-endpoint.",
    );
  }
  return new Trouble(`${socket} failed a call (${status[code]})`, 'Its log may say why.');
}

/** All the calls together have `timeoutMs`. */
export function dialRuntime(socket: string, { timeoutMs, signal }: Host): Cri {
  checkSocketPathLength(socket);
  const { client, release } = connectTo(socket);
  let hasFailed = false;
  let version: CriVersion = 'v1';
  let ending: Trouble | null = null;
  const open = new Set<ClientUnaryCall>();

  // Closing the client would leave its calls waiting.
  function end(reason: Trouble): void {
    ending ??= reason;
    for (const pending of open) pending.cancel();
  }
  const interrupt = (): void => end(new Interrupted('stopped before the container runtime answered'));
  // A gRPC deadline is a time of day, and so steps with the clock.
  const timer = setTimeout(() => {
    const message = `${socket} did not finish answering in ${formatDuration(timeoutMs)}`;
    end(new Trouble(message, 'Allow more time with --timeout.'));
  }, timeoutMs);
  if (signal?.aborted) interrupt();
  signal?.addEventListener('abort', interrupt);

  /** Null where the runtime answers with `tolerated`. */
  function call<Method extends keyof Replies>(
    method: Method,
    request: Buffer,
    tolerated?: status,
  ): Promise<Replies[Method] | null> {
    const decode = (bytes: Buffer): Replies[Method] => decodeReply(method, bytes);
    return new Promise((done, fail) => {
      if (ending) return fail(ending);
      const pending = client.makeUnaryRequest(pathOf(version, method), asIs, decode, request, (error, reply) => {
        open.delete(pending);
        if (!error || error.code === tolerated) return done(reply ?? null);
        hasFailed = true;
        fail(ending ?? troubleOf(error, socket));
      });
      open.add(pending);
    });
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
    close(): void {
      clearTimeout(timer);
      signal?.removeEventListener('abort', interrupt);
      const isSpent = hasFailed || open.size > 0;
      interrupt();
      release(isSpent);
    },
  };
}

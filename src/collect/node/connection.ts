// gRPC calls over Unix sockets. Connecting costs more than a call, so a working connection is reused.
import { statSync } from 'node:fs';
import { Client, connectivityState, credentials, type ServiceError, status } from '@grpc/grpc-js';
import { checkSocketPathLength, MAX_BYTES } from '../../model/limits.ts';
import { Interrupted } from '../../model/trouble.ts';
import { orElse } from '../../store/files.ts';

const OPTIONS = {
  'grpc.max_receive_message_length': MAX_BYTES,
  'grpc-node.flow_control_window': 16 * 1024 * 1024,
  'grpc-node.max_session_memory': 1024,
  // A shared pool would hand this client the reconnect back-off of an earlier one.
  'grpc.use_local_subchannel_pool': 1,
  'grpc.enable_channelz': 0,
  'grpc.enable_retries': 0,
};

/** Kept low, because the runtime also has to serve the kubelet. */
export const CALLS_AT_ONCE = 32;

export const NO_FIELDS = Buffer.alloc(0);

/** In place of grpc-js's serialiser, for a message that podres encodes or decodes itself. */
export function asIs(bytes: Buffer): Buffer {
  return bytes;
}

export interface Connection {
  client: Client;
  /** Keeps the connection for reuse, unless a call on it has failed. */
  release(hasFailed: boolean): void;
}

/** By socket. An idle connection does not keep the process alive. */
const idle = new Map<string, { client: Client; stamp: string | null }>();

/** Changes when the socket is recreated, so that a connection to a replaced program is never reused. */
function stampOf(socket: string): string | null {
  const stats = orElse(null, () => statSync(socket));
  return stats && `${stats.ino} ${stats.ctimeMs}`;
}

export function connectTo(socket: string): Connection {
  const stamp = stampOf(socket);
  const kept = idle.get(socket);
  idle.delete(socket);
  const isReusable =
    kept?.stamp === stamp && kept.client.getChannel().getConnectivityState(false) === connectivityState.READY;
  if (!isReusable) kept?.client.close();
  const client = isReusable ? kept.client : new Client(`unix:${socket}`, credentials.createInsecure(), OPTIONS);
  return {
    client,
    release(hasFailed: boolean): void {
      if (hasFailed || idle.has(socket)) client.close();
      else idle.set(socket, { client, stamp });
    },
  };
}

interface Caller {
  /** Returns the reply or the error, which is DEADLINE_EXCEEDED after `limitMs`. Throws `Interrupted` on a signal. */
  call(path: string, request: Buffer, limitMs: number): Promise<Buffer | ServiceError>;
  /** Also ends the calls that are still open. */
  close(): void;
}

const TIMED_OUT = { code: status.DEADLINE_EXCEEDED, details: '' } as ServiceError;

/** The errors that a working server returns. They do not spoil the connection. */
const ORDINARY_ERRORS = [status.UNIMPLEMENTED, status.NOT_FOUND, status.UNKNOWN];

/** `peer` names the server in messages. */
export function callerAt(socket: string, peer: string, signal: AbortSignal | undefined): Caller {
  checkSocketPathLength(socket);
  const { client, release } = connectTo(socket);
  const open = new Set<() => void>();
  let hasFailed = false;
  let isClosed = false;
  // Closing the client would leave its calls waiting.
  const giveUpAll = (): void => {
    for (const giveUp of open) giveUp();
  };
  signal?.addEventListener('abort', giveUpAll);

  function send(path: string, request: Buffer, limitMs: number): Promise<Buffer | ServiceError> {
    return new Promise((done) => {
      const end = (result: Buffer | ServiceError): void => {
        clearTimeout(timer);
        open.delete(giveUp);
        hasFailed ||= !Buffer.isBuffer(result) && !ORDINARY_ERRORS.includes(result.code);
        done(result);
      };
      const giveUp = (): void => {
        end(TIMED_OUT);
        pending.cancel();
      };
      const pending = client.makeUnaryRequest(path, asIs, asIs, request, (error, reply) =>
        end(error ?? (reply as Buffer)),
      );
      // A gRPC deadline is a time of day, so it would move when the clock is set.
      const timer = setTimeout(giveUp, limitMs);
      open.add(giveUp);
    });
  }

  return {
    async call(path: string, request: Buffer, limitMs: number): Promise<Buffer | ServiceError> {
      const result = isClosed || signal?.aborted || limitMs <= 0 ? TIMED_OUT : await send(path, request, limitMs);
      if (signal?.aborted) throw new Interrupted(`stopped before ${peer} answered`);
      return result;
    },
    close(): void {
      isClosed = true;
      signal?.removeEventListener('abort', giveUpAll);
      giveUpAll();
      release(hasFailed);
    },
  };
}

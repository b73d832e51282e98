// Connections to the gRPC sockets of a node. Making one costs more than a call, so a sound one serves the next look too.
import { statSync } from 'node:fs';
import { Client, connectivityState, credentials } from '@grpc/grpc-js';
import { MAX_BYTES } from '../../model/limits.ts';

const OPTIONS = {
  'grpc.max_receive_message_length': MAX_BYTES,
  'grpc-node.flow_control_window': 16 * 1024 * 1024,
  'grpc-node.max_session_memory': 1024,
  // A shared pool would hand this client the reconnect back-off of an earlier one.
  'grpc.use_local_subchannel_pool': 1,
  'grpc.enable_channelz': 0,
  'grpc.enable_retries': 0,
};

export const NO_FIELDS = Buffer.alloc(0);

/** In place of grpc-js's serialiser, for a message that podres encodes or decodes itself. */
export function asIs(bytes: Buffer): Buffer {
  return bytes;
}

export interface Connection {
  client: Client;
  /** One on which a call has failed is closed. */
  release(hasFailed: boolean): void;
}

/** By socket. An idle connection does not keep the process alive. */
const idle = new Map<string, { client: Client; stamp: string | null }>();

/** Changes when the socket is made anew, so that a connection never leads to a program that has been replaced. */
function stampOf(socket: string): string | null {
  try {
    const { ino, ctimeMs } = statSync(socket);
    return `${ino} ${ctimeMs}`;
  } catch {
    return null;
  }
}

export function connectTo(socket: string): Connection {
  const stamp = stampOf(socket);
  const kept = idle.get(socket);
  idle.delete(socket);
  const isSound =
    kept?.stamp === stamp && kept.client.getChannel().getConnectivityState(false) === connectivityState.READY;
  if (!isSound) kept?.client.close();
  const client = isSound ? kept.client : new Client(`unix:${socket}`, credentials.createInsecure(), OPTIONS);
  return {
    client,
    release(hasFailed: boolean): void {
      if (hasFailed || idle.has(socket)) client.close();
      else idle.set(socket, { client, stamp });
    },
  };
}

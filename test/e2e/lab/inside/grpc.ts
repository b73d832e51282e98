// gRPC over Unix sockets, for the stand-ins.
import { randomUUID } from 'node:crypto';
import { promisify } from 'node:util';
import * as grpc from '@grpc/grpc-js';
import { loadSync, type ServiceDefinition } from '@grpc/proto-loader';
import { startRelay } from './authority-relay.ts';

/** A unary handler maps the request to its reply. A streaming handler gets the call. */
type Handler = (input: never) => unknown;

export interface Listener {
  close(): void;
}

export function loadService(file: string, name: string): ServiceDefinition {
  return loadSync(`/lab/src/proto/${file}.proto`, { longs: Number, defaults: true })[name] as ServiceDefinition;
}

/** The same v1 service under another API version. */
export function underVersion(service: ServiceDefinition, version: string): ServiceDefinition {
  return Object.fromEntries(
    Object.entries(service).map(([name, method]) => [
      name,
      { ...method, path: method.path.replace('.v1.', `.${version}.`) },
    ]),
  );
}

/** A method without a handler answers with an empty message. */
export async function serve(
  socket: string,
  services: ServiceDefinition[],
  handlers: Record<string, Handler>,
): Promise<Listener> {
  const server = new grpc.Server();
  for (const service of services) {
    const implementation: grpc.UntypedServiceImplementation = {};
    for (const [name, method] of Object.entries(service)) {
      const handler = handlers[name] ?? (() => ({}));
      implementation[name] = method.responseStream ? (handler as grpc.UntypedHandleCall) : unary(handler);
    }
    server.addService(service, implementation);
  }

  const innerSocket = `/run/${randomUUID()}.sock`;
  await promisify(server.bindAsync.bind(server))(`unix:${innerSocket}`, grpc.ServerCredentials.createInsecure());
  const relay = await startRelay(socket, innerSocket);
  return {
    close() {
      relay.close();
      server.forceShutdown();
    },
  };
}

function unary(handler: Handler): grpc.handleUnaryCall<unknown, unknown> {
  return async (call, reply) => {
    try {
      reply(null, (await handler(call.request as never)) ?? {});
    } catch (error) {
      reply(error as Error);
    }
  };
}

export function dial(socket: string, service: ServiceDefinition) {
  // A local subchannel pool keeps this client from inheriting an earlier one's reconnect back-off.
  const client = new grpc.Client(`unix:${socket}`, grpc.credentials.createInsecure(), {
    'grpc.use_local_subchannel_pool': 1,
  });
  return {
    close: () => client.close(),
    call<Reply>(name: string, request: object = {}): Promise<Reply> {
      const method = service[name];
      if (!method) throw new Error(`no method ${name}`);
      const { path, requestSerialize, responseDeserialize } = method;
      const options = { deadline: Date.now() + 30_000 };
      return new Promise((resolve, reject) => {
        client.makeUnaryRequest(path, requestSerialize, responseDeserialize, request, options, (error, reply) =>
          error ? reject(error) : resolve(reply as Reply),
        );
      });
    },
  };
}

export function callOnce<Reply>(
  socket: string,
  service: ServiceDefinition,
  name: string,
  request?: object,
): Promise<Reply> {
  const { call, close } = dial(socket, service);
  return call<Reply>(name, request).finally(close);
}

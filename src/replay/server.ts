// The stand-in kubelet: the pod-resources API on a real socket. `demo`, `replay` and the tests all use it.
import {
  type MethodDefinition,
  Server,
  ServerCredentials,
  type ServiceDefinition,
  status,
  type UntypedHandleCall,
} from '@grpc/grpc-js';
import { loadFileDescriptorSetFromBuffer } from '@grpc/proto-loader';
import { delimitedField } from '../formats/wire/binary.ts';
import descriptors from '../formats/wire/generated/descriptors.json';
import { checkSocketPathLength } from '../model/limits.ts';
import { causeOf, Trouble } from '../model/trouble.ts';
import { type Answers, GrpcError } from './answers.ts';

export interface StandIn {
  /** Also removes the socket. */
  stop(): void;
}

function loadServices(): ServiceDefinition[] {
  const descriptorSet = Buffer.concat(descriptors.map((file) => delimitedField(1, Buffer.from(file, 'base64'))));
  const definitions = loadFileDescriptorSetFromBuffer(descriptorSet, { defaults: true });
  return [definitions['v1.PodResourcesLister'], definitions['v1alpha1.PodResourcesLister']] as ServiceDefinition[];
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

export function serveKubelet(socket: string, answers: Answers): Promise<StandIn> {
  return serve(socket, loadServices().flatMap(Object.values), answers);
}

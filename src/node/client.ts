// The only file that dials. It is imported on demand, because grpc-js is most of the start-up time.
import { Client, credentials, type ServiceError, status } from '@grpc/grpc-js';
import { decodeMessage, encodeGetRequest } from '../formats/wire/binary.ts';
import type { Messages, WireAllocatable, WirePod } from '../formats/wire/schema.ts';
import type { Clock } from '../model/clock.ts';
import { MAX_BYTES } from '../model/limits.ts';
import type { Api } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import { isRateLimit, troubleFromCall } from './call-errors.ts';

const FIRST_BACKOFF_MS = 25;
const LONGEST_BACKOFF_MS = 800;
const NO_FIELDS = Buffer.alloc(0);

/** Each call gives null where this kubelet does not serve it. */
export interface Kubelet {
  list(api: Api): Promise<WirePod[] | null>;
  allocatable(): Promise<WireAllocatable | null>;
  /** Also null for a pod that the kubelet does not know. */
  get(namespace: string, name: string): Promise<WirePod | null>;
  unknownFields: Set<string>;
  close(): void;
}

/** The kubelet reports a closed feature gate and a missing pod as UNKNOWN, so only the text tells them apart. */
function isNotServed({ code, details }: ServiceError): boolean {
  if (code === status.UNIMPLEMENTED) return !details.includes('HTTP status code');
  return code === status.UNKNOWN && /API \w+( method)? disabled$|^pod .* not found$/.test(details);
}

export function dial(socket: string, timeoutMs: number, clock: Clock): Kubelet {
  const unknownFields = new Set<string>();
  const client = new Client(`unix:${socket}`, credentials.createInsecure(), {
    'grpc.max_receive_message_length': MAX_BYTES,
    'grpc-node.flow_control_window': 16 * 1024 * 1024,
    'grpc-node.max_session_memory': 1024,
    // A shared pool would hand this client the reconnect back-off of an earlier one.
    'grpc.use_local_subchannel_pool': 1,
    'grpc.enable_channelz': 0,
    'grpc.enable_retries': 0,
  });

  const asIs = (bytes: Buffer): Buffer => bytes;
  const attempt = (path: string, request: Buffer): Promise<Buffer | ServiceError> =>
    new Promise((done) => {
      const options = { deadline: clock.now() + timeoutMs };
      client.makeUnaryRequest(path, asIs, asIs, request, options, (error, reply) => done(error ?? (reply as Buffer)));
    });

  async function withBackoff(path: string, request: Buffer): Promise<Buffer | ServiceError> {
    const deadline = clock.now() + timeoutMs;
    for (let pause = FIRST_BACKOFF_MS; ; pause = Math.min(pause * 2, LONGEST_BACKOFF_MS)) {
      const result = await attempt(path, request);
      if (Buffer.isBuffer(result) || !isRateLimit(result) || clock.now() + pause > deadline) return result;
      await clock.sleep(pause * (1 + Math.random() / 2));
    }
  }

  async function call<Name extends keyof Messages>(
    path: string,
    request: Buffer,
    replyType: Name,
  ): Promise<Messages[Name] | null> {
    const result = await withBackoff(path, request);
    if (!Buffer.isBuffer(result)) {
      if (isNotServed(result)) return null;
      throw troubleFromCall(result, { socket, path, timeoutMs });
    }
    try {
      return decodeMessage(replyType, result, unknownFields);
    } catch (error) {
      if (!(error instanceof Trouble)) throw error;
      const advice = "Check that this socket is the kubelet's.";
      throw new Trouble(`the reply to ${path} from ${socket} cannot be read: ${error.message}`, advice);
    }
  }

  return {
    list: async (api: Api) =>
      (await call(`/${api}.PodResourcesLister/List`, NO_FIELDS, 'ListPodResourcesResponse'))?.podResources ?? null,
    allocatable: () =>
      call('/v1.PodResourcesLister/GetAllocatableResources', NO_FIELDS, 'AllocatableResourcesResponse'),
    get: async (namespace: string, name: string) =>
      (await call('/v1.PodResourcesLister/Get', encodeGetRequest(namespace, name), 'GetPodResourcesResponse'))
        ?.podResources ?? null,
    unknownFields,
    close: () => client.close(),
  };
}

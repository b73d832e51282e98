// The client of the kubelet's pod-resources API.
import { type ServiceError, status } from '@grpc/grpc-js';
import { decodeMessage, encodeGetRequest } from '../../formats/wire/binary.ts';
import type { Messages, WireAllocatable, WirePod } from '../../formats/wire/messages.ts';
import type { Api } from '../../model/enums.ts';
import { Trouble } from '../../model/trouble.ts';
import { isMalformed, isRateLimit, troubleFromCall } from './call-errors.ts';
import { callerAt, NO_FIELDS } from './connection.ts';
import type { CallOptions } from './host.ts';

const FIRST_BACKOFF_MS = 25;
const LONGEST_BACKOFF_MS = 800;

/** Each call gives null where this kubelet does not serve it. */
export interface KubeletClient {
  list(api: Api): Promise<WirePod[] | null>;
  allocatable(): Promise<WireAllocatable | null>;
  /** Also null for a pod that the kubelet does not know. */
  get(namespace: string, name: string): Promise<WirePod | null>;
  unknownFields: Set<string>;
  close(): void;
}

/** The kubelet reports a closed feature gate and a missing pod as UNKNOWN, so only the text tells them apart. */
function isNotServed(error: ServiceError): boolean {
  const { code, details } = error;
  if (code === status.UNIMPLEMENTED) return !details.includes('HTTP status code') && !isMalformed(error);
  return code === status.UNKNOWN && /API \w+( method)? disabled$|^pod .* not found$/.test(details);
}

export function dial(socket: string, { timeoutMs, clock, signal }: CallOptions): KubeletClient {
  const unknownFields = new Set<string>();
  const caller = callerAt(socket, 'the kubelet', signal);

  /** Retries while the kubelet's rate limit rejects the call. One timeout covers all the tries. */
  async function withBackoff(path: string, request: Buffer): Promise<Buffer | ServiceError> {
    const deadline = clock.monotonic() + timeoutMs;
    let rateLimited: ServiceError | undefined;
    for (let pause = FIRST_BACKOFF_MS; ; pause = Math.min(pause * 2, LONGEST_BACKOFF_MS)) {
      const result = await caller.call(path, request, deadline - clock.monotonic());
      if (Buffer.isBuffer(result)) return result;
      if (!isRateLimit(result)) return result.code === status.DEADLINE_EXCEEDED ? (rateLimited ?? result) : result;
      const jittered = pause * (1 + Math.random() / 2);
      if (clock.monotonic() + jittered > deadline) return result;
      rateLimited = result;
      await clock.sleep(jittered, signal);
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
    close: caller.close,
  };
}

// The client of the kubelet's pod-resources API, and the cause and advice for each way in which a call can fail.
import { type ServiceError, status } from '@grpc/grpc-js';
import { decodeMessage, encodeGetRequest } from '../../formats/wire/binary.ts';
import type { Messages, WireAllocatable, WirePod } from '../../formats/wire/messages.ts';
import type { Api } from '../../model/enums.ts';
import { MAX_BYTES_TEXT } from '../../model/limits.ts';
import { formatDuration } from '../../model/quantity.ts';
import { KubeletUnavailable } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { callerAt, NO_FIELDS } from './connection.ts';
import type { CallOptions } from './host.ts';
import { kubeletDown, permissionDenied, RIGHT_SOCKET } from './socket-errors.ts';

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

function isTooLarge({ code, details }: ServiceError): boolean {
  return code === status.RESOURCE_EXHAUSTED && /larger than/.test(details);
}

function isRateLimit(error: ServiceError): boolean {
  return error.code === status.RESOURCE_EXHAUSTED && !isTooLarge(error);
}

/** grpc-js reports a truncated or doubled reply as UNIMPLEMENTED, like a call that the server does not have. */
function isMalformed({ code, details }: ServiceError): boolean {
  return code === status.UNIMPLEMENTED && /^(No message|Too many responses) received/.test(details);
}

/** grpc-js has no errno, so the cause is read from its text. */
function troubleFromCall(error: ServiceError, socket: string, path: string, timeoutMs: number): Trouble {
  const { code, details } = error;
  if (/connect (EACCES|EPERM)/.test(details)) return permissionDenied(socket);
  if (/connect (ECONNREFUSED|ENOENT)/.test(details)) return kubeletDown(socket);
  if (/Protocol error|HTTP status code/.test(details)) {
    return new Trouble(`the program at ${socket} does not speak gRPC`, RIGHT_SOCKET);
  }
  if (code === status.DEADLINE_EXCEEDED) {
    return new Trouble(
      `${socket} accepted the connection but gave no answer in ${formatDuration(timeoutMs)}`,
      'The kubelet may be stuck or short of CPU. See `journalctl -u kubelet`, or allow more time with --timeout.',
    );
  }
  if (isMalformed(error)) {
    return new KubeletUnavailable(
      `the reply to ${path} from ${socket} is cut short or damaged`,
      'Try again. If it happens again, check any proxy between podres and the kubelet.',
    );
  }
  if (isTooLarge(error)) {
    return new Trouble(
      `the kubelet's reply is larger than the limit of ${MAX_BYTES_TEXT}`,
      'A DRA claim that repeats its devices can cause this. --api v1alpha1 leaves claims out, and\n' +
        '`podres check ROOT_DIR/dra_manager_state` names the claim.',
    );
  }
  if (isRateLimit(error)) {
    return new Trouble(
      `the kubelet's rate limit rejected every try for ${formatDuration(timeoutMs)}`,
      'All clients on the node share 100 calls a second. Find the client that polls too fast, or raise --timeout.',
    );
  }
  if (code === status.UNAVAILABLE || code === status.CANCELLED || /RST_STREAM|ECONNRESET|EPIPE/.test(details)) {
    return new KubeletUnavailable(
      `${socket} closed the connection without an answer`,
      'Either the kubelet is restarting (try again), or this is not its gRPC socket.',
    );
  }
  return new Trouble(
    `the kubelet failed the call ${path}: ${details} (${status[code]})`,
    'Its log may say why: `journalctl -u kubelet`.',
  );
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
      throw troubleFromCall(result, socket, path, timeoutMs);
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

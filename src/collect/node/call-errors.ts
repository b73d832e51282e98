// Turns a failed gRPC call into a cause and advice. grpc-js has no errno, so the cause is read from its text.
import { type ServiceError, status } from '@grpc/grpc-js';
import { MAX_BYTES_TEXT } from '../../model/limits.ts';
import { formatDuration } from '../../model/quantity.ts';
import { KubeletUnavailable } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { kubeletDown, permissionDenied, RIGHT_SOCKET } from './socket-errors.ts';

interface Call {
  socket: string;
  path: string;
  timeoutMs: number;
}

function isTooLarge({ code, details }: ServiceError): boolean {
  return code === status.RESOURCE_EXHAUSTED && /larger than/.test(details);
}

export function isRateLimit(error: ServiceError): boolean {
  return error.code === status.RESOURCE_EXHAUSTED && !isTooLarge(error);
}

/** grpc-js reports a truncated or doubled reply as UNIMPLEMENTED, like a call that the server does not have. */
export function isMalformed({ code, details }: ServiceError): boolean {
  return code === status.UNIMPLEMENTED && /^(No message|Too many responses) received/.test(details);
}

export function troubleFromCall(error: ServiceError, { socket, path, timeoutMs }: Call): Trouble {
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

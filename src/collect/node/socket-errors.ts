// The errors for a socket that is missing, stale or not the kubelet's.

import { shellWord } from '../../model/phrases.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { KubeletUnavailable } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';
import { checkpointPaths } from './evidence/checkpoints.ts';
import type { Host } from './host.ts';
import type { Location } from './locate.ts';

export const RIGHT_SOCKET = "The right socket is pod-resources/kubelet.sock in the kubelet's root directory.";

export function permissionDenied(socket: string): Trouble {
  return new Trouble(
    `permission denied on ${socket}`,
    'Only root may use this socket: run podres with sudo. In a pod, run as user 0; under SELinux, as type spc_t.',
  );
}

export function kubeletDown(socket: string): KubeletUnavailable {
  return new KubeletUnavailable(
    `the kubelet is down, or the socket file is stale: nothing listens on ${socket}`,
    'See `systemctl status kubelet` and `journalctl -u kubelet`.\n' +
      'In a pod, mount the pod-resources directory: a mounted socket file goes stale when the kubelet restarts.',
  );
}

/** Advice on reading the checkpoints while the kubelet is down. */
export function checkpointAdvice(partialSnapshot: Snapshot, host: Host, { hostRoot }: Location): string[] {
  const kinds = partialSnapshot.checkpoints.map(({ kind }) => kind);
  const unread = partialSnapshot.gaps.flatMap(({ evidence, message }) => (evidence === 'checkpoints' ? message : []));
  const [source, ...others] = checkpointPaths(host).flatMap(({ kind, path }) =>
    kinds.includes(kind) ? shellWord(path) : [],
  );
  if (!source) return unread;
  const names = hostRoot === null ? [] : [`--host-root ${shellWord(hostRoot)}`];
  const command = ['podres list', source, ...others.map((path) => `--with ${path}`), ...names].join(' ');
  return ['You can still read its checkpoints:', `  ${command}`, ...unread];
}

export function notASocket(path: string, isDirectory: boolean): Trouble {
  return new Trouble(
    `${path} is not a socket but ${isDirectory ? 'a directory' : 'a file'}`,
    isDirectory ? RIGHT_SOCKET : `${RIGHT_SOCKET} To read a saved file, name it without --socket.`,
  );
}

export function wrongService(socket: string): Trouble {
  return new Trouble(
    `${socket} speaks gRPC but does not serve the pod-resources API`,
    `device-plugins/kubelet.sock has the same file name, but is where device plugins register.\n${RIGHT_SOCKET}`,
  );
}

export function apiNotServed(wanted: string, served: string): Trouble {
  const reason = wanted === 'v1' ? ', which came with Kubernetes 1.20' : '';
  return new Trouble(`this kubelet does not serve ${wanted}${reason}`, `It serves ${served}: use --api auto.`);
}

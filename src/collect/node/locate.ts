// Finds the kubelet's pod-resources socket.

import { existsSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { basename, dirname, join, resolve } from 'node:path';
import { indexBy } from '../../model/collections.ts';
import { checkSocketPathLength } from '../../model/limits.ts';
import { KubeletUnavailable } from '../../model/snapshot.ts';
import { errorCode, Trouble } from '../../model/trouble.ts';
import { asNodePath, insideHost } from './host-path.ts';

export const DEFAULT_ROOT_DIR = '/var/lib/kubelet';
const SOCKET_DIRECTORY = 'pod-resources';

export const KNOWN_ROOT_DIRS = [
  DEFAULT_ROOT_DIR,
  '/var/lib/k0s/kubelet',
  '/var/snap/microk8s/common/var/lib/kubelet',
  '/var/lib/rancher/k3s/agent/kubelet', // k3s before 0.10
  '/opt/rke/var/lib/kubelet', // RKE1 on RancherOS
  '/var/vcap/data/kubelet', // TKGI
  '/var/data/kubelet', // IBM IKS
];

/** `kubectl debug node/NAME` mounts the node at /host. */
const KNOWN_HOST_ROOTS = ['/', '/host'];

/** What the user said about where the kubelet is. */
export interface Target {
  socket: string | null;
  rootDir: string | null;
  hostRoot: string | null;
  runtimeEndpoint: string | null;
}

export interface Location {
  /** The path to dial. */
  socket: string;
  /** Null when only a socket was named: this machine's other files may be another node's. */
  hostRoot: string | null;
  /** The path on the node. Null if the socket is not in a kubelet root directory. */
  rootDir: string | null;
  /** Whether the user named the host root, or the kubelet is where discovery would have found it. */
  isSurelyItsHost: boolean;
  /** Whether the default device-plugins/ is this kubelet's. In an unusual root directory it may be a second kubelet. */
  sharesPlugins: boolean;
}

/** A socket may be given as a path or as the `unix://` address that grpcurl takes. */
export function socketPath(socket: string): string {
  return socket.replace(/^unix:(\/\/)?/, '').replace(/^\/+/, '/');
}

function locationsIn(hostRoot: string | null, rootDir: string | null): Location[] {
  const all = (hostRoot === null ? KNOWN_HOST_ROOTS : [hostRoot]).flatMap((host) =>
    (rootDir === null ? KNOWN_ROOT_DIRS : [asNodePath(host, rootDir)]).map((root) => ({
      socket: insideHost(host, `${root}/${SOCKET_DIRECTORY}/kubelet.sock`),
      hostRoot: host,
      rootDir: root,
      isSurelyItsHost: hostRoot !== null || KNOWN_ROOT_DIRS.includes(root),
      sharesPlugins: true,
    })),
  );
  return [...indexBy(all, (location) => location.socket).values()];
}

function namedSocket(socket: string, hostRoot: string | null): Location {
  const path = socketPath(socket);
  const nodePath = hostRoot === null ? resolve(path) : asNodePath(hostRoot, path);
  const rootDir = basename(dirname(nodePath)) === SOCKET_DIRECTORY ? dirname(dirname(nodePath)) : null;
  if (hostRoot !== null) {
    const sharesPlugins = KNOWN_ROOT_DIRS.includes(rootDir ?? '');
    return { socket: insideHost(hostRoot, nodePath), hostRoot, rootDir, isSurelyItsHost: true, sharesPlugins };
  }
  const host = KNOWN_HOST_ROOTS.find((each) => KNOWN_ROOT_DIRS.some((root) => join(each, root) === rootDir));
  return host === undefined
    ? { socket: path, hostRoot, rootDir, isSurelyItsHost: false, sharesPlugins: false }
    : namedSocket(resolve(path), host);
}

export function candidatesOf({ socket, rootDir, hostRoot }: Target): Location[] {
  return socket === null ? locationsIn(hostRoot, rootDir) : [namedSocket(socket, hostRoot)];
}

/** A directory that may not be entered probably has the socket. Dialling it then gives the advice to use sudo. */
function mayExist(path: string): boolean {
  try {
    return Boolean(statSync(path));
  } catch (error) {
    return errorCode(error) === 'EACCES';
  }
}

function accepts(path: string): Promise<boolean> {
  return new Promise((done) => {
    checkSocketPathLength(path);
    const connection = connect({ path }, () => done(Boolean(connection.destroy())));
    connection.on('error', () => done(false));
  });
}

function noSocket(candidates: Location[]): Trouble {
  const paths = candidates.map((location) => location.socket);
  const [message, places] =
    paths.length === 1
      ? [`there is no socket at ${paths[0]}`, []]
      : ['there is no pod-resources socket in any of these places', paths.map((path) => `  ${path}`)];
  const advice = [
    ...places,
    'On a node, check that the kubelet is running, or give its location with --root-dir or --socket.',
    'In a pod, mount the pod-resources directory, or mount the node and give --host-root.',
    'Anywhere else, use --node NAME, name a saved file, or try `podres demo`.',
  ].join('\n');
  // A starting kubelet removes its socket for a moment, but never the directory.
  const mayReturn = paths.some((path) => basename(dirname(path)) === SOCKET_DIRECTORY && existsSync(dirname(path)));
  return new (mayReturn ? KubeletUnavailable : Trouble)(message, advice);
}

/** Prefers a socket that answers to one that an earlier installation left behind. */
export async function findKubelet(candidates: Location[]): Promise<Location> {
  const present = candidates.filter((location) => mayExist(location.socket));
  if (!present[0]) throw noSocket(candidates);
  if (present.length > 1) {
    for (const location of present) if (await accepts(location.socket).catch(() => false)) return location;
  }
  return present[0];
}

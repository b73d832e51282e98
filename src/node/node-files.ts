// What the node's file system tells beside the socket. Nothing under the kubelet's pods/ is opened: it holds secrets.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { parseCpuSet } from '../model/cpu-set.ts';
import type { PodIdentity } from '../model/pod.ts';
import type { NumaCpus } from '../model/snapshot.ts';
import { insideHost } from './host-path.ts';
import { DEFAULT_ROOT_DIR, type Location } from './locate.ts';

/** These facts are extras: a missing or unreadable one is simply unknown. */
function orElse<T>(fallback: T, read: () => T): T {
  try {
    return read();
  } catch {
    return fallback;
  }
}

function readLine(hostRoot: string, path: string): string | null {
  return orElse(null, () => readFileSync(insideHost(hostRoot, path), 'utf8').trim() || null);
}

function namesIn(hostRoot: string, path: string): string[] {
  return orElse([], () => readdirSync(insideHost(hostRoot, path)));
}

/** The kubelet's default for the node's name: the host name in lower case. */
export function nodeNameOf({ hostRoot }: Location): string | null {
  const name = hostRoot === null || hostRoot === '/' ? hostname() : readLine(hostRoot, '/etc/hostname');
  return name?.toLowerCase() ?? null;
}

/** A socket is always served by this kernel, so its boot ID is this machine's. */
export function bootIdOf({ hostRoot }: Location): string | null {
  return readLine(hostRoot ?? '/', '/proc/sys/kernel/random/boot_id');
}

export function numaCpusOf(hostRoot: string | null): NumaCpus[] {
  if (hostRoot === null) return [];
  const directory = '/sys/devices/system/node';
  return namesIn(hostRoot, directory)
    .filter((name) => /^node\d+$/.test(name))
    .map((name) => ({
      numaNode: Number(name.slice('node'.length)),
      cpuIds: orElse([], () => parseCpuSet(readLine(hostRoot, `${directory}/${name}/cpulist`) ?? '')),
    }))
    .sort((a, b) => a.numaNode - b.numaNode);
}

/** From the names of the log directories, `NAMESPACE_NAME_UID`. Oldest first: those of deleted pods linger. */
export function loggedPods(hostRoot: string | null): PodIdentity[] {
  if (hostRoot === null) return [];
  const directory = '/var/log/pods';
  const changedAt = (entry: string): number =>
    orElse(0, () => statSync(insideHost(hostRoot, `${directory}/${entry}`)).mtimeMs);
  return namesIn(hostRoot, directory)
    .map((entry) => ({ parts: entry.split('_'), changedAt: changedAt(entry) }))
    .sort((a, b) => a.changedAt - b.changedAt)
    .flatMap(({ parts: [namespace, name, uid, more] }) =>
      namespace && name && uid && !more ? [{ namespace, name, uid }] : [],
    );
}

const DEVICE_CHECKPOINT = 'device-plugins/kubelet_internal_checkpoint';
const MANAGER_CHECKPOINTS = ['cpu_manager_state', 'memory_manager_state', 'dra_manager_state'];

export function checkpointPaths({ hostRoot, rootDir, isNamedSocket }: Location): string[] {
  if (rootDir === null) return [];
  const existing = (paths: string[]): string[] =>
    paths.map((path) => insideHost(hostRoot ?? '/', path)).filter((path) => existsSync(path));
  // The kubelet keeps device-plugins/ in the default place whatever its --root-dir.
  const deviceRoots = isNamedSocket ? [rootDir] : [DEFAULT_ROOT_DIR, rootDir];
  return [
    ...existing(deviceRoots.map((root) => `${root}/${DEVICE_CHECKPOINT}`)).slice(0, 1),
    ...existing(MANAGER_CHECKPOINTS.map((name) => `${rootDir}/${name}`)),
  ];
}

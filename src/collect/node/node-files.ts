// What the node's file system tells of the node itself.
import { statSync } from 'node:fs';
import { hostname } from 'node:os';
import type { PodIdentity } from '../../model/identity.ts';
import { orElse } from '../../store/files.ts';
import { filesUnder } from './host.ts';

/** The kubelet's default for the node's name: the host name in lower case. */
export function nodeNameOf(hostRoot: string | null): string | null {
  const name = hostRoot === null || hostRoot === '/' ? hostname() : filesUnder(hostRoot).text('/etc/hostname');
  return name?.toLowerCase() ?? null;
}

/** A socket is always served by this kernel, so its boot ID is this machine's. */
export function bootIdOf(hostRoot: string | null): string | null {
  return filesUnder(hostRoot ?? '/').text('/proc/sys/kernel/random/boot_id');
}

/** The pod of a log directory's name, `NAMESPACE_NAME_UID`. None for any other name. */
export function podOfLogDirectory(entry: string): PodIdentity[] {
  const [, namespace, name, uid] = /^([^_]+)_([^_]+)_([^_]+)$/.exec(entry) ?? [];
  return namespace && name && uid ? [{ namespace, name, uid }] : [];
}

/** From the names of the log directories. Oldest first: those of deleted pods linger. */
export function loggedPods(hostRoot: string | null): PodIdentity[] {
  if (hostRoot === null) return [];
  const directory = orElse('', () => filesUnder(hostRoot).locate('/var/log/pods'));
  const changedAt = (entry: string): number => orElse(0, () => statSync(`${directory}/${entry}`).mtimeMs);
  return filesUnder(hostRoot)
    .names('/var/log/pods')
    .map((entry) => ({ entry, changedAt: changedAt(entry) }))
    .sort((a, b) => a.changedAt - b.changedAt)
    .flatMap(({ entry }) => podOfLogDirectory(entry));
}

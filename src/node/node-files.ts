// What the node's file system tells of the node itself.
import { statSync } from 'node:fs';
import { hostname } from 'node:os';
import type { PodIdentity } from '../model/identity.ts';
import { filesUnder, orElse } from './host.ts';

/** The kubelet's default for the node's name: the host name in lower case. */
export function nodeNameOf(hostRoot: string | null): string | null {
  const name = hostRoot === null || hostRoot === '/' ? hostname() : filesUnder(hostRoot).text('/etc/hostname');
  return name?.toLowerCase() ?? null;
}

/** A socket is always served by this kernel, so its boot ID is this machine's. */
export function bootIdOf(hostRoot: string | null): string | null {
  return filesUnder(hostRoot ?? '/').text('/proc/sys/kernel/random/boot_id');
}

/** From the names of the log directories, `NAMESPACE_NAME_UID`. Oldest first: those of deleted pods linger. */
export function loggedPods(hostRoot: string | null): PodIdentity[] {
  if (hostRoot === null) return [];
  const directory = orElse('', () => filesUnder(hostRoot).locate('/var/log/pods'));
  const changedAt = (entry: string): number => orElse(0, () => statSync(`${directory}/${entry}`).mtimeMs);
  return filesUnder(hostRoot)
    .names('/var/log/pods')
    .map((entry) => ({ parts: entry.split('_'), changedAt: changedAt(entry) }))
    .sort((a, b) => a.changedAt - b.changedAt)
    .flatMap(({ parts: [namespace, name, uid, more] }) =>
      namespace && name && uid && !more ? [{ namespace, name, uid }] : [],
    );
}

// Limits on input, and the checks that enforce them.

import { Trouble } from './trouble.ts';

export const STDIN_PATH = '/dev/stdin';

export const MAX_BYTES = 256 * 1024 * 1024;
export const MAX_BYTES_TEXT = '256 MiB';
export const MAX_NESTING = 64;
export const MAX_CPU_OR_NUMA_ID = 65_535;
const MAX_SOCKET_PATH_BYTES = 108;

export function checkedId(id: number, what: 'CPU' | 'NUMA node'): number {
  if (Number.isInteger(id) && id >= 0 && id <= MAX_CPU_OR_NUMA_ID) return id;
  throw new Trouble(`${what} ID ${id} is outside the limit of 0 to 65,535`);
}

/** Only such a name is safe in a file name or a command. */
export function isNodeName(name: string): boolean {
  return /^[A-Za-z0-9][\w.-]{0,252}$/.test(name);
}

/** Node 20 and 22 silently cut a longer path, and so could reach another socket. */
export function checkSocketPathLength(path: string): void {
  const bytes = Buffer.byteLength(path);
  if (bytes <= MAX_SOCKET_PATH_BYTES) return;
  throw new Trouble(
    `the path ${path} is too long for a socket: ${bytes} bytes, and the limit is ${MAX_SOCKET_PATH_BYTES}`,
    'Give --socket a shorter path: a relative one, or one through a symbolic link.',
  );
}

// The message of a refused pod, without a plugin's own words: they can quote anything, and snapshots are passed on.
import { unique } from '../../model/collections.ts';

const PLUGIN_ERROR =
  /(rpc error: (?:code = \w+ desc = )?|no containers return in allocation response ?)(.*?)(, which is unexpected)?$/s;

/** Of NVML, NVIDIA's plugin, gRPC and the kernel. */
const KNOWN_ERRORS = [
  'GPU is lost',
  'GPU requires (?:reset|restart)',
  'Driver Not Loaded',
  'Driver/library version mismatch',
  'Unknown Error',
  'Insufficient Permissions',
  'unknown device',
  'maximum request size for shared resources is 1',
  'message larger than max',
  'context deadline exceeded',
  'context canceled',
  'connection refused',
  'transport is closing',
  'error reading from server: EOF',
  'no such file or directory',
  'no such device',
  'device or resource busy',
  'permission denied',
];
const KNOWN_ERROR = new RegExp(KNOWN_ERRORS.join('|'), 'gi');

const LEFT_OUT = '[...]';

export function withoutPluginText(message: string): string {
  return message.replace(PLUGIN_ERROR, (_, opening: string, error: string, closing = '') => {
    const known = unique(error.match(KNOWN_ERROR) ?? []);
    return `${opening}${[LEFT_OUT, ...known].join(' ')}${closing}`;
  });
}

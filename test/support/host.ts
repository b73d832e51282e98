// A made-up node's files, as the kinds of evidence are handed them.
import { savedHost } from '../../src/collect/node/host.ts';
import { scratch } from './podres.ts';

export function hostWith(files: Record<string, string | object>) {
  const root = scratch(files);
  const time = { ms: 0 };
  const clock = { now: () => time.ms, monotonic: () => time.ms, sleep: async () => {} };
  return { root, time, host: savedHost(root, { timeoutMs: 1000, clock, signal: undefined }) };
}

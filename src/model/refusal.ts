// Classifies why the kubelet rejected a pod. A pod's status, its Events and the log all have the same message.

import { CPU } from './enums.ts';

/** The first match counts. A plugin's error can quote anything, so it comes first. */
const WORDINGS = [
  ['plugin-error', /rpc error: |no containers return in allocation response/],
  ['no-plugin', /unregistered device|no healthy devices present|[Uu]nknown Device Plugin|^OutOf\S+\/.* capacity: 0$/],
  ['no-huge-pages', /^OutOfhugepages-.* capacity: 0$/],
  ['unhealthy', /no longer healthy/],
  ['request-changed', /changed request for resource/],
  ['too-few', /number of devices unavailable|not enough cpus|^OutOf/],
  ['memory', /\[memorymanager\]/],
  ['topology', /^TopologyAffinityError/],
  ['whole-cores', /^SMTAlignmentError/],
  ['no-shared-pool', /^EmptyPodSharedPoolError/],
] as const;

export const REFUSAL_KINDS = [...WORDINGS.map(([kind]) => kind), 'other'] as const;

export interface Refusal {
  kind: (typeof REFUSAL_KINDS)[number];
  /** Null unless the message names it. */
  resource: string | null;
}

export function refusalOf(reason: string, message: string): Refusal {
  const text = `${reason}: ${message}`;
  const kind = WORDINGS.find(([, wording]) => wording.test(text))?.[0] ?? 'other';
  if (kind === 'plugin-error') return { kind, resource: null };
  if (kind === 'memory') return { kind, resource: 'memory' };
  if (kind === 'whole-cores' || text.includes('not enough cpus')) return { kind, resource: CPU };
  const named = /^OutOf([\w./-]+)/.exec(text) ?? /(?:devices? |for |Plugin |resource ")([\w.-]+\/[\w.-]*\w)/.exec(text);
  return { kind, resource: named?.[1] ?? null };
}

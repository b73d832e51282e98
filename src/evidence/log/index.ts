// The kubelet's log: its starts, what it made of its checkpoints, and the pods that it refused.
import type { Selector } from '../../model/filter.ts';
import { matchStart } from '../../model/kubelet-starts.ts';
import type { KubeletStart, Log, LogEvent } from '../../model/schema/log.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { EvidenceKind } from '../kind.ts';
import { knownLine, latest, readLog } from './read.ts';

/** Other programs write klog too, and their logs can hold replies. These are the kubelet's unit and source files. */
const KUBELET_MARKS =
  /\b(?:kubelet|kubenswrapper|hyperkube|k3s)(?:\.[\w-]+)?\[\d+\]: |kubelet\.service|FLAG: --|[ /](?:kube(?:let|runtime)\w*|pod_workers|reconciler\w*|operation_generator|eviction_manager|status_manager|prober)\.go:\d+[\]"]/;

/** The kubelet's words are in Events too, so a known phrase alone is not enough. */
function isKubeletLog(head: string): boolean {
  return KUBELET_MARKS.test(head) || head.split(/[\r\n]/).some(knownLine);
}

function shortName(name: string | null): string | undefined {
  return name?.toLowerCase().replace(/\.\D.*/, '');
}

/** A log need not name its node as the snapshot does, so the time of a start tells too. */
function forNode({ starts }: Log, { node, kubeletStartedAt }: Snapshot): Log | null {
  const isNamed = (start: KubeletStart): boolean => [start.host, start.node].map(shortName).includes(shortName(node));
  const known =
    (node === null ? undefined : starts.findLast(isNamed)) ??
    (kubeletStartedAt === null ? undefined : matchStart(starts, kubeletStartedAt)?.start);
  if (known) return { starts: starts.filter(({ host }) => host === known.host || host === null) };
  const hosts = new Set(starts.flatMap((start) => shortName(start.host ?? start.node) ?? []));
  return hosts.size > (node === null ? 1 : 0) ? null : { starts };
}

function select({ starts }: Log, selects: Selector): Log {
  const isSelected = (event: LogEvent): boolean => {
    if ('namespace' in event) return selects.pod(event.namespace, event.name);
    return event.event === 'checkpoint' || selects.resource(event.resource);
  };
  return { starts: starts.map((start) => ({ ...start, events: start.events.filter(isSelected) })) };
}

export const logEvidence: EvidenceKind<Log> = {
  scope: 'node',
  lines: { recognise: isKubeletLog, parse: readLog },
  merge: (logs) => ({
    starts: latest(
      logs.flatMap(({ starts }) => starts),
      (start) => start,
    ),
  }),
  forNode,
  select,
};

// Reads a kubelet log of any length: its starts, checkpoint errors and rejected pods. Only the latest starts and events
// are kept, so memory is bounded.
import type { Selector } from '../../model/filter.ts';
import { compareTimes, matchStart } from '../../model/kubelet-starts.ts';
import type { KubeletStart, Log, LogEvent } from '../../model/schema/log.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import type { EvidenceKind } from '../kind.ts';
import { type LogLine, logLineOf } from './entry.ts';
import { factsOfLine, type LineFacts, MAY_BE_KNOWN } from './known-lines.ts';

const MOST_STARTS = 50;
const MOST_EVENTS = 300;
/** Far above the length of any line that podres recognises, and of any name in one. */
const LONGEST_LINE = 8192;
const LONGEST_NAME = 320;

interface Run {
  pid: string | null;
  start: KubeletStart;
  /** In the order in which each was last seen. */
  events: Map<string, LogEvent>;
  /** The claims that the kubelet had no record of, with the time at which it last said so. */
  unknownClaims: Map<string, string | null>;
  /** The resources whose plugins are connected. */
  connected: Set<string>;
}

function newRun({ host, pid, time }: LogLine): Run {
  const unknown = { node: null, version: null, cpuPolicy: null, memoryPolicy: null, topologyPolicy: null };
  const start = { time, isSeen: false, host, ...unknown, events: [] };
  return { pid, start, events: new Map(), unknownClaims: new Map(), connected: new Set() };
}

/** A kubelet in a container has the same process ID at each start, and a JSON line has none. */
function beginsAnother({ pid, start }: Run, entry: LogLine, facts: LineFacts): boolean {
  if (pid !== null && entry.pid !== null && pid !== entry.pid) return true;
  if (facts.isSeen) return start.isSeen;
  return facts.version !== undefined && compareTimes(entry.time, start.time) >= 0;
}

/** A deep copy, because a substring keeps the whole chunk that it came from in memory. */
function detached<T>(value: T): T {
  return JSON.parse(JSON.stringify(value), (_, each) =>
    typeof each === 'string' ? each.slice(0, LONGEST_NAME) : each,
  );
}

function keyOfEvent(event: LogEvent): string {
  return JSON.stringify({ ...event, time: null, firstTime: null });
}

function add(run: Run, { events: added = [], unknownClaim, ...facts }: LineFacts, time: string | null): void {
  const { start, events, unknownClaims, connected } = run;
  Object.assign(start, facts);
  if (unknownClaim !== undefined && unknownClaims.size < MOST_EVENTS) unknownClaims.set(unknownClaim, time);
  for (const event of added) {
    // The kubelet logs some things twice, first without the pod's UID.
    if ('uid' in event) events.delete(keyOfEvent({ ...event, uid: null }));
    if (event.event === 'plugin-gone') connected.delete(event.resource);
    if (event.event === 'plugin-registered') {
      event.isSecond = connected.has(event.resource);
      if (connected.size < MOST_EVENTS) connected.add(event.resource);
    }
    const key = keyOfEvent(event);
    const earlier = events.get(key);
    if ('firstTime' in event && earlier && 'firstTime' in earlier) event.firstTime = earlier.firstTime;
    events.delete(key);
    events.set(key, event);
  }
  if (events.size <= MOST_EVENTS) return;
  // There can be any number of events about pods, so those are dropped first.
  for (const kind of ['pod-', 'plugin-'])
    for (const [key, { event }] of events) if (event.startsWith(kind) && events.delete(key)) return;
}

/**
 * An unknown claim means a lost checkpoint, unless the kubelet had failed to prepare that claim. A failure that names
 * no claim may be about any of them.
 */
function startOf({ start, events, unknownClaims }: Run): KubeletStart {
  const all = [...events.values()];
  const unprepared = all.flatMap((each) =>
    each.event === 'pod-blocked' && ['driver-unregistered', 'prepare-failed'].includes(each.problem.kind)
      ? [each.problem.claim]
      : [],
  );
  const lost = [...unknownClaims].findLast(([name]) => !unprepared.some((claim) => !claim || !name || claim === name));
  if (lost) all.unshift({ event: 'checkpoint', kind: 'claims', problem: 'missing', time: lost[1] });
  return { ...start, events: all };
}

function latest<T extends { start: KubeletStart }>(items: T[]): T[] {
  return items.sort((a, b) => compareTimes(a.start.time, b.start.time)).slice(-MOST_STARTS);
}

/** Null for a line that podres has no use for. */
export function knownLine(line: string): { entry: LogLine; facts: LineFacts } | null {
  if (!MAY_BE_KNOWN.test(line)) return null;
  // Web pages and chats turn spaces into no-break spaces.
  const entry = logLineOf(line.slice(0, LONGEST_LINE).replaceAll('\u00a0', ' '));
  const facts = factsOfLine(entry);
  return Object.keys(facts).length > 0 ? { entry, facts } : null;
}

export async function readLog(lines: AsyncIterable<string> | Iterable<string>): Promise<Log> {
  let runs: Run[] = [];
  for await (const line of lines) {
    const known = knownLine(line);
    if (!known) continue;
    const { entry, facts } = known;
    let run = runs.findLast(({ start }) => start.host === entry.host);
    if (!run || beginsAnother(run, entry, facts)) {
      if (runs.length >= 2 * MOST_STARTS) runs = latest(runs);
      run = newRun(detached({ ...entry, text: '' }));
      runs.push(run);
    }
    add(run, detached(facts), detached(entry.time));
  }
  return { starts: latest(runs).map(startOf) };
}

/** Other programs write klog too, and their logs can hold replies. These are the kubelet's unit and source files. */
const KUBELET_MARKS =
  /\b(?:kubelet|kubenswrapper|hyperkube|k3s)(?:\.[\w-]+)?\[\d+\]: |kubelet\.service|FLAG: --|[ /](?:kube(?:let|runtime)\w*|pod_workers|reconciler\w*|operation_generator|eviction_manager|status_manager|prober)\.go:\d+[\]"]/;

/** Events have the kubelet's messages too, so a known phrase alone is not enough. */
export function isKubeletLog(head: string): boolean {
  return KUBELET_MARKS.test(head) || head.split(/[\r\n]/).some(knownLine);
}

function shortName(name: string | null): string | undefined {
  return name?.toLowerCase().replace(/\.\D.*/, '');
}

/** The log may use another name for the node, so the time of the kubelet's start is matched too. */
export function logOfNode({ starts }: Log, { node, kubeletStartedAt }: Snapshot): Log | null {
  const isNamed = (start: KubeletStart): boolean => [start.host, start.node].map(shortName).includes(shortName(node));
  const known =
    (node === null ? undefined : starts.findLast(isNamed)) ??
    (kubeletStartedAt === null ? undefined : matchStart(starts, kubeletStartedAt)?.start);
  if (known) return { starts: starts.filter(({ host }) => host === known.host || host === null) };
  const hosts = new Set(starts.flatMap((start) => shortName(start.host ?? start.node) ?? []));
  return hosts.size > (node === null ? 1 : 0) ? null : { starts };
}

function merge(logs: Log[]): Log {
  const all = logs.flatMap(({ starts }) => starts.map((start) => ({ start })));
  return { starts: latest(all).map(({ start }) => start) };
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
  merge,
  forNode: logOfNode,
  select,
};

// Reads one node for a command: waits for its kubelet, adds its log, and confirms short-lived findings.
import type { Analysis } from '../analysis/report/analysis.ts';
import type { ReadOptions } from '../collect/request.ts';
import type { NodeSource, Source } from '../collect/source.ts';
import { CATALOGUE } from '../model/catalogue.ts';
import { findingKey, transientMs } from '../model/finding.ts';
import { formatDuration } from '../model/quantity.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { STARTUP_MS } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import { settle } from './settle.ts';

/** Waits for a live node to settle, if the command waits. `before` has the pods and devices to wait for. */
export async function readNode(
  node: NodeSource,
  { sourceKind }: Source,
  readOptions: ReadOptions,
  before?: Snapshot,
): Promise<Snapshot> {
  if (sourceKind === 'file') return (await node.reader.read()).snapshot;
  const { request, environment, signal } = readOptions;
  const progress = (message: string): void =>
    environment.notify(node.name === null ? message : `${node.name}: ${message}`);
  return settle(node.reader, {
    waitMs: request.waitMs,
    slicesWaitMs: before && !request.isWaitGiven ? STARTUP_MS.devices : 0,
    before: before ?? null,
    clock: environment.clock,
    progress,
    signal,
  });
}

function hasApiObjects({ podList, evidence: { node, slices, claims } }: Snapshot): boolean {
  return Boolean(podList ?? node ?? slices ?? claims);
}

/** Throws if the source has no pods, as with an allocatable reply or a log. */
export function requirePods(snapshot: Snapshot): Snapshot {
  if (snapshot.reports.length > 0 || hasApiObjects(snapshot)) return snapshot;
  const asEvidence = 'Use --with FILE to add it to a live node, a saved List reply or a checkpoint.';
  const { log } = snapshot.evidence;
  throw new Trouble(
    `the source is ${log ? "the kubelet's log" : 'an allocatable reply'}, which does not say who holds what`,
    log ? `\`podres check\` reads a log by itself. ${asEvidence}` : asEvidence,
  );
}

/** For a command that shows the kubelet's own record, which API objects do not have. */
export async function readPods(node: NodeSource, source: Source, readOptions: ReadOptions): Promise<Snapshot> {
  const snapshot = requirePods(await readNode(node, source, readOptions));
  if (snapshot.reports.length > 0) return snapshot;
  throw new Trouble(
    "the source has only the API server's objects, which do not say what the kubelet records",
    '`podres check`, `podres devices` and `podres get POD` can read them.',
  );
}

/** Adds the kubelet's log from the journal, unless the user gave one. It is read back to the time of `before`. */
export async function withLog(
  snapshot: Snapshot,
  { reader }: NodeSource,
  { environment: { env, notify } }: ReadOptions,
  before?: Snapshot,
): Promise<Snapshot> {
  if (snapshot.evidence.log || !reader.withJournal) return snapshot;
  return reader.withJournal(snapshot, { env, notify, since: before?.capturedAt ?? null });
}

const LONGEST_SILENT_MS = 1000;

/**
 * A healthy node shows some findings for a moment, so on a live node they count only if a second check has them too.
 * The pause is at most `--wait`, so with `--wait 0` the first check counts.
 */
export async function confirmed<T extends Analysis>(
  analyse: () => Promise<T>,
  { sourceKind }: Source,
  readOptions: ReadOptions,
): Promise<T> {
  const { request, environment, signal } = readOptions;
  const first = await analyse();
  // The wait for a restarting kubelet has covered its plugins already.
  const doubts = first.findings.filter((finding) => transientMs(finding) > 0 && CATALOGUE[finding.code].in !== 'diff');
  const longestMs = doubts.reduce((most, finding) => Math.max(most, transientMs(finding)), 0);
  const pauseMs = Math.min(request.waitMs, longestMs);
  if (sourceKind === 'file' || !first.evidence.includes('list') || pauseMs === 0) return first;
  if (pauseMs > LONGEST_SILENT_MS)
    environment.notify(`Checking again in ${formatDuration(pauseMs)}, to confirm ${doubts[0]?.code}...`);
  await environment.clock.sleep(pauseMs, signal);
  const second = await analyse();
  const seen = new Set(first.findings.map(findingKey));
  return {
    ...second,
    findings: second.findings.filter((finding) => transientMs(finding) === 0 || seen.has(findingKey(finding))),
  };
}

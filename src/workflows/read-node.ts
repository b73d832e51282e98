// One read of a node, as a command wants it.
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

/** A live node is waited for, if the command waits. `before` tells the wait what to expect. */
export async function readNode(
  node: NodeSource,
  { sourceKind }: Source,
  readOptions: ReadOptions,
  before?: Snapshot,
): Promise<Snapshot> {
  if (sourceKind === 'file') return (await node.reader.look()).snapshot;
  const { request, environment, signal } = readOptions;
  const progress = (message: string): void =>
    environment.tell(node.name === null ? message : `${node.name}: ${message}`);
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

/** For the commands that are about pods, of which an allocatable reply or a log says nothing. */
export function requirePods(snapshot: Snapshot): Snapshot {
  if (snapshot.reports.length > 0 || hasApiObjects(snapshot)) return snapshot;
  const asEvidence = 'Give it as evidence, with --with FILE, beside a live node, a List reply or a checkpoint.';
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
    '`podres check`, `podres devices` and `podres get POD` show what they do say.',
  );
}

/** With the kubelet's log from the journal, unless the user gave one. `before` tells how far back it matters. */
export async function withLog(
  snapshot: Snapshot,
  { reader }: NodeSource,
  { environment: { env, tell } }: ReadOptions,
  before?: Snapshot,
): Promise<Snapshot> {
  if (snapshot.evidence.log || !reader.withJournal) return snapshot;
  return reader.withJournal(snapshot, { env, tell, since: before?.capturedAt ?? null });
}

// A healthy node shows some findings for a moment, so on a live node they count only if a second look has them too.

const LONGEST_SILENT_MS = 1000;

/** It takes no longer than `--wait`, and so under `--wait 0` the first look counts. */
export async function confirmed<T extends Analysis>(
  analyse: () => Promise<T>,
  { sourceKind }: Source,
  readOptions: ReadOptions,
): Promise<T> {
  const { request, environment, signal } = readOptions;
  const first = await analyse();
  // The wait for a restarting kubelet has covered its plugins already.
  const doubts = first.findings.filter((finding) => transientMs(finding) > 0 && CATALOGUE[finding.code].in !== 'diff');
  const pauseMs = Math.min(
    request.waitMs,
    doubts.reduce((most, finding) => Math.max(most, transientMs(finding)), 0),
  );
  if (sourceKind === 'file' || !first.evidence.includes('list') || pauseMs === 0) return first;
  if (pauseMs > LONGEST_SILENT_MS)
    environment.tell(`Looking again in ${formatDuration(pauseMs)}, to confirm ${doubts[0]?.code}...`);
  await environment.clock.sleep(pauseMs, signal);
  const second = await analyse();
  const seen = new Set(first.findings.map(findingKey));
  return {
    ...second,
    findings: second.findings.filter((finding) => transientMs(finding) === 0 || seen.has(findingKey(finding))),
  };
}

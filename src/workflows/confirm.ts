// A healthy node shows some findings for a moment, so on a live node they count only if a second look has them too.
import type { Analysis } from '../analysis/report/analysis.ts';
import type { ReadOptions } from '../collect/request.ts';
import type { Source } from '../collect/source.ts';
import { CATALOGUE } from '../model/catalogue.ts';
import { findingKey, transientMs } from '../model/finding.ts';
import { formatDuration } from '../model/quantity.ts';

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

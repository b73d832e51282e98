// Turns a failed read into exit status 2, so that status 0 never hides one.
import type { Coverage } from '../analysis/report/analysis.ts';
import { type Request, usesKubectl } from '../collect/request.ts';
import { unique } from '../model/collections.ts';
import { EVIDENCE_TITLES, type EvidenceName } from '../model/enums.ts';
import { allOf, someOf } from '../model/phrases.ts';
import type { Gap } from '../model/schema/snapshot.ts';
import { Trouble } from '../model/trouble.ts';

const ADVICE: Partial<Record<EvidenceName, string>> = {
  runtime: 'Repair the container runtime, or skip it with --runtime-endpoint none.',
  pods: 'Check that kubectl can list pods.',
  node: 'Check that kubectl can read Nodes.',
};

/** Pods and Nodes count only where kubectl was to be used. Otherwise they came from a file or the Pods API. */
export function requiredReads(failedReads: Gap[], request: Request): Gap[] {
  return failedReads.filter(({ evidence }) => usesKubectl(request) || (evidence !== 'pods' && evidence !== 'node'));
}

export function sourceOfGap({ evidence }: Gap): string {
  return evidence ? EVIDENCE_TITLES[evidence] : "the kubelet's pods";
}

/** The error for a run on live nodes that found nothing wrong but had a failed read. The report has the details. */
export function failedReadTrouble(nodes: Pick<Coverage, 'node' | 'failedReads'>[], request: Request): Trouble[] {
  const failed = nodes.flatMap(({ node, failedReads = [] }) =>
    requiredReads(failedReads, request).map((gap) => ({ node, gap })),
  );
  const [first] = failed;
  if (!first) return [];
  const where = nodes.length > 1 ? ` on ${someOf(unique(failed.flatMap(({ node }) => node ?? [])), 4)}` : '';
  const sources = allOf(unique(failed.map(({ gap }) => sourceOfGap(gap))));
  const advice =
    (first.gap.evidence && ADVICE[first.gap.evidence]) ?? 'Check that the kubelet can reach the API server.';
  return [new Trouble(`the result is incomplete, because ${sources} could not be read${where}`, advice)];
}

import { unique } from '../../model/collections.ts';
import type { Gap } from '../../model/gap.ts';
import { newGap } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import type { Question } from '../check.ts';
import { defineCheck } from '../check.ts';
import type { NodeView } from '../view.ts';
import { runningContainers } from './request-unmet.ts';

/** No finding: behind a closed feature gate, a healthy node looks the same. */
function unlistedClaims(view: NodeView, { earlier }: Question): Gap[] {
  if (earlier) return [];
  const labels = runningContainers(view)
    .filter(
      ({ container, status }) =>
        container.listedBy.includes('v1') && status.claims.length > 0 && container.claims.length === 0,
    )
    .map(({ pod }) => podLabel(pod));
  if (labels.length === 0) return [];
  const message =
    `Running pods ask for DRA claims, and List shows none for them: ${someOf(unique(labels), 3)}. ` +
    'The kubelet has lost its DRA checkpoint, or does not report claims (the default before 1.34).';
  return [newGap('cannot-tell', message, { skipped: ['request-unmet'] })];
}

export const check = defineCheck({
  codes: ['request-unmet'],
  needs: ['list', 'pods'],
  matters: () => false,
  inDiff: 'never',
  run: () => [],
  gaps: unlistedClaims,
});

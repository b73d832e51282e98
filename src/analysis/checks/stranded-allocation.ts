// Fires when something is recorded only for an init container that has finished.

import type { Finding } from '../../model/schema/report.ts';
import { heldOnlyBy } from '../../view/containers.ts';
import type { NodeView } from '../../view/node-view.ts';
import { livePods } from '../../view/pods.ts';
import { allocationFinding } from '../words.ts';
import type { Check } from './check.ts';

function run(view: NodeView): Finding[] {
  // The container that reuses them may be one that a filter hid.
  if (view.filters.some(({ container }) => container !== null)) return [];
  return livePods(view)
    .flatMap((pod) => heldOnlyBy(pod, ({ isFinishedInit }) => isFinishedInit))
    .map(([{ pod }, held]) =>
      allocationFinding('stranded-allocation', held, { certainty: pod.status ? 'sure' : 'probable' }),
    );
}

export const strandedAllocation: Check = { needs: ['checkpoints'], run };

// Fires when the pod of a device plugin or DRA driver has not run for two minutes.
import { asksForClaims } from '../../model/dra.ts';
import { holderOf } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import { isOutOfService } from '../../view/node-facts.ts';
import type { NodeView } from '../../view/node-view.ts';
import type { PodRow } from '../../view/rows.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

/** A plugin's pod does not show which resource it provides, so any wanted resource that is missing counts. */
function isMissed({ status }: PodRow, view: NodeView): boolean {
  if (isOutOfService(view)) return false;
  if (view.unofferedGpus().some(({ isMeant }) => isMeant !== false)) return true;
  if (status?.provides === 'claims')
    return view.containers.some((each) => !each.pod.isFinished && each.status !== null && asksForClaims(each.status));
  return view.resources().some(({ offered, wantedBy }) => offered === 0 && wantedBy !== null);
}

function run(view: NodeView): Finding[] {
  return view.pods
    .filter(({ isFailingPlugin }) => isFailingPlugin)
    .map((pod) =>
      newFinding(isMissed(pod, view) ? 'plugin-failing' : 'plugin-failing/unwanted', {
        ...holderOf(pod),
        value: pod.containers.flatMap(({ status }) => status?.waiting?.reason ?? []).sort()[0] ?? null,
        before: pod.status?.provides === 'claims' ? 'DRA driver' : 'device plugin',
        witnesses: ['pods'],
      }),
    );
}

export const pluginFailing: Check = { run };

// A starting kubelet can admit a job again that has finished, and refuse it. Only its status is harmed.

import { holderOf, newFinding } from '../../../model/finding.ts';
import { podLabel } from '../../../model/pod.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { NodeView } from '../../../view/index.ts';
import { endedAtStart } from '../../../view/kubelet.ts';
import { wasKilled } from '../../../view/pod-state.ts';
import type { ContainerRow, PodRow, Run } from '../../../view/rows.ts';
import { hasOldWording } from './explanation.ts';
import type { Refused } from './finding.ts';

const RULE_OUT = ' A kubelet that starts can also refuse a job that had already finished, which must not run again.';

/** Without the time of the kubelet's start, only a clean exit shows that a container ended by itself. */
function endedByItself(run: Run | null, view: NodeView): boolean {
  const { kubeletStartedAt } = view.snapshot;
  if (!run || wasKilled(run) || endedAtStart(run, view)) return false;
  return kubeletStartedAt ? Date.parse(run.finishedAt ?? '') < Date.parse(kubeletStartedAt) : run.exitCode === 0;
}

function appsOf({ containers }: PodRow): ContainerRow[] {
  return containers.filter(({ status }) => status?.role === 'app');
}

export function hadFinished(pod: PodRow, view: NodeView, earlier: NodeView | null): boolean {
  if (!pod.status || pod.status.restartPolicy === 'Always') return false;
  if (earlier?.podOf(pod).status?.phase === 'Succeeded' && pod.phase === 'Failed') return true;
  const mustSucceed = pod.status.restartPolicy === 'OnFailure';
  const apps = appsOf(pod);
  return (
    apps.length > 0 && apps.every(({ lastRun }) => endedByItself(lastRun, view) && !(mustSucceed && lastRun?.exitCode))
  );
}

/** What to add to a hint where the pod is a job that is older than the kubelet, and nothing shows how it ended. */
export function finishedJobCaveat(pod: PodRow, view: NodeView): string {
  const { status } = pod;
  if (!status || status.restartPolicy === 'Always') return '';
  if (appsOf(pod).some(({ lastRun }) => lastRun && endedAtStart(lastRun, view))) return '';
  const age = Date.parse(view.snapshot.kubeletStartedAt ?? '') - Date.parse(status.createdAt ?? '');
  return (Number.isNaN(age) ? hasOldWording(status) : age > 0) ? RULE_OUT : '';
}

export function finishedJob({ pod, words, witness }: Refused): Finding {
  return newFinding({
    code: 'admission-failed',
    severity: 'note',
    ...holderOf(pod),
    witnesses: [witness],
    message: `${podLabel(pod)} had finished already when it failed admission (${words}).`,
    hint: 'A kubelet that starts can admit a finished pod again. Only the status of the pod is harmed.',
  });
}

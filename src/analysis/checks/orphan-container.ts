import { describeResources } from '../../model/allocation.ts';
import { groupsOf, keyOf } from '../../model/collections.ts';
import { holderOf, newFinding } from '../../model/finding.ts';
import { podOf } from '../../model/pod.ts';
import type { Finding } from '../../model/schema/report.ts';
import { mayHaveDevices, type NodeView } from '../../view/index.ts';
import { causeOfOrphan, runnerLabel, seenDevices, stopCommand } from '../../view/standing.ts';
import { defineCheck } from './check.ts';

const IF_SAVED = ' Files of different moments look the same, so confirm this on the node first.';

function orphanContainers(view: NodeView): Finding[] {
  const orphaned = seenDevices(view).filter(({ standing }) => standing === 'orphaned');
  return groupsOf(orphaned, ({ container, resource }) => keyOf(container.id, resource)).map((devices) => {
    const [{ container, kind, resource }] = devices;
    const ids = devices.map(({ id }) => id);
    const holder = holderOf(podOf(container), container.name);
    return newFinding({
      code: 'orphan-container',
      ...holder,
      resource,
      ids,
      cause: causeOfOrphan(container, view),
      message: `${runnerLabel(devices[0])} still runs with ${describeResources({ kind, resource, ids })}, and the kubelet no longer has its pod.`,
      hint: `The next pod can be given the same. The container runs on to the end of its grace period: \`${stopCommand(container)}\` ends it now.${view.sight?.runtime.isWhole ? '' : IF_SAVED}`,
    });
  });
}

export const orphanContainer = defineCheck({
  needs: ['runtime'],
  appliesTo: mayHaveDevices,
  run: orphanContainers,
});

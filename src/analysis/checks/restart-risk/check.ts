// Fires when the event that `--before` names can fail a pod, or take its devices.
import { groupsOf, unique } from '../../../model/collections.ts';
import { holderOf } from '../../../model/finding.ts';
import { cannotTell, missingEvidence } from '../../../model/gap.ts';
import { someOf } from '../../../model/phrases.ts';
import { podLabel } from '../../../model/pod.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { Gap } from '../../../model/schema/snapshot.ts';
import { gpuVendorOf } from '../../../model/vendors.ts';
import { holderOfRow, runningAttempt } from '../../../view/containers.ts';
import type { NodeView } from '../../../view/node-view.ts';
import type { ContainerRow } from '../../../view/rows.ts';
import { type FindingData, newFinding } from '../../words.ts';
import type { Check, CheckOptions } from '../check.ts';
import { admissionBehaviourOf, riskFinder } from './admission.ts';

function gpusOf({ recorded, given }: ContainerRow): { resource: string; ids: string[] } | undefined {
  const forgotten = groupsOf(given, ({ resource }) => resource).map((group) => ({
    resource: group[0].resource,
    ids: group.map(({ id }) => id),
  }));
  return [...recorded, ...forgotten].find(
    ({ resource, ids }) => resource.includes('/') && gpuVendorOf(resource, ids[0]) === 'nvidia',
  );
}

/**
 * NVIDIA's hook lets a container open its GPUs without runc knowing. Where systemd manages the cgroup, a reload puts
 * back the rules that runc knows of (NVIDIA/nvidia-container-toolkit#48). Null where the runtime does not show it.
 */
function losesGpusAtReload(container: ContainerRow): boolean | null {
  if (container.isRunning === false || container.pod.isFinished || !gpusOf(container)) return false;
  const given = runningAttempt(container)?.given;
  if (!given) return null;
  const { isPrivileged, usesSystemdCgroup, specNodes, deviceNodes } = given;
  const hasNodes = [...(specNodes ?? []), ...deviceNodes].some((path) => path.startsWith('/dev/nvidia'));
  if (isPrivileged || usesSystemdCgroup === false || hasNodes) return false;
  return usesSystemdCgroup && specNodes ? true : null;
}

function run(view: NodeView, { event }: CheckOptions): Finding[] {
  if (event === null) return [];
  if (event === 'reload') {
    return groupsOf(view.containers.filter(losesGpusAtReload), ({ pod }) => pod).map(([container]) =>
      newFinding('restart-risk/reload', { ...gpusOf(container), ...holderOfRow(container), witnesses: ['runtime'] }),
    );
  }
  const witnesses = (['list', 'checkpoints', 'runtime', 'pods', 'node'] as const).filter((name) => view.sources[name]);
  const riskOf = riskFinder(view, event === 'reboot');
  const about: FindingData = { witnesses, value: event, after: view.kubelet.version };
  return view.pods.flatMap((pod) => {
    const risk = riskOf(pod);
    return risk ? newFinding(risk.key, { ...holderOf(pod.status ?? pod), ...risk, ...about }) : [];
  });
}

function reloadGaps(view: NodeView): Gap[] {
  const unknown = view.containers.filter((container) => losesGpusAtReload(container) === null);
  if (!view.runtime)
    return unknown.length > 0 || !view.reports.includes('devices')
      ? [missingEvidence('runtime', ['restart-risk'])]
      : [];
  const names = someOf(unique(unknown.map(({ pod }) => podLabel(pod))), 3);
  const message = `The container runtime does not report the cgroup driver or the device nodes of ${names}, so a reload may take their GPUs.`;
  return unknown.length > 0 ? [cannotTell('devices-untold', message, { skipped: ['restart-risk'] })] : [];
}

function gaps(view: NodeView, options: CheckOptions): Gap[] {
  if (options.event === null) return [];
  if (options.event === 'reload') return reloadGaps(view);
  const {
    sources,
    kubelet: { version },
  } = view;
  return [
    ...(sources.pods || admissionBehaviourOf(version) === 'lenient' ? [] : [missingEvidence('pods', ['restart-risk'])]),
    ...(sources.checkpoints ? [] : [missingEvidence('checkpoints', ['restart-risk'])]),
    ...(sources.config || !view.allocations.some(({ kind }) => kind === 'cpus')
      ? []
      : [missingEvidence('config', ['restart-risk'])]),
    ...(version === null && run(view, options).length > 0 ? [missingEvidence('node', [])] : []),
  ];
}

export const restartRisk: Check = { run, gaps };

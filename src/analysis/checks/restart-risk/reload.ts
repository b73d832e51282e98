// NVIDIA's hook lets a container open its GPUs without telling runc. Where systemd manages the cgroup, a reload puts
// back the rules that runc knows of (NVIDIA/nvidia-container-toolkit#48).

import { groupsOf, unique } from '../../../model/collections.ts';
import { newFinding } from '../../../model/finding.ts';
import { cannotTell, missingEvidence } from '../../../model/gap.ts';
import { someOf } from '../../../model/phrases.ts';
import { podLabel } from '../../../model/pod.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { Gap } from '../../../model/schema/snapshot.ts';
import { isGpuUuid } from '../../../model/vendors.ts';
import { holderOfRow } from '../../../view/containers.ts';
import type { NodeView } from '../../../view/index.ts';
import { runningAttempt } from '../../../view/pod-state.ts';
import type { ContainerRow } from '../../../view/rows.ts';

const NVIDIA = /^nvidia\.com\//;

const HINT =
  'Its GPUs then fail with "Failed to initialize NVML: Unknown Error" until the pod is recreated. Drain the node first. ' +
  'To prevent it, hand out GPUs by CDI, or set PASS_DEVICE_SPECS=true in the device plugin.';

function gpusOf({ recorded, given }: ContainerRow): { resource: string; ids: string[] } | undefined {
  const forgotten = groupsOf(given, ({ resource }) => resource).map((group) => ({
    resource: group[0].resource,
    ids: group.map(({ id }) => id),
  }));
  return [...recorded, ...forgotten].find(({ resource, ids }) => NVIDIA.test(resource) || ids.some(isGpuUuid));
}

function gpuUsers({ containers }: NodeView): ContainerRow[] {
  return containers.filter((each) => each.isRunning !== false && !each.pod.isFinished && gpusOf(each));
}

/** Null where the runtime does not tell. */
function isAtRisk(container: ContainerRow): boolean | null {
  const given = runningAttempt(container)?.given;
  if (!given) return null;
  const { isPrivileged, usesSystemdCgroup, specNodes, deviceNodes } = given;
  const hasNodes = [...(specNodes ?? []), ...deviceNodes].some((path) => path.startsWith('/dev/nvidia'));
  if (isPrivileged || usesSystemdCgroup === false || hasNodes) return false;
  return usesSystemdCgroup && specNodes ? true : null;
}

export function reloadRisks(view: NodeView): Finding[] {
  return groupsOf(gpuUsers(view).filter(isAtRisk), ({ pod }) => pod).map(([container]) =>
    newFinding({
      code: 'restart-risk',
      certainty: 'probable',
      ...holderOfRow(container),
      resource: gpusOf(container)?.resource ?? null,
      ids: gpusOf(container)?.ids ?? [],
      witnesses: ['runtime'],
      message: `\`systemctl daemon-reload\` can take the GPUs of ${podLabel(container.pod)}: systemd manages its cgroup, and its spec has no /dev/nvidia device.`,
      hint: HINT,
    }),
  );
}

export function reloadGaps(view: NodeView): Gap[] {
  const untold = gpuUsers(view).filter((container) => isAtRisk(container) === null);
  if (!view.evidence.runtime) {
    const mayHaveGpus = untold.length > 0 || !view.snapshot.reports.includes('devices');
    return mayHaveGpus ? [missingEvidence('runtime', ['restart-risk'])] : [];
  }
  const names = someOf(unique(untold.map(({ pod }) => podLabel(pod))), 3);
  const message = `The container runtime does not tell the cgroup driver or the device nodes of ${names}, so a reload may take their GPUs.`;
  return untold.length > 0 ? [cannotTell('devices-untold', message, { skipped: ['restart-risk'] })] : [];
}

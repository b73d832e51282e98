// Fires when a running container can use GPUs that it does not hold.
import type { Resources } from '../../model/allocation.ts';
import { holderLabel, newFinding } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import { isGpuUuid, nodeOfDriver } from '../../model/vendors.ts';
import { holderOfRow } from '../../view/containers.ts';
import type { NodeView } from '../../view/index.ts';
import { runningAttempt } from '../../view/pod-state.ts';
import { defineCheck } from './check.ts';

const WORDS = {
  all: { said: 'asks the runtime for all GPUs, whatever it holds', hint: undefined },
  index: {
    said: 'picks GPUs by their numbers, so it can see others than it holds',
    hint: 'Remove NVIDIA_VISIBLE_DEVICES from the pod: the device plugin sets it.',
  },
  privileged: {
    said: 'is privileged, so it can use every GPU of the node and not only its own',
    hint: 'A privileged container gets every device node. Drop `privileged: true`, unless it needs that.',
  },
};

function isGpu({ resource, ids: [id = ''] }: Resources): boolean {
  return (
    isGpuUuid(id) ||
    /^nvidia\d/.test(id) ||
    nodeOfDriver(resource) !== undefined ||
    /^(?:amd\.com\/gpu|gpu\.intel\.com\/)/.test(resource)
  );
}

function run({ runtimeView, containers, evidence }: NodeView): Finding[] {
  if (!runtimeView) return [];
  const { offers, indexUsers } = runtimeView;
  // Only NVIDIA's toolkit obeys the variable, and its plugin or driver shows that the node has that.
  const isObeyed =
    !offers.isComplete ||
    offers.resources.some((resource) => isGpuUuid(offers.idsOf(resource)[0] ?? '')) ||
    evidence.slices?.some(({ driver }) => driver === 'gpu.nvidia.com');
  return containers.flatMap((container) => {
    const attempt = runningAttempt(container);
    if (!attempt?.given) return [];
    const { seesAll, isPrivileged } = attempt.given;
    const byVariable = isObeyed && (seesAll ? WORDS.all : indexUsers.has(attempt) && WORDS.index);
    const words = isPrivileged ? container.recorded.some(isGpu) && WORDS.privileged : byVariable;
    if (!words) return [];
    const holder = holderOfRow(container);
    return newFinding({
      code: 'sees-all-devices',
      ...holder,
      message: `${holderLabel(holder)} ${words.said}.`,
      hint: words.hint,
    });
  });
}

export const seesAllDevices = defineCheck({ needs: ['runtime'], run });

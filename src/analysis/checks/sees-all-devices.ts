import { holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { podOf } from '../../model/pod.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Sight } from '../../view/given/devices.ts';
import { defineCheck } from './check.ts';

const CHOOSES = {
  said: 'picks GPUs by their numbers, so it can see others than it holds',
  hint: 'Remove NVIDIA_VISIBLE_DEVICES from the pod: the device plugin sets it.',
};

function seeingAll({ runtime, indexUsers }: Sight): Finding[] {
  return runtime.containers.flatMap((container) => {
    if (!container.given?.seesAll && !indexUsers.has(container)) return [];
    const { said, hint } = container.given?.seesAll
      ? { said: 'asks the runtime for all GPUs, whatever it holds', hint: undefined }
      : CHOOSES;
    const holder = holderOf(podOf(container), container.name);
    return newFinding({ code: 'sees-all-devices', ...holder, message: `${holderLabel(holder)} ${said}.`, hint });
  });
}

export const seesAllDevices = defineCheck({
  needs: ['runtime'],
  run: ({ sight }) => (sight ? seeingAll(sight) : []),
});

// Fires when a GPU is `present` and nothing offers it, unless its plugin is known to call it unhealthy.

import { groupsOf } from '../../model/collections.ts';
import { newFinding } from '../../model/finding.ts';
import { counted, someOf } from '../../model/phrases.ts';
import type { Finding } from '../../model/schema/report.ts';
import { isRecent } from '../../view/age.ts';
import type { NodeView } from '../../view/index.ts';
import type { DeviceRow } from '../../view/rows.ts';
import { unofferedGpus } from '../../view/unoffered.ts';
import { defineCheck } from './check.ts';

const UNLESS_MEANT = {
  severity: 'note',
  hint: "That is right for a GPU that drives a display or is kept from Kubernetes. Otherwise, see the plugin's or the DRA driver's pod and log.",
} as const;

function run(view: NodeView): Finding[] {
  const unoffered = unofferedGpus(view);
  if (unoffered.length === 0) return [];
  const unhealthy = new Set(view.plugins.flatMap(({ ids }) => ids));
  // The plugins of a kubelet that has just started have yet to register.
  const isStarting = isRecent(view, view.snapshot.kubeletStartedAt);
  const gpus = unoffered.filter(({ id }) => !unhealthy.has(id));
  return groupsOf(gpus, ({ isMeant }) => isMeant === true && !isStarting).map((group) => {
    const [{ resource, isMeant }] = group;
    return newFinding({
      code: 'device-not-offered',
      resource,
      ids: group.map(({ id }) => id),
      witnesses: ['hardware', view.evidence.allocatable ? 'allocatable' : 'checkpoints'],
      message: `The machine has ${counted(group.length, 'GPU')} that nothing offers: ${someOf(
        group.map(({ row, id }) => placed(id, row)),
        4,
      )}.`,
      ...((!isMeant || isStarting) && UNLESS_MEANT),
    });
  });
}

/** `GPU-1234 at 0000:3b:00.0`, since dmesg and lspci go by the address. */
export function placed(id: string, row: DeviceRow | undefined): string {
  const address = row?.hardware?.pciAddress;
  return address && address !== id ? `${id} at ${address}` : id;
}

export const deviceNotOffered = defineCheck({ needs: ['hardware'], appliesTo: () => false, run });

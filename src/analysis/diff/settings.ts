// The kubelet's version and policies, where both sides of a diff know them.

import { formatCpuSet } from '../../model/cpu-set.ts';
import { newFinding } from '../../model/finding.ts';
import { exactBytes } from '../../model/quantity.ts';
import type { Log } from '../../model/schema/log.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/index.ts';
import { kubeletOf } from '../../view/kubelet.ts';

function switches(values: Record<string, boolean>): string {
  const pairs = Object.entries(values).map(([name, isOn]) => `${name}=${isOn}`);
  return pairs.sort().join();
}

function settingsOf(view: NodeView, log: Log | undefined): Record<string, string | null | undefined> {
  const { version, cpuPolicy, memoryPolicy, topologyPolicy } = kubeletOf(view, log);
  const { config } = view.evidence;
  return {
    version,
    'CPU policy': cpuPolicy,
    'memory policy': memoryPolicy,
    'topology policy': topologyPolicy,
    'topology scope': config?.topologyScope,
    'CPU policy options': config && switches(config.cpuOptions),
    'reserved CPUs': config?.reservedCpuIds && formatCpuSet(config.reservedCpuIds),
    'reserved memory': config?.reservedMemory
      ?.map(({ numaNode, type, bytes }) => `${type} ${exactBytes(bytes)}@${numaNode}`)
      .join(),
    'feature gates': config && switches(config.gates),
  };
}

export function changedSettings(before: NodeView, after: NodeView): Finding[] {
  // A log that was given for AFTER can have the start of BEFORE's kubelet too.
  const earlierLog = before.evidence.log ?? (before.snapshot.kubeletStartedAt ? after.evidence.log : undefined);
  const earlier = settingsOf(before, earlierLog);
  const changes = Object.entries(settingsOf(after, after.evidence.log)).flatMap(([name, now]) => {
    const then = earlier[name];
    const isChanged = typeof then === 'string' && typeof now === 'string' && then !== now;
    return isChanged ? `${name} from ${then || 'none'} to ${now || 'none'}` : [];
  });
  if (changes.length === 0) return [];
  const witnesses = (['checkpoints', 'config', 'log', 'node'] as const).filter((name) => after.evidence[name]);
  return [
    newFinding({ code: 'kubelet-changed', witnesses, message: `The kubelet changed its ${changes.join(', its ')}.` }),
  ];
}

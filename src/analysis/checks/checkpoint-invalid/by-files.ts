// Fires when a starting kubelet would refuse the CPU or memory checkpoint.
import { CHECKPOINT_NAMES, checkpointOf } from '../../../model/checkpoint.ts';
import { cannotTell, missingEvidence } from '../../../model/gap.ts';
import type { Checkpoint } from '../../../model/schema/checkpoint.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { Gap } from '../../../model/schema/snapshot.ts';
import type { ResourceKind } from '../../../model/snapshot.ts';
import type { NodeView } from '../../../view/index.ts';
import { kubeletOf } from '../../../view/kubelet.ts';
import { type CheckOptions, defineCheck } from '../check.ts';
import { cpuFaults } from './cpus.ts';
import { type Fault, findingOf } from './fault.ts';
import { memoryFaults } from './memory.ts';

const KINDS = ['cpus', 'memory'] as const;

function run(view: NodeView): Finding[] {
  return KINDS.flatMap((kind) => faultsOf(kind, view).map((fault) => findingOf(kind, fault, view)));
}

function unconfirmedPolicy({ kind, policy }: Checkpoint, { evidence: { config, list } }: NodeView): Gap[] {
  if (!list || (kind === 'cpus' ? config?.cpuPolicy : config?.memoryPolicy) !== null) return [];
  const message = `${CHECKPOINT_NAMES[kind]} has the policy ${policy}. The configuration file does not set it, and the kubelet's flags could not be read.`;
  return [cannotTell('policy-unconfirmed', message, { skipped: ['checkpoint-invalid'] })];
}

function gaps(view: NodeView, { event }: CheckOptions): Gap[] {
  const { checkpoints = [], config, hardware, list } = view.evidence;
  const managed = checkpoints.filter(({ policy }) => policy !== null);
  const pinning = managed.filter(({ policy }) => policy?.toLowerCase() === 'static');
  // A policy that was only just switched on matters when the kubelet is about to start.
  const needsConfig = pinning.length > 0 || (managed.length > 0 && (event !== null || !list));
  return [
    ...(pinning.length > 0 && !hardware ? [missingEvidence('hardware', ['checkpoint-invalid'])] : []),
    ...(needsConfig && !config ? [missingEvidence('config', ['checkpoint-invalid'])] : []),
    ...pinning.flatMap((checkpoint) => unconfirmedPolicy(checkpoint, view)),
  ];
}

function appliesTo(view: NodeView, { event }: CheckOptions): boolean {
  const { cpuPolicy, memoryPolicy } = kubeletOf(view);
  const isPinning = view.allocations.some(({ kind }) => kind === 'cpus' || kind === 'memory');
  return event !== null || isPinning || cpuPolicy === 'static' || memoryPolicy === 'Static';
}

export const invalidByFiles = defineCheck({
  needs: ['checkpoints'],
  appliesTo,
  run,
  gaps,
});

/** What the files show, without the log. */
export function faultsOf(kind: ResourceKind, view: NodeView): Fault[] {
  const checkpoint = checkpointOf(view.snapshot, kind);
  if (checkpoint && kind === 'cpus') return cpuFaults(checkpoint, view);
  return checkpoint && kind === 'memory' ? memoryFaults(checkpoint, view) : [];
}

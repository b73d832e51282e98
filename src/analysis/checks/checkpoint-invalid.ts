// Fires when a starting kubelet would refuse a checkpoint, or its log says that it has.

import { isPinned } from '../../model/allocation.ts';
import type { Code } from '../../model/catalogue.ts';
import { CHECKPOINT_NAMES } from '../../model/checkpoint.ts';
import { common, sortedNumbers, without } from '../../model/collections.ts';
import { CPU, type EvidenceName, RESOURCE_KINDS, type ResourceKind } from '../../model/enums.ts';
import { cannotTell, missingEvidence } from '../../model/gap.ts';
import { refusedCheckpoints } from '../../model/kubelet-starts.ts';
import { isTerminal, podLabel } from '../../model/pod.ts';
import { formatBytes } from '../../model/quantity.ts';
import type { CheckpointEvent } from '../../model/schema/log.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { type KubeletFacts, releaseOf } from '../../view/kubelet.ts';
import type { NodeView } from '../../view/node-view.ts';
import { type Details, type FindingData, type FindingKey, newFinding } from '../words.ts';
import type { Check, CheckOptions } from './check.ts';

type Flaw = FindingData & {
  key: FindingKey;
  /** The evidence that contradicts the checkpoint. */
  witness?: EvidenceName;
  /** A setting that podres cannot see would explain it. */
  isDoubted?: boolean;
};

function ofCpus(cpuIds: number[], flaw: Flaw): Flaw[] {
  return cpuIds.length > 0 ? [{ ...flaw, ids: cpuIds.map(String) }] : [];
}

/** `configured` is undefined if no configuration was read, and null if it sets no policy. */
function policyFlaws(policy: string | null, configured: string | null | undefined, view: NodeView): Flaw[] {
  if (policy === null || configured === undefined || configured?.toLowerCase() === policy.toLowerCase()) return [];
  const flaw = { witness: 'config', before: policy, after: configured } as const;
  if (configured !== null) return [{ key: 'checkpoint-invalid/policy', ...flaw }];
  // A kubelet that answers has probably got its policy from a flag.
  return policy.toLowerCase() === 'none' || view.sources.list
    ? []
    : [{ key: 'checkpoint-invalid/no-policy', ...flaw, isDoubted: true }];
}

/** Whether the reserved CPUs are rightly left out of the shared pool. */
function setsReservedApart({ kubelet: { config } }: NodeView): boolean {
  return Boolean(config?.cpuOptions['strict-cpu-reservation'] || config?.cpuOptions['workload-partitioning']);
}

/** The machine's CPUs that the checkpoint lacks, and that are not known to be reserved. */
function unexplained(absent: number[], shared: number[], view: NodeView): number[] {
  const reserved = view.kubelet.config?.reservedCpuIds ?? [];
  const offered = view.cpus.allocatable ?? [];
  if (setsReservedApart(view)) return reserved.length > 0 ? without(absent, reserved) : common(absent, offered);
  // The CPUs that are not allocatable are the reserved ones. If the pool has none of them, the kubelet reserves
  // strictly.
  const runsApart = offered.length > 0 && without(shared, offered).length === 0;
  return runsApart && !view.kubelet.config ? common(absent, offered) : absent;
}

function onlineFlaws(shared: number[], known: number[], view: NodeView): Flaw[] {
  const { online } = view.cpus;
  const { config } = view.kubelet;
  if (online.length === 0) return [];
  const absent = unexplained(without(online, known), shared, view);
  const reserved = config?.reservedCpuIds ?? [];
  const areAdded = absent.every((id) => id > (known.at(-1) ?? 0));
  // The reserved CPUs nearly always include CPU 0.
  const mayBeReserved = reserved.length > 0 ? without(absent, reserved).length === 0 : absent[0] === online[0];
  const isDoubted = !areAdded && mayBeReserved && !setsReservedApart(view);
  const absence = isDoubted ? 'maybe-reserved' : mayBeReserved || config ? 'absent' : 'absent-unconfigured';
  return [
    ...ofCpus(without(known, online), { key: 'checkpoint-invalid/offline', witness: 'hardware' }),
    ...ofCpus(absent, { key: `checkpoint-invalid/${areAdded ? 'added' : absence}`, witness: 'hardware', isDoubted }),
  ];
}

function reservedCpuFlaws(
  shared: number[],
  pinned: number[],
  { kubelet: { config }, cpus: { online } }: NodeView,
): Flaw[] {
  const reserved = config?.reservedCpuIds ?? [];
  if (!config?.cpuOptions['strict-cpu-reservation'])
    return ofCpus(common(reserved, pinned), { key: 'checkpoint-invalid/reserved-pinned', witness: 'config' });
  if (reserved.length === 0 && online.length > 0 && without(online, [...shared, ...pinned]).length === 0)
    return [{ key: 'checkpoint-invalid/none-reserved', witness: 'config' }];
  return ofCpus(common(reserved, shared), { key: 'checkpoint-invalid/reserved-shared', witness: 'config' });
}

/** The same tests that the static CPU policy applies to its checkpoint at start. */
function cpuFlaws(view: NodeView): Flaw[] {
  if (!view.cpus.saved) return [];
  const { policy, shared } = view.cpus.saved;
  const changed = policyFlaws(policy, view.kubelet.config?.cpuPolicy, view);
  if (changed.length > 0 || policy === 'none') return changed;
  const pinned = view.pods.flatMap(({ entries: { cpus } }) =>
    cpus ? [cpus, ...cpus.containers].flatMap(({ cpuIds }) => cpuIds) : [],
  );
  if (shared.length === 0) return pinned.length > 0 ? [{ key: 'checkpoint-invalid/empty-pool' }] : [];
  // A filter hides pinned CPUs.
  if (view.filters.length > 0) return [];
  return [
    ...onlineFlaws(shared, sortedNumbers([...shared, ...pinned]), view),
    ...reservedCpuFlaws(shared, pinned, view),
  ];
}

function blockOf<T extends { numaNode: number; type: string }>(
  all: T[],
  numaNode: number,
  type: string,
): T | undefined {
  return all.find((each) => each.numaNode === numaNode && each.type === type);
}

/** The memory manager compares its checkpoint with the machine and the reservations, to the byte. */
function memoryFlaws(view: NodeView): Flaw[] {
  const { saved, numaNodes: machine } = view.memory;
  const { config } = view.kubelet;
  if (!saved) return [];
  const changed = policyFlaws(saved.policy, config?.memoryPolicy, view);
  if (changed.length > 0 || saved.numaNodes.length === 0 || saved.policy !== 'Static') return changed;
  const [before, after] = [saved.numaNodes, machine].map((all) =>
    sortedNumbers(all.map(({ numaNode }) => numaNode)).join(),
  );
  const difference = (more: number, numaNode: number, type: string): string[] =>
    more === 0 ? [] : [`${formatBytes(Math.abs(more))} ${more > 0 ? 'more' : 'less'} ${type} on NUMA node ${numaNode}`];
  const sizes = machine.flatMap(({ numaNode, memory }) =>
    memory.flatMap(({ type, bytes }) =>
      difference(bytes - (blockOf(saved.numaNodes, numaNode, type)?.totalBytes ?? 0), numaNode, type),
    ),
  );
  const reserved = config?.reservedMemory ?? [];
  const reservations = (reserved.length > 0 ? saved.numaNodes : []).flatMap(({ numaNode, type, reservedBytes }) =>
    difference((blockOf(reserved, numaNode, type)?.bytes ?? 0) - reservedBytes, numaNode, type),
  );
  const flaws: Flaw[] = [
    after && after !== before
      ? { key: 'checkpoint-invalid/numa-nodes', witness: 'hardware', before, after }
      : { key: 'checkpoint-invalid/memory', witness: 'hardware', names: sizes },
    { key: 'checkpoint-invalid/reserved-memory', witness: 'config', names: reservations },
  ];
  return flaws.filter(({ names }) => names?.length !== 0);
}

/** The format of the DRA checkpoint has changed between releases, and a kubelet calls another release's file corrupt. */
function loggedFlaw({ kind, problem }: CheckpointEvent, { starts }: KubeletFacts): Flaw {
  const failed = starts.findLastIndex((start) => refusedCheckpoints(start).length > 0);
  const before = starts.slice(0, failed).findLast((start) => refusedCheckpoints(start).length === 0)?.version ?? null;
  const after = starts[failed]?.version ?? null;
  const [writer, reader] = [before, after].map((version) => releaseOf(version)?.minor);
  if (kind === 'claims' && problem === 'corrupt' && writer && reader && writer !== reader)
    return { key: 'checkpoint-invalid/version', before, after };
  return { key: problem === 'missing' ? 'checkpoint-invalid' : `checkpoint-invalid/${problem}` };
}

/** What moving the file away would lose. */
export function checkpointDetails(checkpoint: ResourceKind, view: NodeView): Details {
  const owners = view.pods.flatMap(({ entries: { [checkpoint]: entry } }) =>
    entry && !isTerminal(entry.phase) ? podLabel(entry) : [],
  );
  return { checkpoint, ...(view.checkpoints.includes(checkpoint) && { otherNames: owners.sort() }) };
}

function run(view: NodeView): Finding[] {
  return RESOURCE_KINDS.flatMap((kind) => {
    const refusal = view.kubelet.refusedCheckpoints.findLast((each) => each.kind === kind);
    const flaws = kind === 'cpus' ? cpuFlaws(view) : kind === 'memory' ? memoryFlaws(view) : [];
    return (flaws.length > 0 || !refusal ? flaws : [loggedFlaw(refusal, view.kubelet)]).map(
      ({ key, witness, isDoubted, ...data }) =>
        newFinding(key, {
          ...data,
          ...checkpointDetails(kind, view),
          ...(isDoubted && !refusal && { severity: 'warning', certainty: 'probable', cause: null }),
          resource: kind === 'cpus' ? CPU : kind === 'memory' ? kind : null,
          isRefused: refusal !== undefined,
          witnesses: ([flaws.length > 0 && 'checkpoints', witness, refusal && 'log'] as const).flatMap(
            (name) => name || [],
          ),
        }),
    );
  });
}

function gaps(view: NodeView, { event }: CheckOptions): Gap[] {
  const { sources, kubelet, cpus, memory } = view;
  const skipped: Code[] = ['checkpoint-invalid'];
  const isStaticPolicy = (policy: string | null | undefined): boolean => policy?.toLowerCase() === 'static';
  if (!sources.checkpoints) {
    const isPinning =
      view.allocations.some(({ resource }) => isPinned(resource)) ||
      isStaticPolicy(kubelet.cpuPolicy) ||
      isStaticPolicy(kubelet.memoryPolicy);
    return event !== null || isPinning ? [missingEvidence('checkpoints', skipped)] : [];
  }
  const managers = [
    { file: CHECKPOINT_NAMES.cpus, policy: cpus.saved?.policy, configured: kubelet.config?.cpuPolicy },
    { file: CHECKPOINT_NAMES.memory, policy: memory.saved?.policy, configured: kubelet.config?.memoryPolicy },
  ].filter(({ policy }) => policy);
  const pinning = managers.filter(({ policy }) => isStaticPolicy(policy));
  // A policy that was only just switched on matters when the kubelet is about to start.
  const needsConfig = pinning.length > 0 || (managers.length > 0 && (event !== null || !sources.list));
  return [
    ...(pinning.length > 0 && !sources.hardware ? [missingEvidence('hardware', skipped)] : []),
    ...(needsConfig && !kubelet.config ? [missingEvidence('config', skipped)] : []),
    ...pinning
      .filter(({ configured }) => sources.list && configured === null)
      .map(({ file, policy }) =>
        cannotTell(
          'policy-unconfirmed',
          `${file} has the policy ${policy}. The configuration file does not set it, and the kubelet's flags could not be read.`,
          { skipped },
        ),
      ),
  ];
}

export const checkpointInvalid: Check = { run, gaps };

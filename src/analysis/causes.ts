// Why an allocation was lost, where the log, the policies, the hardware or the pod's history shows it.

import { CPU } from '../model/allocation.ts';
import type { Code } from '../model/catalogue.ts';
import { CHECKPOINT_NAMES } from '../model/checkpoint.ts';
import { unique } from '../model/collections.ts';
import type { EvidenceName } from '../model/evidence.ts';
import { type Cause, podOfHolder } from '../model/finding.ts';
import { startsInQuestion } from '../model/kubelet-starts.ts';
import type { CheckpointEvent, KubeletStart } from '../model/schema/log.ts';
import type { Finding, Holder } from '../model/schema/report.ts';
import type { ResourceKind } from '../model/snapshot.ts';
import type { NodeView } from '../view/index.ts';
import { currentStart, kubeletOf } from '../view/kubelet.ts';
import type { ContainerRow } from '../view/rows.ts';

const LOSSES: Code[] = [
  'allocation-lost',
  'allocation-changed',
  'request-unmet',
  'unrecorded-device',
  'double-allocation',
];

/** The first that the log has counts: a file that is refused is then moved away, and so is missing next. */
export const CAUSE_OF_PROBLEM: Partial<Record<CheckpointEvent['problem'], Cause>> = {
  'policy-differs': 'policy-changed',
  'reserved-cpus-differ': 'policy-changed',
  corrupt: 'checkpoint-corrupt',
  missing: 'checkpoint-missing',
};

const IN_THE_LOG: Partial<Record<Cause, string>> = {
  'policy-changed': 'no longer matched its configuration',
  'checkpoint-corrupt': 'was corrupt when it started',
  'checkpoint-missing': 'was missing when it started',
};

const NEXT_STEPS: Record<ResourceKind, string> = {
  devices: 'The container may still use the device while another pod is given it: recreate this pod.',
  cpus: 'Recreate the pod if it depends on its CPUs.',
  memory: 'Recreate the pod if it depends on its NUMA node.',
  claims: "The kubelet will not unprepare the claim's devices: recreate this pod.",
};

interface Loss {
  finding: Finding;
  kind: ResourceKind;
  /** When the holder was last known to have it. */
  since: string | null;
  view: NodeView;
  earlier: NodeView | null;
}

interface Reason {
  cause: Cause;
  witness: EvidenceName;
  text: string;
}

/** A DRA driver's name has no slash, and a plugin's resource has one. */
function kindOf(resource: string): ResourceKind {
  if (resource === CPU) return 'cpus';
  if (/^(memory$|hugepages-)/.test(resource)) return 'memory';
  return resource.includes('/') ? 'devices' : 'claims';
}

function rowOf(holder: Holder, view: NodeView): ContainerRow {
  return view.containerOf(podOfHolder(holder), holder.container);
}

/** A container that starts anew gets its devices again, but not its CPUs or memory. */
function allocatedAt({ pod, status, attempts }: ContainerRow, kind: ResourceKind): string | null {
  const startedAt = status?.startedAt ?? attempts.at(-1)?.startedAt ?? null;
  const createdAt = pod.status?.createdAt ?? null;
  return kind === 'devices' ? (startedAt ?? createdAt) : (createdAt ?? startedAt);
}

function startsOf({ view, since }: Loss): KubeletStart[] {
  return startsInQuestion(view.evidence.log?.starts ?? [], view.snapshot.kubeletStartedAt, since);
}

function changedPolicy(loss: Loss): Reason | undefined {
  const { kind, view, earlier } = loss;
  if (kind !== 'cpus' && kind !== 'memory') return undefined;
  const field = kind === 'cpus' ? 'cpuPolicy' : 'memoryPolicy';
  const starts = view.evidence.log?.starts ?? [];
  const [first] = startsOf(loss);
  const logged = first && starts.slice(0, starts.indexOf(first)).findLast((start) => start[field])?.[field];
  const [then, now] = [(earlier && kubeletOf(earlier)[field]) ?? logged, kubeletOf(view)[field]];
  if (!then || !now || then === now) return undefined;
  const witness = view.evidence.checkpoints ? 'checkpoints' : view.evidence.log ? 'log' : 'config';
  const text = `The ${kind === 'cpus' ? 'CPU' : 'memory'} policy changed from ${then} to ${now}.`;
  return { cause: 'policy-changed', witness, text };
}

function changedHardware({ kind, view, earlier }: Loss): Reason | undefined {
  const [then, now] = [earlier, view].map((each) => {
    const hardware = each?.evidence.hardware;
    const part = kind === 'cpus' ? hardware?.onlineCpuIds : hardware?.numaNodes.flatMap(({ memory }) => memory);
    return part?.length ? JSON.stringify(part) : null;
  });
  if ((kind !== 'cpus' && kind !== 'memory') || !then || !now || then === now) return undefined;
  const what = kind === 'cpus' ? 'online CPUs' : 'memory of the NUMA nodes';
  const text = `The ${what} changed, so the kubelet could not keep ${CHECKPOINT_NAMES[kind]}.`;
  return { cause: 'hardware-changed', witness: 'hardware', text };
}

function loggedProblem(loss: Loss): Reason | undefined {
  const events = startsOf(loss).flatMap(({ events }) => events);
  const cause = Object.entries(CAUSE_OF_PROBLEM).find(([problem]) =>
    events.some((each) => each.event === 'checkpoint' && each.kind === loss.kind && each.problem === problem),
  )?.[1];
  return (
    cause && {
      cause,
      witness: 'log',
      text: `The kubelet logged that ${CHECKPOINT_NAMES[loss.kind]} ${IN_THE_LOG[cause]}.`,
    }
  );
}

function restartedContainer({ finding, kind, since, view, earlier }: Loss): Reason | undefined {
  const hasRestarted =
    (rowOf(finding, view).status?.restarts ?? 0) > ((earlier && rowOf(finding, earlier).status?.restarts) ?? 0);
  const { kubeletStartedAt } = view.snapshot;
  const isSameKubelet = !kubeletStartedAt || !since || Date.parse(kubeletStartedAt) <= Date.parse(since);
  if (!hasRestarted || !isSameKubelet || (kind !== 'cpus' && kind !== 'memory')) return undefined;
  const text = 'The container restarted, and some kubelets then drop what was pinned for it.';
  return { cause: 'container-restarted', witness: 'pods', text };
}

const STALE_LOG = "The log that was given does not have this kubelet's start, so it cannot tell the cause.";

function missesStart(view: NodeView): boolean {
  return view.evidence.log !== undefined && currentStart(view) === undefined;
}

function withCause(finding: Finding, view: NodeView, earlier: NodeView | null): Finding {
  const isLoss = LOSSES.includes(finding.code) && finding.severity !== 'note';
  if (!isLoss || finding.cause !== null || finding.resource === null) return finding;
  const kind = kindOf(finding.resource);
  const times = [finding, ...finding.otherHolders].flatMap((holder) => allocatedAt(rowOf(holder, view), kind) ?? []);
  const since = earlier?.snapshot.capturedAt ?? times.sort()[0] ?? null;
  const loss = { finding, kind, since, view, earlier };
  const reason = changedPolicy(loss) ?? changedHardware(loss) ?? loggedProblem(loss) ?? restartedContainer(loss);
  if (!reason) return missesStart(view) ? { ...finding, hint: `${finding.hint} ${STALE_LOG}` } : finding;
  // The hints of a diff begin with a guess at the cause.
  const nextStep = finding.code.startsWith('allocation-') ? NEXT_STEPS[kind] : finding.hint;
  const witnesses = unique([...finding.witnesses, reason.witness]);
  return { ...finding, cause: reason.cause, witnesses, hint: `${reason.text} ${nextStep}` };
}

/** Gives a loss its cause, where the evidence shows it. `earlier` is BEFORE, in a diff. */
export function explained(findings: Finding[], view: NodeView, earlier: NodeView | null): Finding[] {
  return findings.map((finding) => withCause(finding, view, earlier));
}

// Why an allocation was lost, where the log, the policies, the hardware or the pod's history shows it.
import { kindOfResource } from '../model/allocation.ts';
import type { Code } from '../model/catalogue.ts';
import { unique } from '../model/collections.ts';
import type { Cause, EvidenceName, ResourceKind } from '../model/enums.ts';
import { podOfHolder } from '../model/finding.ts';
import { startsInQuestion } from '../model/kubelet-starts.ts';
import type { CheckpointEvent, KubeletStart } from '../model/schema/log.ts';
import type { Finding, Holder } from '../model/schema/report.ts';
import type { NodeView } from '../view/node-view.ts';
import type { ContainerRow } from '../view/rows.ts';
import { type Details, whyLost } from './words.ts';

const LOSSES: Code[] = [
  'allocation-lost',
  'allocation-changed',
  'request-unmet',
  'unrecorded-device',
  'double-allocation',
];

/** In order of priority: a checkpoint that the kubelet refuses is moved away, and is then logged as missing. */
const CAUSE_OF_PROBLEM: Partial<Record<CheckpointEvent['problem'], Cause>> = {
  'policy-differs': 'policy-changed',
  'reserved-cpus-differ': 'policy-changed',
  corrupt: 'checkpoint-corrupt',
  missing: 'checkpoint-missing',
};

interface Loss {
  finding: Finding;
  kind: ResourceKind;
  /** When the holder was last known to have it. */
  since: string | null;
  view: NodeView;
  earlier: NodeView | null;
}

interface Reason extends Details {
  cause: Cause;
  witness: EvidenceName;
}

function rowOf(holder: Holder, view: NodeView): ContainerRow {
  return view.containerOf(podOfHolder(holder), holder.container);
}

/** A container that restarts is allocated its devices again, but not its CPUs or memory. */
function allocatedAt({ pod, status, attempts }: ContainerRow, kind: ResourceKind): string | null {
  const startedAt = status?.startedAt ?? attempts.at(-1)?.startedAt ?? null;
  const createdAt = pod.status?.createdAt ?? null;
  return kind === 'devices' ? (startedAt ?? createdAt) : (createdAt ?? startedAt);
}

function startsOf({ view, since }: Loss): KubeletStart[] {
  return startsInQuestion(view.kubelet.starts, view.kubeletStartedAt, since);
}

function changedPolicy(loss: Loss): Reason | undefined {
  const { kind, view, earlier } = loss;
  if (kind !== 'cpus' && kind !== 'memory') return undefined;
  const field = kind === 'cpus' ? 'cpuPolicy' : 'memoryPolicy';
  const starts = view.kubelet.starts;
  const [first] = startsOf(loss);
  const logged = first && starts.slice(0, starts.indexOf(first)).findLast((start) => start[field])?.[field];
  const [before, after] = [earlier?.kubelet[field] ?? logged, view.kubelet[field]];
  if (!before || !after || before === after) return undefined;
  return {
    cause: 'policy-changed',
    witness: view.sources.checkpoints ? 'checkpoints' : view.sources.log ? 'log' : 'config',
    before,
    after,
  };
}

function changedHardware({ kind, view, earlier }: Loss): Reason | undefined {
  const [then, now] = [earlier, view].map((each) => {
    const part = kind === 'cpus' ? each?.cpus.online : each?.memory.numaNodes.flatMap(({ memory }) => memory);
    return part?.length ? JSON.stringify(part) : null;
  });
  if ((kind !== 'cpus' && kind !== 'memory') || !then || !now || then === now) return undefined;
  return { cause: 'hardware-changed', witness: 'hardware' };
}

function loggedProblem(loss: Loss): Reason | undefined {
  const events = startsOf(loss).flatMap(({ events }) => events);
  const cause = Object.entries(CAUSE_OF_PROBLEM).find(([problem]) =>
    events.some((each) => each.event === 'checkpoint' && each.kind === loss.kind && each.problem === problem),
  )?.[1];
  return cause && { cause, witness: 'log' };
}

function restartedContainer({ finding, kind, since, view, earlier }: Loss): Reason | undefined {
  const hasRestarted =
    (rowOf(finding, view).status?.restarts ?? 0) > ((earlier && rowOf(finding, earlier).status?.restarts) ?? 0);
  const { kubeletStartedAt } = view;
  const isSameKubelet = !kubeletStartedAt || !since || Date.parse(kubeletStartedAt) <= Date.parse(since);
  if (!hasRestarted || !isSameKubelet || (kind !== 'cpus' && kind !== 'memory')) return undefined;
  return { cause: 'container-restarted', witness: 'pods' };
}

const STALE_LOG = "The log that was given does not have this kubelet's start, so it cannot show the cause.";

/** Gives a loss its cause, where the evidence shows it. `earlier` is BEFORE, in a diff. */
export function withCause(finding: Finding, view: NodeView, earlier: NodeView | null): Finding {
  const isLoss = LOSSES.includes(finding.code) && finding.severity !== 'note';
  if (!isLoss || finding.cause !== null || finding.resource === null) return finding;
  const kind = kindOfResource(finding.resource);
  const times = [finding, ...finding.otherHolders].flatMap((holder) => allocatedAt(rowOf(holder, view), kind) ?? []);
  const since = earlier?.capturedAt ?? times.sort()[0] ?? null;
  const loss = { finding, kind, since, view, earlier };
  const reason = changedPolicy(loss) ?? changedHardware(loss) ?? loggedProblem(loss) ?? restartedContainer(loss);
  if (!reason)
    return view.sources.log && !view.kubelet.start ? { ...finding, hint: `${finding.hint} ${STALE_LOG}` } : finding;
  const explained = { ...finding, cause: reason.cause, witnesses: unique([...finding.witnesses, reason.witness]) };
  return { ...explained, hint: `${whyLost(explained, reason)} ${finding.hint}` };
}

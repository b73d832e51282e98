// A reason for the kubelet to refuse a CPU or memory checkpoint, and what it costs to mend.

import { CPU } from '../../../model/allocation.ts';
import { CHECKPOINT_NAMES, checkpointOf } from '../../../model/checkpoint.ts';
import type { EvidenceName } from '../../../model/evidence.ts';
import { type Cause, newFinding } from '../../../model/finding.ts';
import { refusedCheckpoints } from '../../../model/kubelet-starts.ts';
import { someOf } from '../../../model/phrases.ts';
import { isTerminal, podLabel } from '../../../model/pod.ts';
import type { Checkpoint } from '../../../model/schema/checkpoint.ts';
import type { CheckpointEvent } from '../../../model/schema/log.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { ResourceKind } from '../../../model/snapshot.ts';
import type { NodeView } from '../../../view/index.ts';
import { currentStart } from '../../../view/kubelet.ts';

export interface Fault {
  /** A whole sentence. */
  text: string;
  /** Besides the checkpoint. */
  witness?: EvidenceName;
  cause?: Cause;
  cpuIds?: number[];
  /** The setting that podres cannot see, and that would explain it. */
  unless?: string;
  /** A way out that loses nothing. */
  undo?: string;
}

const PINNED = { cpus: 'CPUs', memory: 'memory', devices: 'devices', claims: 'claims' };

function lossOf(kind: ResourceKind, view: NodeView): string {
  const pods = checkpointOf(view.snapshot, kind)?.pods.filter(({ phase }) => !isTerminal(phase));
  if (pods?.length === 0) return 'It records no pod, so nothing is lost.';
  const owners = pods ? someOf(pods.map(podLabel), 3) : 'every pod';
  return `That loses the record of the ${PINNED[kind]} of ${owners}: a pod that is not drained can get others, or none.`;
}

export function moveAway(kind: ResourceKind, view: NodeView): string {
  return `Drain the node, move ${CHECKPOINT_NAMES[kind]} away, and start the kubelet. ${lossOf(kind, view)}`;
}

export function refusalsOf(view: NodeView): CheckpointEvent[] {
  // A kubelet that does not answer may have started again since its socket was made.
  return refusedCheckpoints(view.evidence.list ? currentStart(view) : view.evidence.log?.starts.at(-1));
}

export function findingOf(kind: ResourceKind, fault: Fault, view: NodeView): Finding {
  const isRefused = refusalsOf(view).some((refusal) => refusal.kind === kind);
  const unless = isRefused ? undefined : fault.unless;
  const outcome = isRefused
    ? 'The kubelet has refused to start with this file'
    : `The kubelet will not start with this file${unless ? `, unless ${unless}` : ''}`;
  const witnesses: (EvidenceName | undefined)[] = ['checkpoints', fault.witness, isRefused ? 'log' : undefined];
  return newFinding({
    code: 'checkpoint-invalid',
    severity: unless ? 'warning' : 'fault',
    certainty: unless ? 'probable' : 'sure',
    resource: { cpus: CPU, memory: 'memory', devices: null, claims: null }[kind],
    ids: fault.cpuIds?.map(String) ?? [],
    witnesses: witnesses.flatMap((name) => name ?? []),
    cause: unless ? null : (fault.cause ?? null),
    message: `${fault.text} ${outcome}.`,
    hint: moveAway(kind, view) + (fault.undo ? ` Or ${fault.undo}, which loses nothing.` : ''),
  });
}

/** `configured` is undefined where no configuration was read, and null where what was read does not say. */
export function policyFault(
  { kind, policy }: Checkpoint,
  configured: string | null | undefined,
  view: NodeView,
): Fault | null {
  if (policy === null || configured === undefined) return null;
  const written = `${CHECKPOINT_NAMES[kind]} was written under the policy ${policy}`;
  const change = { witness: 'config', cause: 'policy-changed', undo: `set the policy back to ${policy}` } as const;
  if (configured !== null) {
    const isSame = configured.toLowerCase() === policy.toLowerCase();
    return isSame ? null : { ...change, text: `${written}, and the configuration says ${configured}.` };
  }
  // A kubelet that answers has probably got its policy from a flag.
  if (policy.toLowerCase() === 'none' || view.evidence.list) return null;
  return { ...change, text: `${written}, and the configuration sets none.`, unless: 'a flag or a drop-in sets it' };
}

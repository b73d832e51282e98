import { checkpointOf } from '../../model/checkpoint.ts';
import type { ResourceKind } from '../../model/snapshot.ts';
import type { NodeView } from '../../view/index.ts';
import { cpuFaults } from './cpus.ts';
import type { Fault } from './fault.ts';
import { memoryFaults } from './memory.ts';

/** What the files show, without the log. */
export function faultsOf(kind: ResourceKind, view: NodeView): Fault[] {
  const checkpoint = checkpointOf(view.snapshot, kind);
  if (checkpoint && kind === 'cpus') return cpuFaults(checkpoint, view);
  return checkpoint && kind === 'memory' ? memoryFaults(checkpoint, view) : [];
}

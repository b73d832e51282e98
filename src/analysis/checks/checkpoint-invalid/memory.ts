// The memory manager compares its checkpoint with the machine and the reservations, to the byte.
import { areEqual, sortedNumbers } from '../../../model/collections.ts';
import { someOf } from '../../../model/phrases.ts';
import { formatBytes } from '../../../model/quantity.ts';
import type { Checkpoint, NumaMemory } from '../../../model/schema/checkpoint.ts';
import type { NodeView } from '../../../view/index.ts';
import { type Fault, policyFault } from './fault.ts';

function difference(now: number, recorded: number): string {
  return `${formatBytes(Math.abs(now - recorded))} ${now > recorded ? 'more' : 'less'}`;
}

function hardwareFaults(recorded: NumaMemory[], { evidence }: NodeView): Fault[] {
  const nodes = evidence.hardware?.numaNodes ?? [];
  if (nodes.length === 0) return [];
  const changed = { witness: 'hardware', cause: 'hardware-changed' } as const;
  const [then, now] = [sortedNumbers(recorded.map((each) => each.numaNode)), nodes.map((each) => each.numaNode)];
  if (!areEqual(then, now))
    return [{ text: `memory_manager_state has the NUMA nodes ${then}, and the machine has ${now}.`, ...changed }];
  const moves = nodes.flatMap(({ numaNode, memory }) =>
    memory.flatMap(({ type, bytes }) => {
      const total = recorded.find((each) => each.numaNode === numaNode && each.type === type)?.totalBytes ?? 0;
      return bytes === total ? [] : `NUMA node ${numaNode} has ${difference(bytes, total)} ${type}`;
    }),
  );
  return moves.length > 0
    ? [{ text: `${someOf(moves, 4, ' and ')} than memory_manager_state records.`, ...changed }]
    : [];
}

function reservationFaults(recorded: NumaMemory[], { evidence }: NodeView): Fault[] {
  const reserved = evidence.config?.reservedMemory;
  if (!reserved?.length) return [];
  const changes = recorded.flatMap(({ numaNode, type, reservedBytes }) => {
    const bytes = reserved.find((each) => each.numaNode === numaNode && each.type === type)?.bytes ?? 0;
    return bytes === reservedBytes ? [] : `${difference(bytes, reservedBytes)} ${type} on NUMA node ${numaNode}`;
  });
  if (changes.length === 0) return [];
  const text = `The configuration reserves ${someOf(changes, 4, ' and ')} than memory_manager_state records.`;
  return [{ text, witness: 'config', cause: 'policy-changed', undo: 'set reservedMemory back' }];
}

export function memoryFaults(checkpoint: Checkpoint, view: NodeView): Fault[] {
  const changed = policyFault(checkpoint, view.evidence.config?.memoryPolicy, view);
  if (changed) return [changed];
  const recorded = checkpoint.numaMemory;
  if (recorded.length === 0 || checkpoint.policy !== 'Static') return [];
  return [...hardwareFaults(recorded, view), ...reservationFaults(recorded, view)];
}

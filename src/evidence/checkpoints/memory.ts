// memory_manager_state, formats v1 to v3.
import * as v from 'valibot';
import type { Tree } from '../../formats/tree.ts';
import { mapOf, validated } from '../../formats/validate.ts';
import { compareText, sortedNumbers } from '../../model/collections.ts';
import { checkedId } from '../../model/limits.ts';
import type { Checkpoint, NumaMemory } from '../../model/schema/checkpoint.ts';
import { cpuOrNumaId, wholeNumber } from '../../model/schema/fields.ts';
import type { MemoryBlock } from '../../model/schema/list.ts';
import { newPod } from '../../model/snapshot.ts';
import { embeddedOrWhole, entry, newCheckpoint } from './common.ts';
import { withKeysOf } from './key-case.ts';

const blocks = v.nullable(
  v.array(v.object({ numaAffinity: v.nullable(v.array(cpuOrNumaId), []), type: v.string(), size: wholeNumber })),
  [],
);

const numaState = v.object({
  cells: v.nullish(v.array(cpuOrNumaId), []),
  memoryMap: v.nullish(mapOf(v.object({ total: wholeNumber, systemReserved: wholeNumber, free: wholeNumber })), {}),
});

const schema = v.object({
  policyName: v.string(),
  machineState: v.nullish(mapOf(numaState), {}),
  entries: v.nullish(mapOf(mapOf(blocks)), {}),
  podEntries: v.nullish(mapOf(v.object({ memoryBlocks: blocks })), {}),
});

function memoryOf(saved: v.InferOutput<typeof blocks>): MemoryBlock[] {
  return saved.map(({ numaAffinity, type, size }) => ({ type, bytes: size, numaNodes: numaAffinity }));
}

function numaMemoryOf(machineState: Record<string, v.InferOutput<typeof numaState>>): NumaMemory[] {
  return Object.entries(machineState).flatMap(([id, { cells, memoryMap }]) =>
    Object.entries(memoryMap)
      .sort(([a], [b]) => compareText(a, b))
      .map(([type, { total, systemReserved, free }]) => ({
        numaNode: checkedId(Number(id), 'NUMA node'),
        type,
        totalBytes: total,
        reservedBytes: systemReserved,
        freeBytes: free,
        group: sortedNumbers(cells),
      })),
  );
}

export function readMemoryCheckpoint(document: Tree): Checkpoint {
  const state = validated('memory checkpoint', schema, withKeysOf(schema, embeddedOrWhole(document, 'data')));
  const containers = Object.entries(state.entries).flatMap(([uid, byName]) =>
    Object.entries(byName).map(([name, saved]) => entry(uid, { name, memory: memoryOf(saved) })),
  );
  const pods = Object.entries(state.podEntries).map(([uid, pod]) =>
    newPod({ uid, memory: memoryOf(pod.memoryBlocks) }),
  );
  return newCheckpoint('memory', [...containers, ...pods], {
    policy: state.policyName,
    numaMemory: numaMemoryOf(state.machineState),
  });
}

// memory_manager_state, formats v1 to v3.
import * as v from 'valibot';
import type { Tree } from '../../formats/tree.ts';
import { cpuOrNumaId, mapOf, validated, wholeNumber } from '../../formats/validate.ts';
import { type Checkpoint, type MemoryBlock, newPod } from '../../model/snapshot.ts';
import { embeddedOrWhole, entry, newCheckpoint } from './common.ts';

const blocks = v.nullable(
  v.array(v.object({ numaAffinity: v.nullable(v.array(cpuOrNumaId), []), type: v.string(), size: wholeNumber })),
  [],
);

const schema = v.object({
  policyName: v.string(),
  entries: v.nullish(mapOf(mapOf(blocks)), {}),
  podEntries: v.nullish(mapOf(v.object({ memoryBlocks: blocks })), {}),
});

function memoryOf(saved: v.InferOutput<typeof blocks>): MemoryBlock[] {
  return saved.map(({ numaAffinity, type, size }) => ({ type, bytes: size, numaNodes: numaAffinity }));
}

export function readMemoryCheckpoint(document: Tree): Checkpoint {
  const state = validated('memory checkpoint', schema, embeddedOrWhole(document, 'data'));
  const containers = Object.entries(state.entries).flatMap(([uid, byName]) =>
    Object.entries(byName).map(([name, saved]) => entry(uid, { name, memory: memoryOf(saved) })),
  );
  const pods = Object.entries(state.podEntries).map(([uid, pod]) =>
    newPod({ uid, memory: memoryOf(pod.memoryBlocks) }),
  );
  return newCheckpoint('memory', [...containers, ...pods]);
}

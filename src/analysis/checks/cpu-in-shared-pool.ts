// Fires when the CPU checkpoint has a CPU both pinned and in the shared pool.

import { common, flatMapped } from '../../model/collections.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/node-view.ts';
import { allocationFinding } from '../words.ts';
import type { Check } from './check.ts';
import { checkpointDetails } from './checkpoint-invalid.ts';

function run(view: NodeView): Finding[] {
  const shared = view.cpus.saved?.shared.map(String) ?? [];
  return flatMapped(view.containers, ({ checkpointed }) => checkpointed).flatMap((held) => {
    const ids = held.kind === 'cpus' ? common(held.ids, shared) : [];
    if (ids.length === 0) return [];
    return allocationFinding('cpu-in-shared-pool', { ...held, ids }, checkpointDetails('cpus', view));
  });
}

export const cpuInSharedPool: Check = {
  needs: ['checkpoints'],
  appliesTo: ({ allocations }: NodeView) => allocations.some(({ kind }) => kind === 'cpus'),
  run,
};

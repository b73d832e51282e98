// Fires when the CPU checkpoint has a CPU both pinned and in the shared pool.

import { common, flatMapped } from '../../model/collections.ts';
import { holderOf } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/node-view.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';
import { checkpointDetails } from './checkpoint-invalid.ts';

function run(view: NodeView): Finding[] {
  const shared = view.cpus.saved?.shared.map(String) ?? [];
  return flatMapped(view.containers, ({ checkpointed }) => checkpointed).flatMap(
    ({ kind, pod, container, resource, ids: pinned }) => {
      const ids = kind === 'cpus' ? common(pinned, shared) : [];
      return ids.length > 0
        ? newFinding('cpu-in-shared-pool', {
            ...holderOf(pod, container),
            ...checkpointDetails(kind, view),
            resource,
            ids,
          })
        : [];
    },
  );
}

export const cpuInSharedPool: Check = {
  needs: ['checkpoints'],
  appliesTo: ({ allocations }: NodeView) => allocations.some(({ kind }) => kind === 'cpus'),
  run,
};

// Fires when the CPUs that the kubelet lists for some containers are the shared pool, and not their own.
import { CPU } from '../../model/enums.ts';
import type { NodeView } from '../../view/node-view.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

export const sharedCpuPool: Check = {
  needs: ['list'],
  run: ({ pools }: NodeView) =>
    pools.map(({ key, containerCount }) =>
      newFinding('shared-cpu-pool', { resource: CPU, ids: key.split(','), asked: containerCount }),
    ),
};

// Fires when the CPUs that List shows for some containers are the shared pool, and not their own.
import { CPU } from '../../model/allocation.ts';
import { formatCpuSet } from '../../model/cpu-set.ts';
import { newFinding } from '../../model/finding.ts';
import { counted } from '../../model/phrases.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/index.ts';
import { defineCheck } from './check.ts';

function sharedCpuPools({ pools }: NodeView): Finding[] {
  return pools.map(({ key, containerCount }) => {
    const ids = key.split(',');
    return newFinding({
      code: 'shared-cpu-pool',
      resource: CPU,
      ids,
      message: `CPUs ${formatCpuSet(ids.map(Number))}, listed for ${counted(containerCount, 'container')}, are the shared pool.`,
    });
  });
}

export const sharedCpuPool = defineCheck({
  needs: ['list'],
  run: sharedCpuPools,
});

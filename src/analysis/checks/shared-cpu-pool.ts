import { formatCpuSet } from '../../model/cpu-set.ts';
import { type Finding, newFinding } from '../../model/finding.ts';
import { CPU } from '../../model/holding.ts';
import { counted } from '../../model/phrases.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { cpuKey, v1Containers } from '../cpu-pool.ts';

/** Takes the snapshot as it came, with the pool still in it. */
export function sharedCpuPools(snapshot: Snapshot, pools: Set<string>): Finding[] {
  return [...pools].map((key) => {
    const ids = key.split(',');
    const users = v1Containers(snapshot).filter(({ container }) => cpuKey(container) === key);
    return newFinding({
      code: 'shared-cpu-pool',
      severity: 'note',
      resource: CPU,
      ids,
      message: `CPUs ${formatCpuSet(ids.map(Number))}, listed for ${counted(users.length, 'container')}, are the shared pool.`,
      hint: 'Through 1.22, List shows the pool for every container without exclusive CPUs. It is no allocation.',
    });
  });
}

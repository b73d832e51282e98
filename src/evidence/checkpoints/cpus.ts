// cpu_manager_state, formats v1 to v4.
import * as v from 'valibot';
import type { Tree } from '../../formats/tree.ts';
import { mapOf, validated } from '../../formats/validate.ts';
import { cpuSetParser } from '../../model/cpu-set.ts';
import type { Checkpoint } from '../../model/schema/checkpoint.ts';
import { newPod } from '../../model/snapshot.ts';
import { embeddedOrWhole, entry, newCheckpoint } from './common.ts';
import { withKeysOf } from './key-case.ts';

const schema = v.object({
  policyName: v.nullish(v.string(), null),
  defaultCpuSet: v.string(),
  // By container ID in v1, then by pod UID and container name.
  entries: v.nullish(mapOf(v.union([v.string(), mapOf(v.string())])), {}),
  podEntries: v.nullish(mapOf(v.object({ cpuSet: v.string() })), {}),
});

export function readCpuCheckpoint(document: Tree): Checkpoint {
  const state = validated('CPU checkpoint', schema, withKeysOf(schema, embeddedOrWhole(document, 'data')));
  const parseCpuSet = cpuSetParser();
  const containers = Object.entries(state.entries).flatMap(([key, value]) =>
    typeof value === 'string'
      ? [entry(null, { name: key, cpuIds: parseCpuSet(value) })]
      : Object.entries(value).map(([name, cpuSet]) => entry(key, { name, cpuIds: parseCpuSet(cpuSet) })),
  );
  const pods = Object.entries(state.podEntries).map(([uid, { cpuSet }]) =>
    newPod({ uid, cpuIds: parseCpuSet(cpuSet) }),
  );
  return newCheckpoint('cpus', [...containers, ...pods], {
    policy: state.policyName,
    sharedCpuIds: parseCpuSet(state.defaultCpuSet),
  });
}

// Broken nodes, and their incidents.
import { incidentsOf } from '../../src/analysis/report/report.ts';
import { check } from './analysis.ts';
import { FIRST, node, pod, specs, status } from './nodes.ts';
import { holding, inspected, NVIDIA, offer, running, uuid, visible } from './runtime.ts';

export const ON_THE_NODE = { sourceKind: 'local', typedFlags: [], isNameDoubted: false };

const REJECTION = {
  phase: 'Failed',
  reason: 'UnexpectedAdmissionError',
  rejection: `Pod was rejected: Allocate failed due to no healthy devices present; cannot allocate unhealthy devices ${NVIDIA}, which is unexpected`,
};

/**
 * Node n1 with the GPUs a to f. A pod `has` one in the runtime, and the kubelet `records` one for it.
 * One that has none was rejected, and one that `isOrphan` is known to the runtime alone.
 */
export function gpuNode(pods: Record<string, object>, fields = {}, evidence = {}) {
  const all = Object.entries(pods).map(([key, each]) => ({ name: key, namespace: 'ns', uid: `u${key}`, ...each }));
  const known = all.filter(({ isOrphan }) => !isOrphan);
  const listed = known.map(({ name, namespace, records }) =>
    pod(name, records ? holding(NVIDIA, uuid(records)) : {}, { namespace }),
  );
  const statuses = known.map(({ name, has, records, ...more }) =>
    status(name, 'Running', {
      controller: 'ReplicaSet',
      toleratesTaints: false,
      ...specs({ requests: [{ resource: NVIDIA, count: 1 }], state: has ? 'running' : 'terminated' }),
      ...(!has && REJECTION),
      ...more,
    }),
  );
  const containers = all.flatMap(({ name, namespace, uid, has }) =>
    has ? inspected(name, { namespace, uid, ...visible(uuid(has)) }) : [],
  );
  const snapshot = node(listed, { node: 'n1', ...FIRST, ...offer(NVIDIA, ...[...'abcdef'].map(uuid)), ...fields });
  return running(snapshot, containers, { pods: statuses, ...evidence });
}

export function incidentsIn(snapshot, invoked = {}) {
  return incidentsOf(check(snapshot), { ...ON_THE_NODE, ...invoked });
}

export function commandsOf({ steps }): string[] {
  return steps.flatMap(({ command }) => command ?? []);
}

// What each container was really given, by the container runtime.

import type { Selector } from '../../model/filter.ts';
import type { Runtime } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { type Asking, type EvidenceKind, fullAccessRemedy } from '../kind.ts';
import { runtimeCollector } from './collect.ts';
import { sharesAPod } from './discovery.ts';
import { isInspectOutput, readInspectOutput } from './inspect.ts';
import { offersOf } from './offers.ts';
import { INSPECT_ALL, newRuntime } from './runtime.ts';

function merge(values: Runtime[]): Runtime {
  return newRuntime({
    isWhole: values.some(({ isWhole }) => isWhole),
    pods: values.flatMap(({ pods }) => pods),
    containers: values.flatMap(({ containers }) => containers),
  });
}

/** A file may have only a pod that the kubelet has dropped. A GPU's UUID, unlike a PCI address, is on one node only. */
function forNode(runtime: Runtime, snapshot: Snapshot): Runtime | null {
  if (runtime.isWhole || snapshot.pods.length === 0 || sharesAPod(runtime.pods, snapshot)) return runtime;
  const { named } = offersOf(snapshot);
  const names = runtime.containers.flatMap(({ given }) => given?.deviceNames ?? []);
  return names.some((name) => /^(?:GPU|MIG)-/.test(name) && named(name).length > 0) ? runtime : null;
}

function select(runtime: Runtime, selects: Selector): Runtime {
  const pods = runtime.pods.filter(({ namespace, name }) => selects.pod(namespace, name));
  const containers = runtime.containers.filter(
    ({ namespace, pod, name }) => selects.pod(namespace, pod) && selects.container(name),
  );
  const hidesNothing = pods.length === runtime.pods.length && containers.length === runtime.containers.length;
  return { isWhole: runtime.isWhole && hidesNothing, pods, containers };
}

function remedy({ way, command, kubectl }: Asking): string {
  if (way === 'local') return `${command} --runtime-endpoint CRI_SOCKET`;
  if (way === 'cluster') return fullAccessRemedy(kubectl);
  return `${INSPECT_ALL}; ${command} --with inspect.json`;
}

export const runtimeEvidence: EvidenceKind<Runtime> = {
  scope: 'node',
  recognise: isInspectOutput,
  parse: readInspectOutput,
  collector: runtimeCollector,
  isLive: true,
  merge,
  forNode,
  select,
  identities: ({ pods }: Runtime) => pods.map(({ namespace, name, uid }) => ({ namespace, name, uid })),
  remedy,
};

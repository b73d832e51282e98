// What each container was really given, by the container runtime.

import { devicesIn } from '../../model/allocation.ts';
import { checkpointOf } from '../../model/checkpoint.ts';
import type { Selector } from '../../model/filter.ts';
import { recordedPods } from '../../model/pod.ts';
import type { Runtime } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { parentOf } from '../../model/vendors.ts';
import type { EvidenceKind } from '../kind.ts';
import { isInspectOutput, readInspectOutput } from './inspect.ts';
import { newRuntime, sharesAPod } from './runtime.ts';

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
  const registered = checkpointOf(snapshot, 'devices')?.registered.flatMap(({ ids }) => ids) ?? [];
  const devices = [...(snapshot.allocatable?.devices ?? []), ...devicesIn(recordedPods(snapshot))];
  const known = new Set([...registered, ...devices.map(({ id }) => id)].map((id) => parentOf(id) ?? id));
  const names = runtime.containers.flatMap(({ given }) => given?.deviceNames ?? []);
  return names.some((name) => /^(?:GPU|MIG)-/.test(name) && known.has(name)) ? runtime : null;
}

function select(runtime: Runtime, selects: Selector): Runtime {
  const pods = runtime.pods.filter(({ namespace, name }) => selects.pod(namespace, name));
  const containers = runtime.containers.filter(
    ({ namespace, pod, name }) => selects.pod(namespace, pod) && selects.container(name),
  );
  const hidesNothing = pods.length === runtime.pods.length && containers.length === runtime.containers.length;
  return { isWhole: runtime.isWhole && hidesNothing, pods, containers };
}

export const runtimeEvidence: EvidenceKind<Runtime> = {
  scope: 'node',
  recognise: isInspectOutput,
  parse: readInspectOutput,
  merge,
  forNode,
  select,
  identities: ({ pods }: Runtime) => pods.map(({ namespace, name, uid }) => ({ namespace, name, uid })),
};

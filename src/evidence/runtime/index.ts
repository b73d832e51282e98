// What each container was really given, by the container runtime.

import type { Selector } from '../../model/filter.ts';
import type { Runtime } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { isGpuUuid, parentOf } from '../../model/vendors.ts';
import { knownDevices } from '../hardware.ts';
import type { EvidenceKind } from '../kind.ts';
import { isInspectOutput, readInspectOutput } from './inspect.ts';
import { newRuntime, sharesAPod } from './runtime.ts';

function merge(values: Runtime[]): Runtime {
  return newRuntime({
    name: values.find(({ name }) => name)?.name ?? null,
    isWhole: values.some(({ isWhole }) => isWhole),
    pods: values.flatMap(({ pods }) => pods),
    containers: values.flatMap(({ containers }) => containers),
  });
}

/** A file may have only a pod that the kubelet has dropped. A GPU's UUID, unlike a PCI address, is on one node only. */
function forNode(runtime: Runtime, snapshot: Snapshot): Runtime | null {
  if (runtime.isWhole || snapshot.pods.length === 0 || sharesAPod(runtime.pods, snapshot)) return runtime;
  const known = new Set(knownDevices(snapshot).map(({ id }) => parentOf(id) ?? id));
  const names = runtime.containers.flatMap(({ given }) => given?.deviceNames ?? []);
  return names.some((name) => isGpuUuid(name) && known.has(name)) ? runtime : null;
}

function select(runtime: Runtime, selects: Selector): Runtime {
  const pods = runtime.pods.filter(({ namespace, name }) => selects.pod(namespace, name));
  const containers = runtime.containers.filter(
    ({ namespace, pod, name }) => selects.pod(namespace, pod) && selects.container(name),
  );
  const hidesNothing = pods.length === runtime.pods.length && containers.length === runtime.containers.length;
  return { ...runtime, isWhole: runtime.isWhole && hidesNothing, pods, containers };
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

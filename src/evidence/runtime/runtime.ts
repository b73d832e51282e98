// The container runtime as evidence: the devices that each container really has. Also reads `crictl inspect` output.
import * as v from 'valibot';
import { isTree } from '../../formats/tree.ts';
import { validated } from '../../formats/validate.ts';
import { compareText, groupsOf, indexBy } from '../../model/collections.ts';
import type { Selector } from '../../model/filter.ts';
import { nameKey } from '../../model/identity.ts';
import { recordedPods } from '../../model/pod.ts';
import { wholeNumber } from '../../model/schema/fields.ts';
import { RUNTIME_STATES, type Runtime, type RuntimeContainer, type RuntimePod } from '../../model/schema/runtime.ts';
import type { Snapshot } from '../../model/schema/snapshot.ts';
import { isGpuUuid, parentOf } from '../../model/vendors.ts';
import { knownDevices } from '../hardware.ts';
import type { EvidenceKind } from '../kind.ts';
import { detailsOf, infoSchema, runtimeNameOf } from './info.ts';

/** A container only moves forward in this order. `unknown` ranks below the states that say more. */
const LIFE: RuntimeContainer['state'][] = ['created', 'unknown', 'running', 'exited'];

/** Sorts, and merges each pod's sandboxes. If a container appears twice, its later state wins. */
export function newRuntime({ name, isWhole, pods, containers }: Runtime): Runtime {
  const byAge = pods.toSorted((a, b) => compareText(a.createdAt, b.createdAt) || compareText(a.uid, b.uid));
  const byProgress = containers.toSorted((a, b) => LIFE.indexOf(a.state) - LIFE.indexOf(b.state));
  return {
    name,
    isWhole,
    pods: groupsOf(byAge, ({ uid }) => uid).map((all) => ({ ...all[0], isReady: all.some(({ isReady }) => isReady) })),
    containers: [...indexBy(byProgress, ({ id }) => id).values()].sort(
      (a, b) =>
        compareText(a.namespace, b.namespace) ||
        compareText(a.pod, b.pod) ||
        compareText(a.name, b.name) ||
        a.attempt - b.attempt ||
        compareText(a.id, b.id),
    ),
  };
}

export function sharesAPod(pods: RuntimePod[], snapshot: Snapshot): boolean {
  const known = recordedPods(snapshot);
  const names = new Set(known.map(nameKey));
  const uids = new Set(known.map(({ uid }) => uid));
  return pods.some((pod) => uids.has(pod.uid) || names.has(nameKey(pod)));
}

const STATE_PREFIX = 'CONTAINER_';

/** crictl prints a missing time as the year 1, or as 1970. `Date.parse` can read the year 0001 as 2001. */
const time = v.pipe(
  v.nullish(v.string(), '1970-01-01'),
  v.transform((text) => (text.startsWith('0001-') ? 0 : Date.parse(text))),
  v.finite('expected a time'),
  v.transform((ms) => (ms > 0 ? new Date(ms).toISOString() : null)),
);

const inspectedSchema = v.object({
  status: v.object({
    id: v.string(),
    metadata: v.object({ name: v.string(), attempt: v.nullish(wholeNumber, 0) }),
    state: v.string(),
    createdAt: time,
    startedAt: time,
    finishedAt: time,
    exitCode: v.nullish(v.number(), 0),
    labels: v.object({
      'io.kubernetes.pod.namespace': v.string(),
      'io.kubernetes.pod.name': v.string(),
      'io.kubernetes.pod.uid': v.string(),
    }),
    resources: v.nullish(v.object({ linux: v.nullish(v.object({ cpusetCpus: v.nullish(v.string()) })) })),
  }),
  info: v.nullish(infoSchema, {}),
});

export function isInspectOutput(document: unknown): boolean {
  return [document]
    .flat()
    .some((item) => isTree(item) && isTree(item.status) && String(item.status.state).startsWith(STATE_PREFIX));
}

function runtimeOf({ status, info }: v.InferOutput<typeof inspectedSchema>): Runtime {
  const { id, labels, metadata, createdAt, startedAt, finishedAt } = status;
  const namespace = labels['io.kubernetes.pod.namespace'];
  const pod = labels['io.kubernetes.pod.name'];
  const uid = labels['io.kubernetes.pod.uid'];
  const state = RUNTIME_STATES.find((each) => STATE_PREFIX + each.toUpperCase() === status.state) ?? 'unknown';
  const times = { createdAt, startedAt, finishedAt };
  const exitCode = state === 'exited' ? status.exitCode : null;
  const details = detailsOf(state, info, status.resources?.linux?.cpusetCpus);
  return {
    name: runtimeNameOf(info),
    isWhole: false,
    pods: [{ namespace, name: pod, uid, isReady: state === 'running', createdAt }],
    containers: [{ id, namespace, pod, uid, ...metadata, state, ...times, exitCode, ...details }],
  };
}

export function readInspectOutput(document: unknown): Runtime {
  const what = 'output of crictl inspect';
  const items = Array.isArray(document)
    ? validated(what, v.array(inspectedSchema), document)
    : [validated(what, inspectedSchema, document)];
  return merge(items.map(runtimeOf));
}

function merge(values: Runtime[]): Runtime {
  return newRuntime({
    name: values.find(({ name }) => name)?.name ?? null,
    isWhole: values.some(({ isWhole }) => isWhole),
    pods: values.flatMap(({ pods }) => pods),
    containers: values.flatMap(({ containers }) => containers),
  });
}

/** A file may have only pods that the kubelet no longer lists. A GPU's UUID then identifies the node. */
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

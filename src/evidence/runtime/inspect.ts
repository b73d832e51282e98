// What `crictl inspect` prints: one container, or a list of them.
import * as v from 'valibot';
import { isTree } from '../../formats/tree.ts';
import { validated } from '../../formats/validate.ts';
import { wholeNumber } from '../../model/schema/fields.ts';
import { RUNTIME_STATES, type Runtime, type RuntimeContainer, type RuntimePod } from '../../model/schema/runtime.ts';
import { detailsOf, infoSchema, NO_DETAILS, runtimeNameOf } from './info.ts';
import { newRuntime } from './runtime.ts';

const STATE_PREFIX = 'CONTAINER_';

/** crictl prints a missing time as the year 1, or as 1970. */
const time = v.pipe(
  v.nullish(v.string(), '1970-01-01'),
  v.transform((text) => Date.parse(text)),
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

function entryOf({ status, info }: v.InferOutput<typeof inspectedSchema>): [RuntimePod, RuntimeContainer] {
  const { id, labels, metadata, createdAt, startedAt, finishedAt } = status;
  const namespace = labels['io.kubernetes.pod.namespace'];
  const pod = labels['io.kubernetes.pod.name'];
  const uid = labels['io.kubernetes.pod.uid'];
  const state = RUNTIME_STATES.find((each) => STATE_PREFIX + each.toUpperCase() === status.state) ?? 'unknown';
  const exitCode = state === 'exited' ? status.exitCode : null;
  const details = state === 'running' ? detailsOf(info, status.resources?.linux?.cpusetCpus) : NO_DETAILS;
  return [
    { namespace, name: pod, uid, isReady: state === 'running', createdAt },
    { id, namespace, pod, uid, ...metadata, state, createdAt, startedAt, finishedAt, exitCode, ...details },
  ];
}

export function readInspectOutput(document: unknown): Runtime {
  const what = 'answer of crictl inspect';
  const items = Array.isArray(document)
    ? validated(what, v.array(inspectedSchema), document)
    : [validated(what, inspectedSchema, document)];
  const entries = items.map(entryOf);
  return newRuntime({
    name: items.map(({ info }) => runtimeNameOf(info)).find(Boolean) ?? null,
    isWhole: false,
    pods: entries.map(([pod]) => pod),
    containers: entries.map(([, each]) => each),
  });
}

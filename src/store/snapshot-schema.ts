// Validates saved snapshots, and is the source of their JSON Schemas. A key with a default may be left out.
import * as v from 'valibot';
import { cpuOrNumaId, wholeNumber } from '../formats/validate.ts';
import { APIS, CONTAINER_ROLES, CONTAINER_STATES, FORMAT_VERSION, RESOURCE_KINDS, TOPICS } from '../model/snapshot.ts';

const text = v.string();
const maybeText = v.nullable(text);
const time = v.nullable(v.pipe(text, v.isoTimestamp('expected a time such as 2026-03-01T10:00:00.000Z')));
const ids = v.array(cpuOrNumaId);
const apis = v.array(v.picklist(APIS));

const device = v.object({ resource: text, id: text, numaNodes: ids });
const memory = v.array(v.object({ type: text, bytes: wholeNumber, numaNodes: ids }));

const claimDevice = v.object({
  driver: maybeText,
  pool: maybeText,
  device: maybeText,
  shareId: maybeText,
  cdi: v.array(text),
  repeats: v.optional(v.pipe(wholeNumber, v.minValue(1, 'expected at least 1')), 1),
});

const container = v.object({
  name: maybeText,
  listedBy: v.optional(apis),
  devices: v.array(device),
  cpuIds: ids,
  memory,
  claims: v.array(v.object({ namespace: text, name: text, className: maybeText, devices: v.array(claimDevice) })),
});

const pod = v.object({
  namespace: maybeText,
  name: maybeText,
  uid: maybeText,
  phase: maybeText,
  listedBy: apis,
  cpuIds: ids,
  memory,
  containers: v.array(container),
});
export type SavedPod = v.InferOutput<typeof pod>;

const checkpoint = v.object({
  kind: v.picklist(RESOURCE_KINDS),
  pods: v.array(pod),
  registered: v.array(v.object({ resource: text, ids: v.array(text) })),
  sharedCpuIds: ids,
});

const podStatus = v.object({
  namespace: text,
  name: text,
  uid: maybeText,
  node: maybeText,
  phase: maybeText,
  reason: maybeText,
  rejection: maybeText,
  finishedAt: maybeText,
  containers: v.array(
    v.object({
      name: text,
      role: v.picklist(CONTAINER_ROLES),
      state: v.nullable(v.picklist(CONTAINER_STATES)),
      requests: v.array(v.object({ resource: text, count: wholeNumber })),
      claims: v.optional(v.array(text), []),
    }),
  ),
});

const filter = v.object({
  namespace: maybeText,
  pod: maybeText,
  container: maybeText,
  resource: maybeText,
  holding: v.boolean(),
});

export const snapshotSchema = v.object({
  kind: v.literal('Snapshot'),
  formatVersion: v.literal(FORMAT_VERSION),
  node: maybeText,
  capturedAt: time,
  kubeletStartedAt: time,
  bootId: maybeText,
  apis,
  settled: v.nullable(v.boolean()),
  reports: v.optional(v.array(v.picklist(TOPICS))),
  filters: v.optional(v.array(filter), []),
  caveats: v.optional(v.array(text), []),
  pods: v.array(pod),
  allocatable: v.nullable(v.object({ devices: v.array(device), cpuIds: ids, memory })),
  checkpoints: v.optional(v.array(checkpoint), []),
  podList: v.optional(v.nullable(v.array(podStatus)), null),
  numaCpus: v.optional(v.array(v.object({ numaNode: cpuOrNumaId, cpuIds: ids })), []),
});

export const failuresSchema = v.array(v.object({ node: text, error: text }));

export const snapshotListSchema = v.object({
  kind: v.literal('SnapshotList'),
  formatVersion: v.literal(FORMAT_VERSION),
  items: v.array(snapshotSchema),
  failures: failuresSchema,
});

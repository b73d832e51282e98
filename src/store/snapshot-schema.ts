// Validates saved snapshots, and is the source of their JSON Schemas. A key with a default may be left out.
import * as v from 'valibot';
import { apis, ids } from '../evidence/list/schema.ts';
import { EVIDENCE, EVIDENCE_NAMES } from '../evidence/table.ts';
import { cpuOrNumaId, maybeText, text } from '../formats/validate.ts';
import { CODES } from '../model/catalogue.ts';
import { GAP_CODES } from '../model/gap.ts';
import { FORMAT_VERSION, type Snapshot, TOPICS } from '../model/snapshot.ts';

const time = v.nullable(v.pipe(text, v.isoTimestamp('expected a time such as 2026-03-01T10:00:00.000Z')));

export const evidenceName = v.picklist(EVIDENCE_NAMES);

export const gapSchema = v.object({
  code: v.picklist(GAP_CODES),
  evidence: v.nullable(evidenceName),
  skipped: v.array(v.picklist(CODES)),
  message: text,
  remedy: maybeText,
});

const { list, allocatable, checkpoints, pods, ...others } = EVIDENCE;

const otherEvidence = v.object(
  Object.fromEntries(
    Object.entries<{ schema: v.GenericSchema }>(others).map(([name, { schema }]) => [name, v.optional(schema)]),
  ),
) as v.GenericSchema<unknown, Snapshot['evidence']>;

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
  gaps: v.optional(v.array(gapSchema), []),
  caveats: v.optional(v.array(text), []),
  pods: list.schema,
  allocatable: v.nullable(allocatable.schema),
  checkpoints: v.optional(checkpoints.schema, []),
  podList: v.optional(v.nullable(pods.schema), null),
  numaCpus: v.optional(v.array(v.object({ numaNode: cpuOrNumaId, cpuIds: ids })), []),
  evidence: v.optional(otherEvidence, {}),
});

export const failuresSchema = v.array(v.object({ node: text, error: text }));

export const snapshotListSchema = v.object({
  kind: v.literal('SnapshotList'),
  formatVersion: v.literal(FORMAT_VERSION),
  items: v.array(snapshotSchema),
  failures: failuresSchema,
});

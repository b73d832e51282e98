// The schema of a snapshot. It validates saved files and generates the JSON Schema. A key with a default is optional.
import * as v from 'valibot';
import { CODES } from '../catalogue.ts';
import {
  EVIDENCE_NAMES,
  type EvidenceName,
  FORMAT_VERSION,
  GAP_CODES,
  GAP_REASONS,
  TOPICS,
  type Topic,
} from '../enums.ts';
import { checkpointSchema } from './checkpoint.ts';
import { configSchema } from './config.ts';
import { claimStatusSchema, sliceSchema, taintRuleSchema } from './dra.ts';
import { podEventSchema } from './events.ts';
import { cpuOrNumaId, ids, maybeText, text, texts } from './fields.ts';
import { hardwareSchema } from './hardware.ts';
import { allocatableSchema, apis, podSchema } from './list.ts';
import { logSchema } from './log.ts';
import { nodeStatusSchema } from './node.ts';
import { podStatusSchema } from './pod-list.ts';
import { runtimeSchema } from './runtime.ts';

const time = v.nullable(v.pipe(text, v.isoTimestamp('expected a time such as 2026-03-01T10:00:00.000Z')));

export const evidenceName = v.picklist(EVIDENCE_NAMES);

export const gapSchema = v.object({
  code: v.picklist(GAP_CODES),
  /** Never null where the code is `cannot-tell`. */
  reason: v.optional(v.nullable(v.picklist(GAP_REASONS)), null),
  /** Null unless the code is `evidence-missing`. */
  evidence: v.nullable(evidenceName),
  /** The findings that could not be looked for. */
  skipped: v.array(v.picklist(CODES)),
  message: text,
  /** The command or flag that supplies what is missing. */
  remedy: maybeText,
});

/** Each kind as a snapshot keeps it: an allow-list of fields. */
const evidence = v.object({
  list: v.array(podSchema),
  allocatable: allocatableSchema,
  checkpoints: v.array(checkpointSchema),
  runtime: runtimeSchema,
  hardware: hardwareSchema,
  config: configSchema,
  pods: v.array(podStatusSchema),
  /** In a snapshot, these five have only what is about its node. */
  node: v.array(nodeStatusSchema),
  slices: v.array(sliceSchema),
  taints: v.array(taintRuleSchema),
  claims: v.array(claimStatusSchema),
  events: v.array(podEventSchema),
  log: logSchema,
} satisfies Record<EvidenceName, v.GenericSchema>);

const filter = v.object({
  namespace: maybeText,
  pod: maybeText,
  container: maybeText,
  resource: maybeText,
  holding: v.boolean(),
});

/** Paths are as the node spells them. `unit` is the kubelet's systemd service, and `kubeconfig` is the kubelet's own. */
const installation = v.object({ rootDir: maybeText, unit: maybeText, runtimeSocket: maybeText, kubeconfig: maybeText });

export const snapshotSchema = v.object({
  kind: v.literal('Snapshot'),
  formatVersion: v.literal(FORMAT_VERSION),
  node: maybeText,
  capturedAt: time,
  kubeletStartedAt: time,
  bootId: maybeText,
  /** Empty when the pods come from checkpoints. */
  apis,
  settled: v.nullable(v.boolean()),
  /** Where a file leaves it out, it follows from `apis`. */
  reports: v.optional(v.array(v.picklist(TOPICS))),
  filters: v.optional(v.array(filter), []),
  /** What could not be read. `caveats` has their messages. */
  gaps: v.optional(v.array(gapSchema), []),
  caveats: v.optional(texts, []),
  pods: evidence.entries.list,
  allocatable: v.nullable(evidence.entries.allocatable),
  checkpoints: v.optional(evidence.entries.checkpoints, []),
  podList: v.optional(v.nullable(evidence.entries.pods), null),
  numaCpus: v.optional(v.array(v.object({ numaNode: cpuOrNumaId, cpuIds: ids })), []),
  installation: v.optional(installation),
  /** The kinds that have no key of their own. */
  evidence: v.optional(v.partial(v.omit(evidence, ['list', 'allocatable', 'checkpoints', 'pods'])), {}),
});

const failure = v.object({ node: text, error: text });
export const failuresSchema = v.array(failure);

export const snapshotListSchema = v.object({
  kind: v.literal('SnapshotList'),
  formatVersion: v.literal(FORMAT_VERSION),
  items: v.array(snapshotSchema),
  failures: failuresSchema,
});

export type Gap = v.InferOutput<typeof gapSchema>;
export type Evidence = v.InferOutput<typeof evidence>;
export type Installation = v.InferOutput<typeof installation>;
export type Filter = v.InferOutput<typeof filter>;
export type NodeFailure = v.InferOutput<typeof failure>;
export type Snapshot = v.InferOutput<typeof snapshotSchema> & { reports: Topic[] };
export type SnapshotList = Omit<v.InferOutput<typeof snapshotListSchema>, 'items'> & { items: Snapshot[] };

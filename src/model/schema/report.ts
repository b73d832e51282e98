// The JSON output of `check` and `diff`.
import * as v from 'valibot';
import { CODES, SEVERITIES } from '../catalogue.ts';
import { CAUSES, FORMAT_VERSION, VERDICTS } from '../enums.ts';
import { maybeText, text, texts, wholeNumber } from './fields.ts';
import { incidentSchema } from './incident.ts';
import { NODE_STATES } from './node.ts';
import { evidenceName, failuresSchema, gapSchema } from './snapshot.ts';

export const holderSchema = v.object({ namespace: maybeText, pod: maybeText, uid: maybeText, container: maybeText });

/** In a report, a gap that several nodes have is given once. */
const reportedGap = v.object({ ...gapSchema.entries, nodes: texts });

/** The keys in which every output says what was and was not read. */
export const coverageEntries = {
  /** What was read on every node. */
  evidence: v.array(evidenceName),
  gaps: v.array(reportedGap),
  failures: failuresSchema,
};

const finding = v.object({
  code: v.picklist(CODES),
  severity: v.picklist(SEVERITIES),
  /** `probable`: something harmless, which podres cannot rule out, looks the same. */
  certainty: v.picklist(['sure', 'probable']),
  node: maybeText,
  ...holderSchema.entries,
  resource: maybeText,
  ids: texts,
  previousIds: texts,
  otherHolders: v.array(holderSchema),
  /**
   * The number of entries for `duplicate-entries`, and of missing devices for `request-unmet` and `unhealthy-devices`.
   */
  count: v.nullable(wholeNumber),
  /** The sources that show it. */
  witnesses: v.array(evidenceName),
  /** Null unless the evidence shows it. */
  cause: v.nullable(v.picklist(CAUSES)),
  message: text,
  hint: text,
});

/** One row of a diff: what one container had of one resource, and what it has now. */
const change = v.object({
  node: maybeText,
  namespace: maybeText,
  /** Null for what the node offers. */
  pod: maybeText,
  container: maybeText,
  /** Null for a pod that holds nothing. */
  resource: maybeText,
  change: v.picklist(['added', 'removed', 'changed']),
  before: texts,
  after: texts,
  /** Null unless only the counts are known. */
  beforeCount: v.nullable(wholeNumber),
  afterCount: v.nullable(wholeNumber),
  /** The code of the most severe finding about the row. */
  code: v.picklist(CODES),
});

/** The rows that are neither healthy nor unknown have a warning or a fault. */
const rowCounts = v.object({ total: wholeNumber, healthy: wholeNumber, unknown: wholeNumber });
const accounted = v.object({ devices: rowCounts, containers: rowCounts });
/** Null for a node in normal service, and where its Node was not read. */
export const nodeState = v.nullable(v.picklist(NODE_STATES));
const verdict = v.picklist(VERDICTS);

export const reportSchema = v.object({
  kind: v.literal('Report'),
  formatVersion: v.literal(FORMAT_VERSION),
  verdict,
  accounted,
  nodes: v.array(v.object({ node: maybeText, nodeState, verdict, accounted })),
  findings: v.array(finding),
  /** Every warning and fault is in exactly one. The worst come first. */
  incidents: v.array(incidentSchema),
  ...coverageEntries,
  /** The gaps as sentences. */
  caveats: texts,
  /** `diff` only. */
  changes: v.optional(v.array(change)),
  kubeletRestarted: v.optional(v.nullable(v.boolean())),
  rebooted: v.optional(v.nullable(v.boolean())),
  /** `diff` only: the warnings and faults of BEFORE that are over in AFTER. */
  resolved: v.optional(v.array(finding)),
});

export type Holder = v.InferOutput<typeof holderSchema>;
export type ReportedGap = v.InferOutput<typeof reportedGap>;
export type Accounted = v.InferOutput<typeof accounted>;
export type Finding = v.InferOutput<typeof finding>;
export type Report = v.InferOutput<typeof reportSchema>;

export type Change = v.InferOutput<typeof change>;

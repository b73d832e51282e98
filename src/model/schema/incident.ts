// The warnings and faults that one event has caused on one node, and the steps that repair it.
import * as v from 'valibot';
import { CAUSES } from '../enums.ts';
import { maybeText, text, texts, wholeNumber } from './fields.ts';

/** In the order in which they are shown and repaired. */
export const INCIDENT_KINDS = [
  'checkpoint-refused',
  'forgotten',
  'orphaned',
  'self-assigned',
  'shared',
  'offered-twice',
  'plugin-down',
  'device-unavailable',
  'device-missing',
  'start-blocked',
  'rejected',
  'release-blocked',
  'unpinned',
  'pinning-not-applied',
  'checkpoint-mismatch',
  'released',
  'restart-risk',
  'unexpected-pods',
  'unexplained',
] as const;
export type IncidentKind = (typeof INCIDENT_KINDS)[number];

/** `command` is for a POSIX shell. It is null where a person has to decide what to do. */
const step = v.object({ text, command: maybeText });

/** A device on which the runtime and the kubelet disagree, with the pods that each has for it. */
const disputedDevice = v.object({ resource: text, id: text, given: texts, recorded: texts });

export const incidentSchema = v.object({
  node: maybeText,
  severity: v.picklist(['warning', 'fault']),
  kind: v.picklist(INCIDENT_KINDS),
  cause: v.nullable(v.picklist(CAUSES)),
  /** Indexes into the report's findings. The other keys also cover what the filters and `--ignore` leave out. */
  findings: v.array(wholeNumber),
  /** The worst effect, in a few words. */
  title: text,
  summary: text,
  /** What happened and why, in sentences. */
  details: texts,
  pods: texts,
  devices: v.array(disputedDevice),
  /** In order. The last is the check that confirms the repair, or gives the remaining steps. */
  steps: v.array(step),
});

export type RepairStep = v.InferOutput<typeof step>;
export type DisputedDevice = v.InferOutput<typeof disputedDevice>;
export type Incident = v.InferOutput<typeof incidentSchema>;

/** An incident as `watch` reports it. An update has only the new details, and steps only if they have changed. */
export type IncidentNews = Incident & { hasGrown: boolean };

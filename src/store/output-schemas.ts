// The documents that podres prints and never reads. `satisfies` keeps each schema in step with its type.
import * as v from 'valibot';
import { cpuOrNumaId, maybeText, text, wholeNumber } from '../formats/validate.ts';
import { CODES, SEVERITIES } from '../model/catalogue.ts';
import { CAUSES, type Report } from '../model/finding.ts';
import { DEVICE_STATES, type DeviceList } from '../model/inventory.ts';
import { FORMAT_VERSION, RESOURCE_KINDS } from '../model/snapshot.ts';
import { evidenceName, failuresSchema, gapSchema } from './snapshot-schema.ts';

const maybeNumber = v.nullable(wholeNumber);
const ids = v.array(cpuOrNumaId);
const holder = v.object({ namespace: maybeText, pod: maybeText, uid: maybeText, container: maybeText });
const evidenceNames = v.array(evidenceName);
const gaps = v.array(v.object({ ...gapSchema.entries, nodes: v.array(text) }));

const finding = v.object({
  code: v.picklist(CODES),
  severity: v.picklist(SEVERITIES),
  node: maybeText,
  ...holder.entries,
  resource: maybeText,
  ids: v.array(text),
  previousIds: v.array(text),
  otherHolders: v.array(holder),
  count: maybeNumber,
  witnesses: evidenceNames,
  cause: v.nullable(v.picklist(CAUSES)),
  message: text,
  hint: text,
});

export const reportSchema = v.object({
  kind: v.literal('Report'),
  formatVersion: v.literal(FORMAT_VERSION),
  findings: v.array(finding),
  evidence: evidenceNames,
  gaps,
  caveats: v.array(text),
  failures: failuresSchema,
  kubeletRestarted: v.optional(v.nullable(v.boolean())),
  rebooted: v.optional(v.nullable(v.boolean())),
}) satisfies v.GenericSchema<Report>;

export const deviceListSchema = v.object({
  kind: v.literal('DeviceList'),
  formatVersion: v.literal(FORMAT_VERSION),
  devices: v.array(
    v.object({
      node: maybeText,
      resource: text,
      id: text,
      numaNodes: ids,
      state: v.picklist(DEVICE_STATES),
      holders: v.array(v.object({ ...holder.entries, witnesses: evidenceNames })),
    }),
  ),
  totals: v.array(
    v.object({
      node: maybeText,
      resource: text,
      kind: v.picklist(RESOURCE_KINDS),
      allocatable: maybeNumber,
      held: wholeNumber,
      free: maybeNumber,
      unavailable: wholeNumber,
      unrecorded: wholeNumber,
      unknown: wholeNumber,
    }),
  ),
  cpus: v.array(
    v.object({ node: maybeText, numaNode: v.nullable(cpuOrNumaId), heldIds: ids, freeIds: v.nullable(ids) }),
  ),
  memory: v.array(
    v.object({ node: maybeText, type: text, numaNodes: ids, heldBytes: wholeNumber, freeBytes: maybeNumber }),
  ),
  evidence: evidenceNames,
  gaps,
  failures: failuresSchema,
}) satisfies v.GenericSchema<DeviceList>;

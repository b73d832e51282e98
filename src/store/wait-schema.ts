// The document of `wait -o json`. `satisfies` keeps the schema in step with its type.
import * as v from 'valibot';
import { maybeText, text, wholeNumber } from '../formats/validate.ts';
import { OPERATORS, SUBJECTS, type Wait } from '../model/waiting.ts';
import { deviceListSchema } from './output-schemas.ts';

const { formatVersion, devices, evidence, gaps, failures } = deviceListSchema.entries;

const condition = v.object({
  subject: v.picklist(SUBJECTS),
  operator: v.picklist(OPERATORS),
  wanted: wholeNumber,
  count: v.nullable(wholeNumber),
  holds: v.boolean(),
});

const pod = v.object({
  namespace: maybeText,
  name: maybeText,
  uid: maybeText,
  state: maybeText,
  holds: v.array(v.object({ resource: text, ids: v.array(text) })),
});

const node = v.object({
  node: maybeText,
  isMet: v.boolean(),
  waitedMs: wholeNumber,
  awaited: maybeText,
  conditions: v.array(condition),
  pods: v.array(pod),
  devices,
});

export const waitSchema = v.object({
  kind: v.literal('Wait'),
  formatVersion,
  isMet: v.boolean(),
  nodes: v.array(node),
  evidence,
  gaps,
  failures,
}) satisfies v.GenericSchema<Wait>;

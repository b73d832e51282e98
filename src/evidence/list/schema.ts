// A pod as a snapshot keeps it. A key with a default may be left out.
import * as v from 'valibot';
import { cpuOrNumaId, maybeText, text, wholeNumber } from '../../formats/validate.ts';
import { APIS, type Pod } from '../../model/snapshot.ts';

export const ids = v.array(cpuOrNumaId);
export const apis = v.array(v.picklist(APIS));
export const devices = v.array(v.object({ resource: text, id: text, numaNodes: ids }));
export const memory = v.array(v.object({ type: text, bytes: wholeNumber, numaNodes: ids }));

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
  devices,
  cpuIds: ids,
  memory,
  claims: v.array(v.object({ namespace: text, name: text, className: maybeText, devices: v.array(claimDevice) })),
});

/** A container without `listedBy` gets its pod's when the snapshot is restored. */
export const podSchema = v.object({
  namespace: maybeText,
  name: maybeText,
  uid: maybeText,
  phase: maybeText,
  listedBy: apis,
  cpuIds: ids,
  memory,
  containers: v.array(container),
}) as v.GenericSchema<unknown, Pod>;

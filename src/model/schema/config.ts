// The few settings of a KubeletConfiguration that decide what is pinned.
import * as v from 'valibot';
import { cpuOrNumaId, maybeText, wholeNumber } from './fields.ts';

/** Null means unknown, not the default: the setting was in no file that was read, but a flag may set it. */
export const configSchema = v.object({
  cpuPolicy: maybeText,
  memoryPolicy: maybeText,
  topologyPolicy: maybeText,
  topologyScope: maybeText,
  reservedCpuIds: v.nullable(v.array(cpuOrNumaId)),
  reservedMemory: v.nullable(v.array(v.object({ numaNode: cpuOrNumaId, type: v.string(), bytes: wholeNumber }))),
  cpuOptions: v.record(v.string(), v.boolean()),
  gates: v.record(v.string(), v.boolean()),
});

export type Config = v.InferOutput<typeof configSchema>;

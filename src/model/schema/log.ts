// What is kept of a kubelet's log: each start, with the events that podres recognises. Log lines are not kept.
import * as v from 'valibot';
import { RESOURCE_KINDS } from '../enums.ts';
import { deviceProblemSchema, refusalSchema } from './events.ts';
import { maybeText, text, wholeNumber } from './fields.ts';

/** `03-04T10:00:07.118`. klog writes neither the year nor the time zone. */
const time = v.nullable(v.pipe(v.string(), v.regex(/^\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}$/, 'expected a time')));

const PROBLEMS = [
  'missing',
  'corrupt',
  'policy-differs',
  'cpus-differ',
  'memory-differs',
  'reserved-cpus-differ',
  'pool-overlaps',
  'pool-empty',
] as const;

/** An event's last occurrence. */
const when = { time: v.optional(time, null) };
const pod = { namespace: text, name: text, uid: maybeText };

const eventSchema = v.variant('event', [
  v.object({
    event: v.literal('checkpoint'),
    kind: v.picklist(RESOURCE_KINDS),
    problem: v.picklist(PROBLEMS),
    ...when,
  }),
  // `isSecond`: another plugin for this resource was still connected.
  v.object({
    event: v.literal('plugin-registered'),
    resource: text,
    isSecond: v.optional(v.boolean(), false),
    ...when,
  }),
  v.object({ event: v.literal('plugin-devices'), resource: text, count: wholeNumber, ...when }),
  v.object({ event: v.literal('plugin-gone'), resource: text, ...when }),
  v.object({ event: v.literal('pod-refused'), ...pod, reason: text, refusal: refusalSchema, ...when }),
  v.object({ event: v.literal('pod-blocked'), ...pod, problem: deviceProblemSchema, firstTime: when.time, ...when }),
]);

const startSchema = v.object({
  /** The time of "Started kubelet", when the socket is created. Without that line, the first recognised line. */
  time,
  /** False if the log begins after this start. */
  isSeen: v.boolean(),
  host: maybeText,
  node: maybeText,
  version: maybeText,
  cpuPolicy: maybeText,
  memoryPolicy: maybeText,
  topologyPolicy: maybeText,
  /** In the order of their last occurrences. */
  events: v.array(eventSchema),
});

export const logSchema = v.object({ starts: v.array(startSchema) });

export type LogEvent = v.InferOutput<typeof eventSchema>;
export type CheckpointEvent = Extract<LogEvent, { event: 'checkpoint' }>;
export type RefusedPod = Extract<LogEvent, { event: 'pod-refused' }>;
export type KubeletStart = v.InferOutput<typeof startSchema>;
/** Oldest first. */
export type Log = v.InferOutput<typeof logSchema>;

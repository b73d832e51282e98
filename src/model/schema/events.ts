// What is kept of Warning Events about pods. Messages are dropped, because a driver's error can contain secrets.
import * as v from 'valibot';
import { REFUSAL_KINDS } from '../refusal.ts';
import { maybeText, optionalText, text, texts } from './fields.ts';

/** Why a device or claim keeps a pod from starting or ending. Events, pod statuses and the log all report this. */
export const deviceProblemSchema = v.object({
  /** `unrelated`: the pod now waits for an image, a volume or its own command, so an earlier error is over. */
  kind: v.picklist([
    'driver-unregistered',
    'prepare-failed',
    'cdi-missing',
    'device-node-missing',
    'unprepare-failed',
    'sandbox-failed',
    'create-failed',
    'unrelated',
  ]),
  driver: maybeText,
  /** Its name, without the namespace. */
  claim: maybeText,
  /** The CDI names, device names or paths that the message has. */
  devices: texts,
  /** Another claim that the driver or the kubelet still reserves the device for. */
  otherClaimUid: maybeText,
});

export const refusalSchema = v.object({ kind: v.picklist(REFUSAL_KINDS), resource: maybeText });

export const podEventSchema = v.object({
  namespace: text,
  name: text,
  uid: maybeText,
  /** The node whose kubelet reported it. */
  node: optionalText,
  reason: text,
  /** The latest occurrence. */
  time: maybeText,
  firstTime: optionalText,
  problem: v.nullable(deviceProblemSchema),
  refusal: v.nullable(refusalSchema),
});

export type DeviceProblem = v.InferOutput<typeof deviceProblemSchema>;
export type PodEvent = v.InferOutput<typeof podEventSchema>;

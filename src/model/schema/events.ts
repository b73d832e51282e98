// What is kept of the Warning Events about pods. Never a message: a driver's error can quote anything.
import * as v from 'valibot';
import { REFUSAL_KINDS } from '../refusal.ts';
import { maybeText, optionalText, text, texts } from './fields.ts';

/** Why a device or claim keeps a pod from starting or ending. Events, pod statuses and the log tell it alike. */
export const deviceProblemSchema = v.object({
  /** `unrelated`: the pod has got as far as an image, a volume or its own command, and so an earlier error is over. */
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
  /** The claim that the driver or the kubelet still keeps the device for. */
  otherClaimUid: maybeText,
});

export const refusalSchema = v.object({ kind: v.picklist(REFUSAL_KINDS), resource: maybeText });

export const podEventSchema = v.object({
  namespace: text,
  name: text,
  uid: maybeText,
  /** Of the kubelet that reported it. */
  node: optionalText,
  reason: text,
  /** Of its latest occurrence. */
  time: maybeText,
  firstTime: optionalText,
  problem: v.nullable(deviceProblemSchema),
  refusal: v.nullable(refusalSchema),
});

export type DeviceProblem = v.InferOutput<typeof deviceProblemSchema>;
export type PodEvent = v.InferOutput<typeof podEventSchema>;

// The schema of the Pod fields that podres reads.

import * as v from 'valibot';
import { isTree } from '../../formats/tree.ts';
import { optionalObject, textOrNull } from '../../formats/validate.ts';
import { text } from '../../model/schema/fields.ts';

/** Checked in place: a pod has many of these, and copying them would take a twentieth of the time for a cluster. */
const quantities = v.nullish(
  v.custom<Record<string, string | number>>(
    (input) =>
      isTree(input) && Object.values(input).every((each) => typeof each === 'string' || typeof each === 'number'),
  ),
  {},
);
/** A tool that converts or templates a pod list may quote its numbers. */
const integer = v.union([v.number(), v.pipe(text, v.regex(/^-?\d+$/), v.transform(Number))]);

function listOf<Entries extends v.ObjectEntries>(
  entries: Entries,
): v.NullishSchema<v.ArraySchema<v.ObjectSchema<Entries, undefined>, undefined>, readonly []> {
  return v.nullish(v.array(v.object(entries)), []);
}

const containerSpecs = listOf({
  name: text,
  restartPolicy: textOrNull,
  resources: optionalObject({
    limits: quantities,
    requests: quantities,
    claims: listOf({ name: text, request: textOrNull }),
  }),
});

const state = v.nullish(
  v.object({
    reason: textOrNull,
    message: textOrNull,
    startedAt: textOrNull,
    finishedAt: textOrNull,
    exitCode: v.nullish(integer, null),
  }),
);

const containerStatuses = listOf({
  name: text,
  containerID: textOrNull,
  restartCount: v.nullish(v.pipe(integer, v.safeInteger(), v.minValue(0)), 0),
  state: optionalObject({ waiting: state, running: state, terminated: state }),
  lastState: optionalObject({ terminated: state }),
  allocatedResources: quantities,
  allocatedResourcesStatus: listOf({ name: text, resources: listOf({ resourceID: text, health: textOrNull }) }),
});

const claimNames = listOf({ name: text, resourceClaimName: textOrNull });

export const podObject = v.object({
  metadata: v.object({
    name: text,
    namespace: v.nullish(text, 'default'),
    uid: textOrNull,
    creationTimestamp: textOrNull,
    deletionTimestamp: textOrNull,
    finalizers: v.nullish(v.array(text), []),
    labels: optionalObject({ 'pod-template-hash': textOrNull }),
    ownerReferences: listOf({ kind: text, name: textOrNull, controller: v.nullish(v.boolean(), false) }),
    annotations: optionalObject({ 'kubernetes.io/config.hash': textOrNull }),
  }),
  spec: optionalObject({
    nodeName: textOrNull,
    restartPolicy: textOrNull,
    terminationGracePeriodSeconds: v.optional(v.unknown()),
    containers: containerSpecs,
    initContainers: containerSpecs,
    resources: optionalObject({ limits: quantities, requests: quantities }),
    resourceClaims: claimNames,
    tolerations: listOf({ key: textOrNull, effect: textOrNull }),
    volumes: listOf({ hostPath: v.nullish(v.object({ path: textOrNull })) }),
    schedulingGates: listOf({}),
  }),
  status: optionalObject({
    phase: textOrNull,
    reason: textOrNull,
    message: textOrNull,
    qosClass: textOrNull,
    startTime: textOrNull,
    conditions: listOf({ type: textOrNull, status: v.unknown() }),
    containerStatuses,
    initContainerStatuses: containerStatuses,
    resourceClaimStatuses: claimNames,
    extendedResourceClaimStatus: optionalObject({
      resourceClaimName: textOrNull,
      requestMappings: listOf({ containerName: text, resourceName: text, requestName: textOrNull }),
    }),
  }),
});

export type PodObject = v.InferOutput<typeof podObject>;

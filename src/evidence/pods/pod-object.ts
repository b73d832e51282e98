// The parts of a Pod object that podres looks at. No other key is ever read.
import * as v from 'valibot';
import { mapOf } from '../../formats/validate.ts';

const text = v.string();
const maybeText = v.nullish(text, null);
const quantities = v.nullish(mapOf(v.union([text, v.number()])), {});

function listOf<Entries extends v.ObjectEntries>(
  entries: Entries,
): v.NullishSchema<v.ArraySchema<v.ObjectSchema<Entries, undefined>, undefined>, readonly []> {
  return v.nullish(v.array(v.object(entries)), []);
}

const containerSpecs = listOf({
  name: text,
  restartPolicy: maybeText,
  resources: v.nullish(
    v.object({ limits: quantities, requests: quantities, claims: listOf({ name: text, request: maybeText }) }),
    {},
  ),
});

const state = v.nullish(
  v.object({ startedAt: maybeText, finishedAt: maybeText, exitCode: v.nullish(v.number(), null) }),
);

const containerStatuses = listOf({
  name: text,
  containerID: maybeText,
  restartCount: v.nullish(v.pipe(v.number(), v.safeInteger(), v.minValue(0)), 0),
  state: v.nullish(v.object({ waiting: state, running: state, terminated: state }), {}),
});

const claimNames = listOf({ name: text, resourceClaimName: maybeText });

export const podObject = v.object({
  metadata: v.object({
    name: text,
    namespace: v.nullish(text, 'default'),
    uid: maybeText,
    creationTimestamp: maybeText,
    deletionTimestamp: maybeText,
    annotations: v.nullish(v.object({ 'kubernetes.io/config.hash': maybeText }), {}),
  }),
  spec: v.nullish(
    v.object({
      nodeName: maybeText,
      restartPolicy: maybeText,
      containers: containerSpecs,
      initContainers: containerSpecs,
      resources: v.nullish(v.object({ limits: quantities, requests: quantities }), {}),
      resourceClaims: claimNames,
    }),
    {},
  ),
  status: v.nullish(
    v.object({
      phase: maybeText,
      reason: maybeText,
      message: maybeText,
      qosClass: maybeText,
      conditions: listOf({ type: maybeText, status: v.unknown() }),
      containerStatuses,
      initContainerStatuses: containerStatuses,
      resourceClaimStatuses: claimNames,
      extendedResourceClaimStatus: v.nullish(
        v.object({
          resourceClaimName: maybeText,
          requestMappings: listOf({ containerName: text, resourceName: text, requestName: maybeText }),
        }),
        {},
      ),
    }),
    {},
  ),
});

export type PodObject = v.InferOutput<typeof podObject>;

// The pod list as a snapshot keeps it. A key with a default may be left out.
import * as v from 'valibot';
import { maybeText, text, wholeNumber } from '../../formats/validate.ts';
import { CONTAINER_ROLES, CONTAINER_STATES } from '../../model/snapshot.ts';

const optionalText = v.optional(maybeText, null);

const container = v.object({
  name: text,
  role: v.picklist(CONTAINER_ROLES),
  state: v.nullable(v.picklist(CONTAINER_STATES)),
  requests: v.array(v.object({ resource: text, count: wholeNumber })),
  claims: v.optional(v.array(text), []),
  claimRequests: v.optional(v.array(v.object({ alias: text, request: maybeText })), []),
  claimedResources: v.optional(v.array(text), []),
  milliCpus: v.optional(v.nullable(wholeNumber), null),
  memory: v.optional(v.array(v.object({ type: text, bytes: wholeNumber })), []),
  id: optionalText,
  restarts: v.optional(wholeNumber, 0),
  startedAt: optionalText,
  finishedAt: optionalText,
  exitCode: v.optional(v.nullable(v.number()), null),
});

export const podListSchema = v.array(
  v.object({
    namespace: text,
    name: text,
    uid: maybeText,
    node: maybeText,
    phase: maybeText,
    reason: maybeText,
    rejection: maybeText,
    createdAt: optionalText,
    finishedAt: maybeText,
    restartPolicy: optionalText,
    qosClass: optionalText,
    isDeleted: v.optional(v.boolean(), false),
    claimNames: v.optional(v.array(v.object({ alias: text, name: text })), []),
    containers: v.array(container),
  }),
);

// The kubelet's four state files.

import * as v from 'valibot';
import { cpuOrNumaId, maybeText, text, wholeNumber } from '../../formats/validate.ts';
import { indexBy } from '../../model/collections.ts';
import type { Selector } from '../../model/filter.ts';
import { holdingsOf } from '../../model/holding.ts';
import { selectPods } from '../../model/select.ts';
import { type Checkpoint, RESOURCE_KINDS, type ResourceKind, type Snapshot } from '../../model/snapshot.ts';
import { type Asking, type EvidenceKind, fullAccessRemedy } from '../kind.ts';
import { ids, podSchema } from '../list/schema.ts';
import { checkpointCollector } from './collect.ts';
import { checkpointReader, readCheckpoint } from './read.ts';

const texts = v.array(text);

const numaMemory = v.object({
  numaNode: cpuOrNumaId,
  type: text,
  totalBytes: wholeNumber,
  reservedBytes: wholeNumber,
  freeBytes: wholeNumber,
  group: ids,
});

const grant = v.object({
  uid: text,
  container: text,
  resource: text,
  ids: texts,
  deviceNodes: texts,
  deviceNames: texts,
});

const checkpoint = v.object({
  kind: v.picklist(RESOURCE_KINDS),
  pods: v.array(podSchema),
  registered: v.array(v.object({ resource: text, ids: texts })),
  sharedCpuIds: ids,
  policy: v.optional(maybeText, null),
  numaMemory: v.optional(v.array(numaMemory), []),
  grants: v.optional(v.array(grant), []),
  claimRequests: v.optional(
    v.array(v.object({ namespace: text, claim: text, driver: text, id: text, requests: texts })),
    [],
  ),
});

function select(checkpoint: Checkpoint, selects: Selector): Checkpoint {
  const pods = selectPods(checkpoint.pods, selects);
  const uids = new Set(pods.map(({ uid }) => uid));
  return {
    ...checkpoint,
    pods,
    grants: checkpoint.grants.filter(
      ({ uid, container, resource }) => uids.has(uid) && selects.container(container) && selects.resource(resource),
    ),
    claimRequests: checkpoint.claimRequests.filter(({ driver }) => selects.resource(driver)),
  };
}

function latestOfEachKind(values: Checkpoint[][]): Checkpoint[] {
  const byKind = indexBy(values.flat(), ({ kind }) => kind);
  return RESOURCE_KINDS.flatMap((kind) => byKind.get(kind) ?? []);
}

function remedy({ way, command, kubectl }: Asking): string {
  if (way === 'cluster') return fullAccessRemedy(kubectl);
  return way === 'file' ? `${command} --with CHECKPOINT` : `${command} --host-root /`;
}

export const checkpointEvidence: EvidenceKind<Checkpoint[]> = {
  title: 'the checkpoints',
  scope: 'node',
  schema: v.array(checkpoint),
  recognise: (document: unknown) => checkpointReader(document) !== null,
  parse: (document: unknown) => [readCheckpoint(document)],
  collector: checkpointCollector,
  merge: latestOfEachKind,
  forNode: (checkpoints: Checkpoint[]) => checkpoints,
  select: (checkpoints: Checkpoint[], selects: Selector) => checkpoints.map((each) => select(each, selects)),
  holdings: (checkpoints: Checkpoint[]) => checkpoints.flatMap(({ pods }) => pods.flatMap(holdingsOf)),
  remedy,
};

export function checkpointOf(snapshot: Snapshot, kind: ResourceKind): Checkpoint | undefined {
  return snapshot.checkpoints.find((checkpoint) => checkpoint.kind === kind);
}

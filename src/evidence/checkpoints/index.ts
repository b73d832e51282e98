// The kubelet's state files.

import { indexBy } from '../../model/collections.ts';
import type { Selector } from '../../model/filter.ts';
import type { Checkpoint } from '../../model/schema/checkpoint.ts';
import { CHECKPOINT_KINDS } from '../../model/schema/checkpoint.ts';
import { selectPods } from '../../model/select.ts';
import type { EvidenceKind } from '../kind.ts';
import { checkpointReader, readCheckpoint } from './read.ts';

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
    unhealthy: checkpoint.unhealthy.filter(({ driver }) => selects.resource(driver)),
  };
}

function latestOfEachKind(values: Checkpoint[][]): Checkpoint[] {
  const byKind = indexBy(values.flat(), ({ kind }) => kind);
  return CHECKPOINT_KINDS.flatMap((kind) => byKind.get(kind) ?? []);
}

export const checkpointEvidence: EvidenceKind<Checkpoint[]> = {
  scope: 'node',
  recognise: (document: unknown) => checkpointReader(document) !== null,
  parse: (document: unknown) => [readCheckpoint(document)],
  merge: latestOfEachKind,
  forNode: (checkpoints: Checkpoint[]) => checkpoints,
  select: (checkpoints: Checkpoint[], selects: Selector) => checkpoints.map((each) => select(each, selects)),
};

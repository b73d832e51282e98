import { parseJsonText } from '../../formats/json.ts';
import type { Tree } from '../../formats/tree.ts';
import { normalisePods } from '../../model/normalise.ts';
import {
  type Checkpoint,
  type Container,
  newContainer,
  newPod,
  type Pod,
  type ResourceKind,
} from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';

export function entry(uid: string | null, container: Partial<Container>): Pod {
  return newPod({ uid, containers: [newContainer(container)] });
}

export function newCheckpoint(kind: ResourceKind, entries: Pod[], more: Partial<Checkpoint> = {}): Checkpoint {
  return { kind, pods: normalisePods(entries), registered: [], sharedCpuIds: [], ...more };
}

/** Newer checkpoints carry their real content as JSON inside a string. */
export async function embeddedOrWhole(document: Tree, key: string): Promise<unknown> {
  const embedded = document[key];
  if (typeof embedded !== 'string') return document;
  return parseJsonText(embedded).catch((error: unknown) => {
    throw error instanceof Trouble ? new Trouble(`inside .${key}: ${error.message}`) : error;
  });
}

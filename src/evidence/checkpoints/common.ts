import { parseJsonText } from '../../formats/json.ts';
import type { Tree } from '../../formats/tree.ts';
import { normalisePods } from '../../model/normalise.ts';
import type { Checkpoint } from '../../model/schema/checkpoint.ts';
import type { Container, Pod } from '../../model/schema/list.ts';
import { newContainer, newPod } from '../../model/snapshot.ts';
import { Trouble } from '../../model/trouble.ts';

export function entry(uid: string | null, container: Partial<Container>): Pod {
  return newPod({ uid, containers: [newContainer(container)] });
}

export function newCheckpoint(kind: Checkpoint['kind'], entries: Pod[], more: Partial<Checkpoint> = {}): Checkpoint {
  const extras = { registered: [], sharedCpuIds: [], policy: null, numaMemory: [], grants: [], claimRequests: [] };
  return { kind, pods: normalisePods(entries), ...extras, unhealthy: [], ...more };
}

/** Newer checkpoints carry their real content as JSON inside a string. */
export function embeddedOrWhole(document: Tree, key: string): unknown {
  const embedded = document[key];
  if (typeof embedded !== 'string') return document;
  try {
    return parseJsonText(embedded);
  } catch (error) {
    throw error instanceof Trouble ? new Trouble(`inside .${key}: ${error.message}`) : error;
  }
}

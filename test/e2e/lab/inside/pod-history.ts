// Every pod that the API server has had since the last `reset()`. A rejected pod can come and go between two polls.
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { openRequest, type Pod } from './api.ts';

export interface PastPod {
  /** As last seen. */
  pod: Pod;
  /** Null while the API server has it. */
  removedAt: number | null;
}

const RECONNECT_MS = 100;

const history = new Map<string, PastPod>();

export async function followPods(): Promise<never> {
  while (true) {
    await watchPods().catch(console.error);
    await sleep(RECONNECT_MS);
  }
}

export function forgetPods(): void {
  history.clear();
}

/** Oldest first, without those that were removed before `since`. */
export function podHistory(since = 0): PastPod[] {
  return [...history.values()].filter(({ removedAt }) => removedAt === null || removedAt >= since);
}

async function watchPods(): Promise<void> {
  for await (const line of createInterface({ input: await openRequest('GET', '/api/v1/pods?watch=true') })) {
    const { type, object } = JSON.parse(line) as { type: string; object: Pod };
    if (type === 'ERROR') return;
    const pod = { ...object, metadata: { ...object.metadata, managedFields: undefined } };
    history.set(pod.metadata.uid, { pod, removedAt: type === 'DELETED' ? Date.now() : null });
  }
}

// Sentences on what a snapshot cannot tell.

import { apiServerCaveat, awaitsApiServer } from '../model/api-server.ts';
import { unique } from '../model/collections.ts';
import { describeFilter } from '../model/filter.ts';
import { someOf } from '../model/phrases.ts';
import { podLabel } from '../model/pod.ts';
import type { Snapshot, Topic } from '../model/snapshot.ts';

const TOPIC_NAMES: Record<Topic, string> = {
  pods: 'pods that hold nothing',
  devices: 'devices',
  cpus: 'CPUs',
  memory: 'memory',
  claims: 'DRA claims',
};

export function nameTopics(topics: readonly Topic[]): string {
  const names = topics.map((topic) => TOPIC_NAMES[topic]);
  return names.length > 1 ? `${names.slice(0, -1).join(', ')} and ${names.at(-1)}` : names.join();
}

/** `subject` is what to call the snapshot, as the start of a sentence. */
export function sourceCaveats(snapshot: Snapshot, subject: string): string[] {
  const caveats = unique([...snapshot.caveats, ...(awaitsApiServer(snapshot) ? [apiServerCaveat(snapshot)] : [])]);
  if (snapshot.settled === false) {
    caveats.push(`${subject} was taken before the kubelet had settled, so pods may be missing from it.`);
  }
  for (const filter of snapshot.filters) {
    caveats.push(`${subject} covers only ${describeFilter(filter)}: the rest of the node was left out.`);
  }
  if (snapshot.apis.length === 0 && snapshot.checkpoints.length > 0 && !snapshot.podList) {
    caveats.push(`${subject} comes from checkpoints, which can keep pods that are gone: confirm against a live list.`);
  }
  const unknown = snapshot.podList && snapshot.pods.filter((pod) => pod.name !== null && pod.phase === null);
  if (unknown?.length) {
    const names = someOf(unknown.map(podLabel), 3);
    caveats.push(`${subject} has pods that its pod list lacks, so their phases are unknown: ${names}.`);
  }
  return caveats;
}

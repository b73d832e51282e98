// What a source cannot report, whatever is asked of it.
import { apiServerGap, awaitsApiServer } from '../model/api-server.ts';
import { RESOURCE_KINDS, type ResourceKind, type Topic } from '../model/enums.ts';
import { describeFilter } from '../model/filter.ts';
import { cannotTell, newGap } from '../model/gap.ts';
import { nameKey } from '../model/identity.ts';
import { allOf, someOf } from '../model/phrases.ts';
import { podLabel } from '../model/pod.ts';
import type { Gap, Snapshot } from '../model/schema/snapshot.ts';
import { unusablePools } from './slices.ts';

const KIND_NAMES: Record<ResourceKind, string> = {
  devices: 'devices',
  cpus: 'CPUs',
  memory: 'memory',
  claims: 'DRA claims',
};

export function nameKinds(kinds: ResourceKind[]): string {
  return allOf(kinds.map((kind) => KIND_NAMES[kind]));
}

export function unreportedGaps({
  reports,
  sources,
}: {
  reports: Topic[];
  sources: { pods?: true; node?: true };
}): Gap[] {
  // For a source of API objects alone, another gap already says that the kubelet was not asked.
  if (reports.length === 0 && (sources.pods || sources.node)) return [];
  const unseen = RESOURCE_KINDS.filter((kind) => !reports.includes(kind));
  const message = `Not checked, because the source cannot report them: ${nameKinds(unseen)}.`;
  return unseen.length > 0 ? [newGap('not-reported', message)] : [];
}

/** `subject` is what to call the snapshot, as the start of a sentence. */
export function sourceGaps(snapshot: Snapshot, subject: string): Gap[] {
  const { apis, checkpoints, podList, pods } = snapshot;
  const gaps = [...snapshot.gaps, ...(awaitsApiServer(snapshot) ? [apiServerGap(snapshot)] : [])];
  if (snapshot.settled === false) {
    gaps.push(
      newGap('unsettled', `${subject} was taken while the kubelet was still starting, so pods may be missing from it.`),
    );
  }
  for (const filter of snapshot.filters) {
    gaps.push(
      newGap('filtered', `${subject} covers only ${describeFilter(filter)}: the rest of the node was left out.`),
    );
  }
  if (apis.length === 0 && checkpoints.length > 0 && !podList) {
    const message = `${subject} comes from checkpoints, which can keep pods that are gone: confirm against a live list.`;
    gaps.push(cannotTell('checkpoints-only', message));
  }
  // A listed pod that the pod list has under another UID is an earlier pod of that name, and is gone.
  const unphased = podList ? pods.filter((pod) => pod.name !== null && pod.phase === null) : [];
  const unknown = unphased.filter((pod) => !podList?.some((each) => nameKey(each) === nameKey(pod)));
  if (unknown.length > 0) {
    const names = someOf(unknown.map(podLabel), 3);
    gaps.push(
      newGap(
        'pods-unidentified',
        `${subject === 'The source' ? 'The kubelet' : `In ${subject}, the kubelet`} lists pods that are not in the pod list, so their status is unknown: ${names}.`,
      ),
    );
  }
  for (const { resource, pool, sliceCount, missingSlices } of unusablePools(snapshot)) {
    const message = `The pool ${pool} of ${resource} is incomplete (${sliceCount - missingSlices} of ${sliceCount} slices), so the scheduler gives out none of its devices. If that lasts, see the DRA driver's log.`;
    if (missingSlices > 0) gaps.push(cannotTell('pool-incomplete', message));
  }
  return gaps;
}

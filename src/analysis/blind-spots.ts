// Where the runtime was read, and its silence still proves nothing.

import { offeredDevices } from '../evidence/allocatable.ts';
import { hasMarks } from '../evidence/runtime/runtime.ts';
import { showsDevices } from '../evidence/runtime/witness.ts';
import { missingEvidence } from '../evidence/table.ts';
import { keyOf, sortedText } from '../model/collections.ts';
import { type Gap, newGap } from '../model/gap.ts';
import { podFinder } from '../model/identity.ts';
import { someOf } from '../model/phrases.ts';
import { seenDevices } from './standing.ts';
import { mayHaveDevices, type NodeView } from './view.ts';

/** The resources that running containers hold, of which the runtime shows nothing at all. */
export function blindSpots(view: NodeView): Gap[] {
  const { sight } = view;
  if (!sight) return [];
  const { runtime, offers } = sight;
  const skipped: Gap['skipped'] = ['double-allocation', 'unrecorded-device', 'orphan-container'];
  const running = runtime.containers.filter(({ state }) => state === 'running');
  if (running.length > 0 && running.every(({ given }) => given === null)) {
    const message = 'The container runtime does not tell which devices its containers have.';
    return mayHaveDevices(view) ? [newGap('cannot-tell', message, { skipped })] : [];
  }
  const seen = seenDevices(view);
  const matched = new Set(seen.map(({ container }) => container));
  const hasUnmatched = running.some((each) => !matched.has(each) && hasMarks(each.given));
  // A forgotten device is in no pod's record, so only the node's offer says what it is.
  const lacksOffer = hasUnmatched && offeredDevices(view.snapshot) === null;
  const findPod = podFinder(runtime.pods);
  const inspected = new Set(running.flatMap(({ uid, name, given }) => (given?.isPrivileged ? [] : keyOf(uid, name))));
  const shown = new Set(seen.flatMap(({ resources }) => resources));
  const unseen = view.holdings.filter(
    ({ kind, pod, container, resource }) =>
      kind === 'devices' && !shown.has(resource) && inspected.has(keyOf(findPod(pod)?.uid ?? null, container)),
  );
  if (lacksOffer) return [missingEvidence('allocatable', skipped)];
  if (unseen.length === 0) return [];
  const shows = showsDevices(sight, view.snapshot);
  const resources = unseen.flatMap(({ pod, container, resource }) =>
    offers.hasOnlyExclusive(resource) && !shows(pod, container, resource) ? resource : [],
  );
  const message = `podres cannot recognise the devices of ${someOf(sortedText(resources))} in a container, so only the kubelet speaks for them.`;
  return resources.length > 0 ? [newGap('cannot-tell', message, { skipped })] : [];
}

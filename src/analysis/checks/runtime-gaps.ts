// Where the runtime was read, and its silence still proves nothing.

import { keyOf, sortedText } from '../../model/collections.ts';
import { asksForClaims } from '../../model/dra.ts';
import { missingEvidence, newGap } from '../../model/gap.ts';
import { type PodIdentity, podFinder } from '../../model/identity.ts';
import { someOf } from '../../model/phrases.ts';
import { podLabel, podOf } from '../../model/pod.ts';
import { INSPECT_ALL } from '../../model/remedy-context.ts';
import type { Runtime, RuntimeContainer } from '../../model/schema/runtime.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { hasDeviceRefs } from '../../model/vendors.ts';
import type { Sight } from '../../view/given/devices.ts';
import { showsDevices } from '../../view/given/witness.ts';
import { isConfirmedLive, mayHaveDevices, type NodeView } from '../../view/index.ts';
import { offeredDevices } from '../../view/offered.ts';
import { cameAfterList, listsEveryPod, seenDevices } from '../../view/standing.ts';

interface Place {
  pod: PodIdentity;
  container: string | null;
}

const skipped: Gap['skipped'] = ['double-allocation', 'unrecorded-device', 'orphan-container'];

/** A container whose spec asks for no device has none that the kubelet could forget. */
function mayBeGivenDevices({ pod, container }: Place, view: NodeView): boolean {
  const spec = view.statusOf(pod)?.containers.find(({ name }) => name === container);
  return !spec || spec.requests.length > 0 || asksForClaims(spec);
}

function namesOf(places: Place[], view: NodeView): string {
  const pods = places.filter((place) => mayBeGivenDevices(place, view)).map(({ pod }) => podLabel(pod));
  return someOf(sortedText(pods), 3);
}

function placeOf(container: RuntimeContainer): Place {
  return { pod: podOf(container), container: container.name };
}

/** The running containers whose answer says nothing of devices, not even that there are none. */
function untold(view: NodeView, running: RuntimeContainer[]): Gap[] {
  const silent = running.filter(({ given }) => given === null);
  const names = namesOf(silent.map(placeOf), view);
  const whose = silent.length === running.length ? 'its containers' : `the containers of ${names}`;
  const message = `The container runtime does not tell which devices ${whose} have.`;
  return names ? [newGap('cannot-tell', message, { skipped })] : [];
}

/** A runtime that has lost touch with a container does not stop it. */
function outOfTouch(view: NodeView, { containers }: Runtime): Gap[] {
  const names = namesOf(containers.filter(({ state }) => state === 'unknown').map(placeOf), view);
  const message = `The container runtime does not know whether containers of ${names} still run, so they may have devices.`;
  return names ? [newGap('cannot-tell', message, { skipped })] : [];
}

/** The containers that may run, and that nobody inspected. */
function uninspected(view: NodeView, runtime: Runtime): Gap[] {
  // What a filter left out has a gap of its own.
  if (runtime.isWhole || view.snapshot.filters.length > 0) return [];
  const findPod = podFinder(runtime.pods);
  const inspected = new Set(runtime.containers.map(({ uid, name }) => keyOf(uid, name)));
  const lacking = view.pods
    .filter((pod) => isConfirmedLive(pod, view))
    .flatMap((pod) =>
      // Before 1.30, only the pod list has the sidecars.
      [...pod.containers, ...(view.statusOf(pod)?.containers ?? [])]
        .filter(
          ({ name }) => !inspected.has(keyOf(findPod(pod)?.uid ?? null, name)) && view.isRunning(pod, name) !== false,
        )
        .map(({ name }) => ({ pod, container: name })),
    );
  const names = namesOf(lacking, view);
  const message = `The output of crictl inspect lacks containers of ${names}. If they run, only the kubelet speaks for their devices.`;
  return names ? [newGap('cannot-tell', message, { skipped, remedy: INSPECT_ALL })] : [];
}

/** The containers with devices whose pods List lacks, probably because it is the older. */
function newerThanList(view: NodeView): Gap[] {
  const findPod = podFinder(view.snapshot.pods);
  const newer = seenDevices(view).filter(
    ({ container }) => !findPod(podOf(container)) && cameAfterList(container, view),
  );
  const names = someOf(sortedText(newer.map(({ container }) => podLabel(podOf(container)))), 3);
  const message = `List lacks ${names}, which crictl inspect shows with devices. The files are probably of different moments: save them again together.`;
  return names && listsEveryPod(view.snapshot)
    ? [newGap('cannot-tell', message, { skipped: ['orphan-container'] })]
    : [];
}

/** The resources that running containers hold, of which the runtime shows nothing at all. */
function unrecognised(view: NodeView, sight: Sight, running: RuntimeContainer[]): Gap[] {
  const { runtime, offers } = sight;
  const seen = seenDevices(view);
  const matched = new Set(seen.map(({ container }) => container));
  const hasUnmatched = running.some((each) => !matched.has(each) && hasDeviceRefs(each.given));
  // A forgotten device is in no pod's record, so only the node's offer says what it is.
  const lacksOffer = hasUnmatched && offeredDevices(view.snapshot) === null;
  const findPod = podFinder(runtime.pods);
  const inspected = new Set(
    running.flatMap(({ uid, name, given }) => (given && !given.isPrivileged ? keyOf(uid, name) : [])),
  );
  const shown = new Set(seen.flatMap(({ resources }) => resources));
  const unseen = view.allocations.filter(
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

export function runtimeGaps(view: NodeView): Gap[] {
  const { sight } = view;
  if (!sight) return [];
  const { runtime } = sight;
  const running = runtime.containers.filter(({ state }) => state === 'running');
  const unread = mayHaveDevices(view)
    ? [...untold(view, running), ...outOfTouch(view, runtime), ...uninspected(view, runtime)]
    : [];
  return [...unread, ...newerThanList(view), ...unrecognised(view, sight, running)];
}

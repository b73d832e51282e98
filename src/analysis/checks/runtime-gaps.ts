// The gaps that remain although the container runtime was read.
import { sortedText } from '../../model/collections.ts';
import { cannotTell, missingEvidence } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import { INSPECT_ALL } from '../../model/remedy-context.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { hasDeviceRefs } from '../../model/vendors.ts';
import { runningAttempt } from '../../view/containers.ts';
import { listsEveryPod } from '../../view/node-facts.ts';
import { mayHaveDevices, type NodeView } from '../../view/node-view.ts';
import type { ContainerRow } from '../../view/rows.ts';
import { cameAfterList, isUninspected, mayBeGivenDevices } from '../../view/runtime/cells.ts';
import { runtimeShows } from './double-allocation/recorded.ts';

const skipped: Gap['skipped'] = ['double-allocation', 'unrecorded-device', 'orphan-container'];

function podsOf(containers: ContainerRow[]): string {
  return someOf(sortedText(containers.map(({ pod }) => podLabel(pod))), 3);
}

/** The running containers for which the runtime does not report devices at all. */
function unreported(running: ContainerRow[]): Gap[] {
  const silent = running.filter((container) => runningAttempt(container)?.given === null);
  const names = podsOf(silent.filter(mayBeGivenDevices));
  const whose = silent.length === running.length ? 'its containers' : `the containers of ${names}`;
  const message = `The container runtime does not report which devices ${whose} have.`;
  return names ? [cannotTell('devices-untold', message, { skipped })] : [];
}

/** A container in the state `unknown` may still run. */
function outOfTouch({ containers }: NodeView): Gap[] {
  const unknown = containers.filter(({ attempts }) => attempts.some(({ state }) => state === 'unknown'));
  const names = podsOf(unknown.filter(mayBeGivenDevices));
  const message = `The container runtime does not know whether containers of ${names} still run, so they may have devices.`;
  return names ? [cannotTell('container-state-unknown', message, { skipped })] : [];
}

/** The containers that may be running, and that the saved `crictl inspect` lacks. */
function uninspected(view: NodeView): Gap[] {
  // What a filter left out has a gap of its own.
  if (view.filters.length > 0) return [];
  const lacking = view.containers.filter((each) => isUninspected(each) && (!view.hasAllContainers || each.isRunning));
  const names = podsOf(lacking.filter(mayBeGivenDevices));
  const message = `The container runtime's answers lack containers of ${names}. If they run, podres knows their devices only from the kubelet.`;
  const remedy = view.hasAllContainers ? null : INSPECT_ALL;
  return names ? [cannotTell('containers-uninspected', message, { skipped, remedy })] : [];
}

/** The containers with devices whose pods List lacks, probably because List was saved earlier. */
function newerThanList(view: NodeView): Gap[] {
  const newer = view.given.filter(
    ({ container: { pod }, attempt }) => !pod.listEntry && cameAfterList(pod, attempt, view),
  );
  const names = podsOf(newer.map(({ container }) => container));
  const message = `The kubelet does not list ${names}, which crictl inspect shows with devices. The files were probably saved at different times: save them again together.`;
  return names && listsEveryPod(view)
    ? [cannotTell('witnesses-differ', message, { skipped: ['orphan-container'] })]
    : [];
}

/** The resources that running containers hold, of which the runtime shows nothing at all. */
function unrecognised(view: NodeView, running: ContainerRow[]): Gap[] {
  const hasUnmatched = running.some(
    (each) => each.given.length === 0 && hasDeviceRefs(runningAttempt(each)?.given ?? null),
  );
  // A forgotten device is in no pod's record, so only the allocatable reply can identify it.
  if (hasUnmatched && !view.knowsOffer) return [missingEvidence('allocatable', skipped)];
  const shown = new Set(view.given.flatMap(({ resources }) => resources));
  const resources = running
    .filter((each) => !each.pod.isFinished && runningAttempt(each)?.given?.isPrivileged === false)
    .flatMap(({ listed }) => listed.filter(({ kind, resource }) => kind === 'devices' && !shown.has(resource)))
    .filter((held) => view.hasOnlyExclusive(held.resource) && !runtimeShows(held, view))
    .map(({ resource }) => resource);
  const message = `podres cannot recognise the devices of ${someOf(sortedText(resources))} in a container, so it knows them only from the kubelet.`;
  return resources.length > 0 ? [cannotTell('devices-unrecognised', message, { skipped })] : [];
}

export function runtimeGaps(view: NodeView): Gap[] {
  if (!view.runtime) return [];
  const running = view.containers.filter(runningAttempt);
  const unread = mayHaveDevices(view) ? [...unreported(running), ...outOfTouch(view), ...uninspected(view)] : [];
  return [...unread, ...newerThanList(view), ...unrecognised(view, running)];
}

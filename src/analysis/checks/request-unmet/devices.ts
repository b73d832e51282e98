import { checkpointOf } from '../../../model/checkpoint.ts';
import { type Group, groupsOf, without } from '../../../model/collections.ts';
import type { EvidenceName } from '../../../model/evidence.ts';
import { holderLabel, holderOf, newFinding } from '../../../model/finding.ts';
import { missingEvidence } from '../../../model/gap.ts';
import { hasContainer, podFinder } from '../../../model/identity.ts';
import { counted } from '../../../model/phrases.ts';
import type { Container, Pod } from '../../../model/schema/list.ts';
import type { ContainerStatus } from '../../../model/schema/pod-list.ts';
import type { Finding, Holder } from '../../../model/schema/report.ts';
import type { Gap, Snapshot } from '../../../model/schema/snapshot.ts';
import { mayHaveDevices, type NodeView, viewOf } from '../../../view/index.ts';
import { offeredDevices } from '../../../view/offered.ts';
import { type CheckOptions, defineCheck } from '../check.ts';

/** An extended resource can also be a mere number on the Node, for which no device is ever assigned. */
function pluginResources(snapshot: Snapshot): string[] {
  const checkpoint = checkpointOf(snapshot, 'devices');
  const held = [...snapshot.pods, ...(checkpoint?.pods ?? [])].flatMap((pod) => pod.containers);
  return [
    ...(snapshot.allocatable?.devices ?? []),
    ...(checkpoint?.registered ?? []),
    ...held.flatMap((container) => container.devices),
  ].map(({ resource }) => resource);
}

interface Running {
  pod: Pod;
  container: Container;
  status: ContainerStatus;
}

/** The listed containers that the pod list shows as running. */
function runningContainers({ pods, statusOf, isRunning }: NodeView): Running[] {
  return pods.flatMap((pod) =>
    pod.containers.flatMap((container) => {
      const status = statusOf(pod)?.containers.find(({ name }) => name === container.name);
      return status && isRunning(pod, container.name) && container.listedBy.length > 0
        ? { pod, container, status }
        : [];
    }),
  );
}

interface Shortfall {
  holder: Holder;
  resource: string;
  asked: number;
  ids: string[];
  witness: EvidenceName;
}

/** Through 1.29 List has no sidecars, and the device checkpoint speaks for them. */
function runningSidecars({ pods, statusOf, isRunning }: NodeView): Omit<Running, 'container'>[] {
  return pods.flatMap((pod) =>
    (statusOf(pod)?.containers ?? [])
      .filter(
        ({ role, name, requests }) =>
          role === 'sidecar' && requests.length > 0 && !hasContainer(pod, name) && isRunning(pod, name),
      )
      .map((status) => ({ pod, status })),
  );
}

function shortfalls(view: NodeView): Shortfall[] {
  const entries = checkpointOf(view.snapshot, 'devices')?.pods;
  const entryOf = podFinder(entries ?? []);
  const sidecars = (entries && view.evidence.list ? runningSidecars(view) : []).map((sidecar) => ({
    ...sidecar,
    container: entryOf(sidecar.pod)?.containers.find(({ name }) => name === sidecar.status.name),
  }));
  return [...runningContainers(view), ...sidecars].flatMap(({ pod, container, status }) =>
    status.requests.flatMap(({ resource, count }) => {
      const ids = container?.devices.flatMap((device) => (device.resource === resource ? device.id : [])) ?? [];
      const witness = container?.listedBy.length ? 'list' : 'checkpoints';
      return ids.length < count ? { holder: holderOf(pod, status.name), resource, asked: count, ids, witness } : [];
    }),
  );
}

function forgotten({ holder, resource, asked, ids, witness }: Shortfall): Finding {
  return newFinding({
    code: 'request-unmet',
    ...holder,
    resource,
    ids,
    count: asked - ids.length,
    witnesses: [witness, 'pods'],
    message: `${holderLabel(holder)} is running, asks for ${asked} of ${resource} and holds ${ids.length}.`,
  });
}

function mereNumber(group: Group<Shortfall>): Finding {
  const [{ resource }] = group;
  return newFinding({
    code: 'request-unmet',
    severity: 'note',
    resource,
    otherHolders: group.map(({ holder }) => holder),
    witnesses: ['list', 'pods'],
    message: `No device plugin is known to provide ${resource}, which ${counted(group.length, 'running container')} asked for.`,
    hint: 'If it is a mere number on the Node, all is well. If a plugin provides it, the allocation is lost: recreate the pods.',
  });
}

export function unmetRequests(view: NodeView, earlier?: Snapshot): Finding[] {
  const all = view.snapshot.podList ? shortfalls(view) : [];
  if (all.length === 0) return [];
  const plugins = new Set([view.snapshot, earlier].flatMap((each) => (each ? pluginResources(each) : [])));
  const unbacked = all.filter(({ resource }) => !plugins.has(resource));
  return [...without(all, unbacked).map(forgotten), ...groupsOf(unbacked, ({ resource }) => resource).map(mereNumber)];
}

function unjudgedRequests(view: NodeView, { earlier }: CheckOptions): Gap[] {
  const { snapshot } = view;
  const mayBePlugins =
    !offeredDevices(snapshot) && unmetRequests(view, earlier?.snapshot).some(({ severity }) => severity === 'note');
  const hidesSidecars = !checkpointOf(snapshot, 'devices') && runningSidecars(view).length > 0;
  return [
    ...(mayBePlugins ? [missingEvidence('allocatable', ['request-unmet'])] : []),
    ...(hidesSidecars ? [missingEvidence('checkpoints', ['request-unmet'])] : []),
  ];
}

/** A pod's requests never change, so AFTER's pod list also tells what the pods of BEFORE asked for. */
function unmetEarlier(earlier: NodeView, later: NodeView): Finding[] {
  const { snapshot } = earlier;
  if (snapshot.podList) return unmetRequests(earlier, later.snapshot);
  const pods = snapshot.pods.map((pod) => ({ ...pod, phase: pod.phase ?? later.statusOf(pod)?.phase ?? null }));
  return unmetRequests(viewOf({ ...snapshot, pods, podList: later.snapshot.podList }, []), later.snapshot);
}

export const deviceRequestUnmet = defineCheck({
  needs: ['pods'],
  appliesTo: mayHaveDevices,
  run: (view: NodeView, { earlier }: CheckOptions) => unmetRequests(view, earlier?.snapshot),
  gaps: unjudgedRequests,
  known: unmetEarlier,
});

// Fires when a container runs, and has requested more of a plugin's resource than is recorded for it.
import { checkpointOf } from '../../../model/checkpoint.ts';
import { type Group, groupsOf, without } from '../../../model/collections.ts';
import type { EvidenceName } from '../../../model/evidence.ts';
import { holderLabel, newFinding } from '../../../model/finding.ts';
import { missingEvidence } from '../../../model/gap.ts';
import { counted } from '../../../model/phrases.ts';
import type { Finding, Holder } from '../../../model/schema/report.ts';
import type { Gap, Snapshot } from '../../../model/schema/snapshot.ts';
import { holderOfRow, recordedIds } from '../../../view/containers.ts';
import { mayHaveDevices, type NodeView, viewOf } from '../../../view/index.ts';
import { offeredDevices, pluginResources } from '../../../view/offered.ts';
import { isLive } from '../../../view/pods.ts';
import type { ContainerRow } from '../../../view/rows.ts';
import { type CheckOptions, defineCheck } from '../check.ts';

interface Shortfall {
  holder: Holder;
  resource: string;
  asked: number;
  ids: string[];
  witness: EvidenceName;
}

/** Through 1.29 List has no sidecars, and the device checkpoint speaks for them. */
function isUnlistedSidecar({ pod, record, status, isRunning }: ContainerRow): boolean {
  return Boolean(status?.role === 'sidecar' && status.requests.length > 0 && !record && isRunning && isLive(pod));
}

function shortfalls({ snapshot, evidence, containers }: NodeView): Shortfall[] {
  const knowsSidecars = evidence.list && checkpointOf(snapshot, 'devices');
  return containers.flatMap((container) => {
    const { record, status, isRunning } = container;
    const isListed = Boolean(record?.listedBy.length);
    if (!status || !isRunning || !(isListed || (knowsSidecars && isUnlistedSidecar(container)))) return [];
    return status.requests.flatMap(({ resource, count }) => {
      const ids = recordedIds(container, resource);
      const witness = isListed ? 'list' : 'checkpoints';
      return ids.length < count ? { holder: holderOfRow(container), resource, asked: count, ids, witness } : [];
    });
  });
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
  const hidesSidecars = !checkpointOf(snapshot, 'devices') && view.containers.some(isUnlistedSidecar);
  return [
    ...(mayBePlugins ? [missingEvidence('allocatable', ['request-unmet'])] : []),
    ...(hidesSidecars ? [missingEvidence('checkpoints', ['request-unmet'])] : []),
  ];
}

/** A pod's requests never change, so AFTER's pod list also tells what the pods of BEFORE asked for. */
function unmetEarlier(earlier: NodeView, later: NodeView): Finding[] {
  const { snapshot } = earlier;
  if (snapshot.podList) return unmetRequests(earlier, later.snapshot);
  const pods = snapshot.pods.map((pod) => ({ ...pod, phase: pod.phase ?? later.podOf(pod).status?.phase ?? null }));
  return unmetRequests(viewOf({ ...snapshot, pods, podList: later.snapshot.podList }, []), later.snapshot);
}

export const deviceRequestUnmet = defineCheck({
  needs: ['pods'],
  appliesTo: mayHaveDevices,
  run: (view: NodeView, { earlier }: CheckOptions) => unmetRequests(view, earlier?.snapshot),
  gaps: unjudgedRequests,
  known: unmetEarlier,
});

// Fires when a container runs, and has requested more of a plugin's resource than is recorded for it.
import { checkpointOf } from '../../../model/checkpoint.ts';
import { type Group, groupsOf, unique, without } from '../../../model/collections.ts';
import type { EvidenceName } from '../../../model/evidence.ts';
import { holderLabel, holderPodLabel, newFinding, podOfHolder } from '../../../model/finding.ts';
import { cannotTell, missingEvidence } from '../../../model/gap.ts';
import { counted, someOf } from '../../../model/phrases.ts';
import type { Finding, Holder } from '../../../model/schema/report.ts';
import type { Gap, Snapshot } from '../../../model/schema/snapshot.ts';
import { resourcesIn } from '../../../view/awaited.ts';
import { holderOfRow, recordedIds } from '../../../view/containers.ts';
import { mayHaveDevices, type NodeView, viewOf } from '../../../view/index.ts';
import { knowsOffer, pluginResources } from '../../../view/offered.ts';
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
  const hasCheckpoint = checkpointOf(snapshot, 'devices') !== undefined;
  return containers.flatMap((container) => {
    const { record, status, isRunning } = container;
    const isListed = Boolean(record?.listedBy.length);
    const isCheckpointed =
      hasCheckpoint && (evidence.list ? isUnlistedSidecar(container) : snapshot.filters.length === 0);
    if (!status || !isRunning || !(isListed || isCheckpointed)) return [];
    return status.requests.flatMap(({ resource, count }) => {
      const ids = recordedIds(container, resource);
      const witness = isListed ? 'list' : 'checkpoints';
      return ids.length < count ? { holder: holderOfRow(container), resource, asked: count, ids, witness } : [];
    });
  });
}

function forgotten({ holder, resource, asked, ids, witness }: Shortfall, { evidence }: NodeView): Finding {
  return newFinding({
    code: 'request-unmet',
    // A copy of the checkpoint can be older than the pod.
    ...(!evidence.list && { severity: 'warning', certainty: 'probable' }),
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

/** The Pods API does not say which extended resources DRA provides. Those, unlike a mere number, are not on the Node. */
function mayBeClaimed({ holder, resource }: Shortfall, view: NodeView): boolean {
  const counted = view.evidence.node?.[0]?.resources;
  if (counted) return !counted.some((each) => each.resource === resource);
  const { pod, record } = view.containerOf(podOfHolder(holder), holder.container);
  return Boolean(pod.status?.isFromKubelet && (record?.claims.length || checkpointOf(view.snapshot, 'claims')));
}

function unknownClaims(view: NodeView): Gap[] {
  const doubted = shortfalls(view).filter((each) => {
    const { record } = view.containerOf(podOfHolder(each.holder), each.holder.container);
    return !view.pluginResources.has(each.resource) && mayBeClaimed(each, view) && !record?.claims.length;
  });
  const resources = someOf(resourcesIn(doubted), 3);
  const pods = someOf(unique(doubted.map(({ holder }) => holderPodLabel(holder))), 3);
  const message = `No plugin provides ${resources}, and the kubelet lists no claim for ${pods}. If DRA provides it, the claim is lost: the API server's pod list tells.`;
  return doubted.length > 0 ? [cannotTell('claims-unlisted', message, { skipped: ['request-unmet'] })] : [];
}

export function unmetRequests(view: NodeView, earlier?: Snapshot): Finding[] {
  const all = view.snapshot.podList ? shortfalls(view) : [];
  if (all.length === 0) return [];
  const plugins = new Set([view.snapshot, earlier].flatMap((each) => (each ? [...pluginResources(each)] : [])));
  const unbacked = all.filter(({ resource }) => !plugins.has(resource));
  const numbers = unbacked.filter((each) => !mayBeClaimed(each, view));
  return [
    ...without(all, unbacked).map((each) => forgotten(each, view)),
    ...groupsOf(numbers, ({ resource }) => resource).map(mereNumber),
  ];
}

function unjudgedRequests(view: NodeView, { earlier }: CheckOptions): Gap[] {
  const { snapshot } = view;
  const mayBePlugins =
    !knowsOffer(snapshot) && unmetRequests(view, earlier?.snapshot).some(({ severity }) => severity === 'note');
  const hidesSidecars = !checkpointOf(snapshot, 'devices') && view.containers.some(isUnlistedSidecar);
  return [
    ...(mayBePlugins ? [missingEvidence('allocatable', ['request-unmet'])] : []),
    ...unknownClaims(view),
    ...(hidesSidecars ? [missingEvidence('checkpoints', ['request-unmet'])] : []),
  ];
}

/** A pod's requests never change, so AFTER's pod list also tells what the pods of BEFORE asked for. */
function unmetEarlier(earlier: NodeView, later: NodeView): Finding[] {
  const { snapshot, evidence } = earlier;
  // A checkpoint also lacks the pods that came after it.
  if (!evidence.list) return [];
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

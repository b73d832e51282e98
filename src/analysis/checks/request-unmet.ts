// Fires when a container runs, and the kubelet records less for it than it asked for: devices, a claim, or pinning.
import { type Allocation, resourcesIn } from '../../model/allocation.ts';
import type { Code } from '../../model/catalogue.ts';
import { flatMapped, groupsOf, NO_ITEMS, sortedText, unique, without } from '../../model/collections.ts';
import type { EvidenceName, ResourceKind } from '../../model/enums.ts';
import { holderOf, podOfHolder } from '../../model/finding.ts';
import { cannotTell, missingEvidence } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { containersWithoutClaims, unlistedClaimUses } from '../../view/claims.ts';
import type { Comparison } from '../../view/comparison.ts';
import { holderOfRow, recordedIds } from '../../view/containers.ts';
import { pinnedDemandsOf } from '../../view/demand.ts';
import { mayHaveDevices, type NodeView } from '../../view/node-view.ts';
import { isLive } from '../../view/pods.ts';
import type { ContainerRow, PodRow } from '../../view/rows.ts';
import { newFinding } from '../words.ts';
import type { Check, CheckOptions } from './check.ts';

interface Shortfall {
  container: ContainerRow;
  resource: string;
  asked: number;
  ids: string[];
}

/** Through 1.29 List has no sidecars, so the device checkpoint is used for them. */
function isUnlistedSidecar({ pod, listEntry, status, isRunning }: ContainerRow): boolean {
  return Boolean(status?.role === 'sidecar' && status.requests.length > 0 && !listEntry && isRunning && isLive(pod));
}

function shortfalls({ sources, checkpoints, filters, containers }: NodeView): Shortfall[] {
  return flatMapped(sources.pods ? containers : [], (container) => {
    const { listEntry, status, isRunning } = container;
    const isCheckpointed =
      checkpoints.includes('devices') && (sources.list ? isUnlistedSidecar(container) : filters.length === 0);
    if (!status || !isRunning || !(listEntry?.listedBy.length || isCheckpointed)) return NO_ITEMS;
    return status.requests
      .map(({ resource, count }) => ({ container, resource, asked: count, ids: recordedIds(container, resource) }))
      .filter(({ asked, ids }) => ids.length < asked);
  });
}

/** The Pods API does not say which extended resources DRA provides. Those are the ones that the Node lacks. */
function mayBeClaimed({ container: { pod, listEntry }, resource }: Shortfall, view: NodeView): boolean {
  if (view.sources.node) return !view.resourceOf(resource).counted;
  return Boolean(pod.status?.isFromKubelet && (listEntry?.claims.length || view.checkpoints.includes('claims')));
}

export function unmetRequests(view: NodeView, before?: NodeView): Finding[] {
  const all = shortfalls(view);
  const unbacked = all.filter(
    ({ resource }) => !view.pluginResources().has(resource) && !before?.pluginResources().has(resource),
  );
  const forgotten = without(all, unbacked).map(({ container, resource, asked, ids }) =>
    newFinding('request-unmet', {
      ...holderOfRow(container),
      // A copy of the checkpoint can be older than the pod.
      ...(!view.sources.list && { severity: 'warning', certainty: 'probable' }),
      resource,
      ids,
      asked,
      count: asked - ids.length,
      witnesses: [container.listEntry?.listedBy.length ? 'list' : 'checkpoints', 'pods'],
    }),
  );
  const numbers = groupsOf(
    unbacked.filter((each) => !mayBeClaimed(each, view)),
    ({ resource }) => resource,
  ).map((group) =>
    newFinding('request-unmet/no-plugin', {
      resource: group[0].resource,
      otherHolders: group.map(({ container }) => holderOfRow(container)),
      witnesses: ['list', 'pods'],
    }),
  );
  return [...forgotten, ...numbers];
}

function deviceGaps(view: NodeView, { diff }: CheckOptions): Gap[] {
  const skipped: Code[] = ['request-unmet'];
  const mayBePlugins =
    !view.knowsOffer && unmetRequests(view, diff?.before).some(({ severity }) => severity === 'note');
  const hidesSidecars = !view.checkpoints.includes('devices') && view.containers.some(isUnlistedSidecar);
  const doubted = shortfalls(view).filter(
    (each) =>
      !view.pluginResources().has(each.resource) &&
      mayBeClaimed(each, view) &&
      !each.container.listEntry?.claims.length,
  );
  const pods = someOf(unique(doubted.map(({ container }) => podLabel(container.pod))), 3);
  const message = `No plugin provides ${someOf(resourcesIn(doubted), 3)}, and the kubelet lists no claim for ${pods}. If DRA provides it, the claim is lost: the API server's pod list shows which.`;
  return [
    ...(mayBePlugins ? [missingEvidence('allocatable', skipped)] : []),
    ...(doubted.length > 0 ? [cannotTell('claims-unlisted', message, { skipped })] : []),
    ...(hidesSidecars ? [missingEvidence('checkpoints', skipped)] : []),
  ];
}

/** A pod's requests never change, so BEFORE needs no pod list to show that it lacked as much. */
function lackedAsMuch(finding: Finding, { before }: Comparison): boolean {
  const holders = finding.pod === null ? finding.otherHolders : [finding];
  return holders.every((holder) => {
    const container = before.containerOf(podOfHolder(holder), holder.container);
    const isOnRecord = container.listEntry !== null && container.isRunning !== false && Boolean(before.sources.list);
    return isOnRecord && recordedIds(container, finding.resource ?? '').length <= finding.ids.length;
  });
}

export const deviceRequestUnmet: Check = {
  needs: ['pods'],
  appliesTo: mayHaveDevices,
  run: (view: NodeView, { diff }: CheckOptions) => unmetRequests(view, diff?.before),
  gaps: deviceGaps,
  wasThere: lackedAsMuch,
};

/** The evidence that a pod's claim is lost, and not only hidden by a feature gate. Empty if there is none. */
function proofOfLoss({ uid, entries }: PodRow, view: NodeView): EvidenceName[] {
  const lacksEntry = view.checkpoints.includes('claims') && uid !== null && !entries.claims;
  return [view.claimsReportedBy() ?? [], lacksEntry ? ('checkpoints' as const) : []].flat();
}

function unmetClaims(view: NodeView, { diff }: CheckOptions): Finding[] {
  return containersWithoutClaims(view).flatMap((container) => {
    const { pod, status } = container;
    const proof = proofOfLoss(pod, view);
    if (proof.length === 0) return [];
    const uses = unlistedClaimUses(container);
    const earlier = diff?.before.containerOf(pod, status.name).listed.find(({ kind }) => kind === 'claims');
    const nameOf = (alias: string): string =>
      pod.status?.claimNames.find((each) => each.alias === alias)?.name ?? alias;
    const names = [
      ...status.claims.map((alias) => `claim ${pod.namespace}/${nameOf(alias)}`),
      ...status.claimedResources.map((resource) => `${resource} through DRA`),
    ];
    const otherNames = sortedText(uses.map(({ id }) => id));
    return newFinding('request-unmet/claim', {
      ...holderOfRow(container),
      resource: (uses[0]?.allocation ?? earlier)?.resource ?? status.claimedResources[0],
      count: otherNames.length || names.length,
      witnesses: unique(['list', 'pods', ...proof, ...uses.map(({ allocation }) => allocation.witness)]),
      names,
      otherNames,
    });
  });
}

/** Behind a closed feature gate, a healthy node looks the same. */
function claimGaps(view: NodeView): Gap[] {
  const pods = containersWithoutClaims(view).flatMap(({ pod }) =>
    proofOfLoss(pod, view).length === 0 ? podLabel(pod) : [],
  );
  if (pods.length === 0) return [];
  const why = view.pods.some(({ entries }) => entries.claims)
    ? 'The DRA checkpoint has claims, so the kubelet probably does not report them'
    : 'The kubelet has lost its DRA checkpoint, or does not report claims';
  const message = `Running pods ask for DRA claims, and the kubelet lists none for them: ${someOf(unique(pods), 3)}. ${why} (the default before 1.34).`;
  return [cannotTell('claims-unlisted', message, { skipped: ['request-unmet'] })];
}

export const claimUnmet: Check = {
  needs: ['pods'],
  appliesTo: ({ usesDra }: NodeView) => usesDra,
  run: unmetClaims,
  gaps: claimGaps,
  wasThere(finding: Finding, { before }: Comparison): boolean {
    const { listEntry, isRunning } = before.containerOf(podOfHolder(finding), finding.container);
    return listEntry?.claims.length === 0 && isRunning !== false;
  },
};

/** What List and the checkpoint each record for the container, and for its pod as a whole. */
function recordsOf(container: ContainerRow, kind: ResourceKind, view: NodeView): [EvidenceName, Allocation[]][] {
  const { pod, listEntry } = container;
  // Pod-level CPUs and memory are shared by the containers that have none of their own.
  const owners = [container, view.containerOf(pod, null)];
  const isKeyedByUid = view.checkpoints.includes(kind) && !view.pods.some(({ entries }) => entries[kind]?.uid === null);
  const records: [EvidenceName, Allocation[]][] = [];
  if (view.reports.includes(kind) && listEntry?.listedBy.includes('v1'))
    records.push(['list', owners.flatMap(({ listed }) => listed)]);
  if (isKeyedByUid && pod.status?.uid && (!view.sources.list || pod.listEntry))
    records.push(['checkpoints', owners.flatMap(({ checkpointed }) => checkpointed)]);
  return records;
}

function unmetPinning(view: NodeView): Finding[] {
  return flatMapped(view.containers, (container) => {
    const { pod, status, isRunning } = container;
    if (!isRunning || pod.phase !== 'Running' || !status || status.role === 'init') return NO_ITEMS;
    if (pod.status?.qosClass !== 'Guaranteed' || pod.status.isDeleted) return NO_ITEMS;
    return pinnedDemandsOf(pod.status, status, view.kubelet).flatMap((demand) => {
      const records = recordsOf(container, demand.kind, view);
      if (records.length === 0 || records.some(([, held]) => held.some(({ kind }) => kind === demand.kind))) return [];
      return newFinding('request-unmet/pinning', {
        ...holderOf(pod.status ?? pod, container.name),
        resource: demand.resource,
        count: demand.amount,
        demands: [demand],
        witnesses: [...records.map(([witness]) => witness), 'pods'],
      });
    });
  });
}

export const pinningUnmet: Check = { run: unmetPinning };

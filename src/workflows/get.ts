// Finds the pod that `get` is asked for: by name or else by UID, container ID or PID.
import { givenTwice } from '../analysis/checks/double-allocation/running.ts';
import { runCheck } from '../analysis/checks/run.ts';
import type { Source } from '../collect/source.ts';
import { describeResources } from '../model/allocation.ts';
import { groupsOf, unique } from '../model/collections.ts';
import { NO_FILTER } from '../model/filter.ts';
import { holderLabel, holderOf, podOfHolder } from '../model/finding.ts';
import type { PodQuery } from '../model/identity.ts';
import { normalisePods } from '../model/normalise.ts';
import { nearest } from '../model/phrases.ts';
import { isHiddenByV1, podLabel } from '../model/pod.ts';
import type { CgroupOwner } from '../model/schema/hardware.ts';
import type { Pod } from '../model/schema/list.ts';
import type { PodStatus } from '../model/schema/pod-list.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { newPod, newSnapshot } from '../model/snapshot.ts';
import { Trouble } from '../model/trouble.ts';
import { holderOfRow } from '../view/containers.ts';
import { selectedOf } from '../view/cpu-pool.ts';
import { type NodeView, viewOf } from '../view/node-view.ts';
import { podTable } from '../view/pods.ts';
import type { PodRow } from '../view/rows.ts';
import { isUnrecorded } from '../view/runtime/cells.ts';
import { pointerToCheck } from './listing.ts';

const PID = /^\d+$/;
/** The start of a UID or a container ID. systemd spells a UID with underscores. */
const HEXADECIMAL = /^[0-9a-f]{8}[0-9a-f_-]*$/i;

export function podQueryOf(text: string, namespace: string | null): PodQuery {
  // The API server writes a container ID as containerd://ID.
  const [, given, name] = /^(?:[\w-]+:\/\/|([^/]+)\/)?([^/*?[]+)$/.exec(text) ?? [];
  if (!name) {
    const advice = 'Give POD or NAMESPACE/POD. For a glob, use `podres list --pod`.';
    throw new Trouble(`"${text}" is not a pod's name`, advice);
  }
  if (given && namespace && given !== namespace) {
    throw new Trouble(`${text} is not in namespace ${namespace}`, 'Give the namespace only once.');
  }
  return { namespace: given ?? namespace, name };
}

function mayBeId({ name }: PodQuery): boolean {
  return PID.test(name) || HEXADECIMAL.test(name);
}

function isInNamespace(pod: Pick<Pod, 'namespace'>, { namespace }: PodQuery): boolean {
  return namespace === null || pod.namespace === namespace;
}

interface Match {
  pod: PodRow;
  container: string | null;
}

function beginsWith(text: string): (id: string | null) => boolean {
  const start = HEXADECIMAL.test(text) ? text.toLowerCase().replaceAll('_', '-') : null;
  return (id: string | null): boolean => start !== null && (id?.startsWith(start) ?? false);
}

/** If the text is a PID, `cgroup` is that process's cgroup, which also identifies a container's child processes. */
function matchesIn(view: NodeView, text: string, cgroup: CgroupOwner | null): Match[] {
  const begins = beginsWith(text);
  const isMeant = ({ id, pid }: { id: string | null; pid?: number | null }): boolean =>
    begins(id) || id === cgroup?.containerId || (typeof pid === 'number' && String(pid) === text);
  return view.pods.flatMap((pod) => {
    const container = pod.containers.findLast(
      ({ status, attempts }) => (status && isMeant(status)) || attempts.some(isMeant),
    );
    const hasUid = (pod.listEntry ?? pod.sandbox) && (begins(pod.uid) || pod.uid === cgroup?.uid);
    return container || hasUid ? { pod, container: container?.name ?? null } : [];
  });
}

function withOnly(snapshot: Snapshot, pod: Pod): Snapshot {
  // A checkpoint's pod may have no name to select it by.
  if (pod.name === null) return { ...snapshot, pods: [pod], checkpoints: [] };
  return selectedOf(snapshot, { ...NO_FILTER, namespace: pod.namespace, pod: pod.name });
}

/** `get` shows the kubelet's record. These remarks add the devices that only the runtime shows, and who shares them. */
function runtimeRemarks(view: NodeView, pods: PodRow[]): string[] {
  if (!view.runtime || pods.length === 0) return [];
  const unrecorded = pods
    .flatMap(({ containers }) => containers)
    .flatMap(({ given }) => groupsOf(given.filter(isUnrecorded), ({ resource }) => resource))
    .map((uses) => {
      const held = describeResources({ ...uses[0], ids: uses.map(({ id }) => id) });
      return `${holderLabel(holderOfRow(uses[0].container))} runs with ${held}, which the kubelet does not record for it.`;
    });
  const shared = runCheck('double-allocation', givenTwice, view).findings.filter((finding) =>
    [finding, ...finding.otherHolders].some((holder) => pods.includes(view.podOf(podOfHolder(holder)))),
  );
  return [...unrecorded, ...pointerToCheck(shared)];
}

function remarksOnFound(found: Snapshot[]): string[] {
  const hidden = found.flatMap((snapshot) => snapshot.pods.filter((pod) => isHiddenByV1(pod, snapshot)));
  const count = found.flatMap(shownPods).length;
  return [
    ...hidden.map((pod) => `${podLabel(pod)} has finished, so what is shown for it is stale.`),
    ...(count > 1 ? [`${count} pods have this name. Choose one with NAMESPACE/POD or --node.`] : []),
  ];
}

interface Finds {
  /** The nodes that have such a pod, with that pod alone. */
  found: Snapshot[];
  remarks: string[];
  /** Whether the remarks say which pod has this ID. If so, an unlisted pod needs no error. */
  isExplained?: boolean;
}

/** Whether the pods are known only from the API server, without the kubelet's answer. */
export function isFromApiServerOnly({ reports }: Snapshot): boolean {
  return reports.length === 0;
}

export function shownPods(snapshot: Snapshot): Pod[] {
  if (!isFromApiServerOnly(snapshot)) return snapshot.pods;
  return (snapshot.podList ?? []).map(({ namespace, name, uid, phase }) => newPod({ namespace, name, uid, phase }));
}

function byStatusId(snapshot: Snapshot, query: PodQuery): Finds {
  const matches = (snapshot.podList ?? []).filter(
    (pod) => isInNamespace(pod, query) && [pod.uid, ...pod.containers.map(({ id }) => id)].some(beginsWith(query.name)),
  );
  return {
    found: matches.map((pod) => withOnly(snapshot, newPod({ namespace: pod.namespace, name: pod.name }))),
    remarks: [],
  };
}

function byName(snapshot: Snapshot, { namespace, name }: PodQuery): Finds {
  const selected = selectedOf(snapshot, { ...NO_FILTER, namespace, pod: name });
  const known = selected.pods.length > 0 ? selected.pods : (selected.evidence.runtime?.pods ?? []);
  const view = known.length > 0 && snapshot.evidence.runtime && viewOf(snapshot);
  return {
    found: shownPods(selected).length > 0 ? [selected] : [],
    remarks: view ? runtimeRemarks(view, known.map(view.podOf)) : [],
  };
}

function byRuntimeId(snapshot: Snapshot, query: PodQuery, cgroup: CgroupOwner | null): Finds {
  const view = viewOf(snapshot);
  const matches = matchesIn(view, query.name, cgroup).filter(({ pod }) => isInNamespace(pod, query));
  const remarks = matches.flatMap(({ pod, container }) => {
    const whose = `${query.name} belongs to ${holderLabel(holderOf(pod, container))}`;
    if (!pod.listEntry) return `${whose}, and the kubelet does not list that pod.`;
    return container === null ? [] : `${whose}.`;
  });
  const pods = matches.map(({ pod }) => pod);
  const found = pods.flatMap(({ listEntry }) => (listEntry ? withOnly(snapshot, listEntry) : []));
  return { found, isExplained: matches.length > 0, remarks: [...remarks, ...runtimeRemarks(view, pods)] };
}

export function findPods(snapshots: Snapshot[], query: PodQuery, cgroup: CgroupOwner | null): Finds {
  const named = snapshots.map((snapshot) => byName(snapshot, query));
  const isName = !mayBeId(query) || named.some(({ found }) => found.length > 0);
  const byId = (snapshot: Snapshot): Finds =>
    isFromApiServerOnly(snapshot) ? byStatusId(snapshot, query) : byRuntimeId(snapshot, query, cgroup);
  const finds = isName ? named : snapshots.map(byId);
  const found = finds.flatMap((each) => each.found);
  const remarks = [...finds.flatMap((each) => each.remarks), ...remarksOnFound(found)];
  return { found, remarks, isExplained: finds.some((each) => each.isExplained) };
}

/** Pending pods that no kubelet lists yet, from the API server. */
export async function pendingPods(snapshots: Snapshot[], query: PodQuery, source: Source): Promise<Snapshot[]> {
  const isMeant = (pod: PodStatus): boolean =>
    pod.name === query.name && isInNamespace(pod, query) && pod.phase === 'Pending';
  const onNodes = snapshots.flatMap(({ podList }) => podList?.filter(isMeant) ?? []);
  const pods =
    onNodes.length > 0
      ? onNodes
      : ((await source.podsNamed?.(query.name)) ?? []).filter((pod) => isMeant(pod) && pod.node === null);
  return pods.map((pod) => newSnapshot({ node: pod.node, podList: [pod] }));
}

/** With the init containers and sidecars that only the checkpoints show. */
export function withUnlistedContainers(snapshot: Snapshot): Snapshot {
  const { podOf } = podTable(snapshot);
  const pods = snapshot.pods.map((pod) => {
    const row = podOf(pod);
    const saved = row.isFinished ? [] : Object.values(row.entries).flatMap(({ containers }) => containers);
    const unlisted = saved.filter(({ name }) => name !== null && !pod.containers.some((each) => each.name === name));
    return unlisted.length > 0 ? (normalisePods([pod, { ...pod, containers: unlisted }])[0] ?? pod) : pod;
  });
  return { ...snapshot, pods };
}

export function noSuchPod(text: string, query: PodQuery, snapshots: Snapshot[]): Trouble {
  const unlisted = snapshots
    .flatMap(({ podList }) => podList ?? [])
    .find((pod) => pod.name === query.name && isInNamespace(pod, query));
  if (unlisted) {
    return new Trouble(
      `the kubelet does not list ${podLabel(unlisted)}, though the pod list has it`,
      'It has finished, or was rejected. `podres check` explains a failed admission.',
    );
  }
  const lacksIds = (snapshot: Snapshot): boolean =>
    !snapshot.evidence.runtime && (PID.test(query.name) || !isFromApiServerOnly(snapshot));
  if (mayBeId(query) && snapshots.every(lacksIds)) {
    return new Trouble(
      `there is no pod ${text}`,
      'Finding a pod by UID, container ID or PID needs the container runtime, which was not read.',
    );
  }
  const labels = unique(snapshots.flatMap(shownPods).map(podLabel));
  const near = nearest(query.name, labels, (label) => label.slice(label.indexOf('/') + 1));
  const all = snapshots.every(isFromApiServerOnly) ? '`kubectl get pods -A` shows all.' : '`podres list` shows all.';
  const advice = near.length > 0 ? `Did you mean ${near.join(' or ')}?` : all;
  return new Trouble(`there is no pod ${text}`, advice);
}

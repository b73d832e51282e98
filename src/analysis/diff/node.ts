// What changed of the node itself: what it offers, and the kubelet's version and policies.

import { resourcesIn, resourcesOf } from '../../model/allocation.ts';
import { msOf } from '../../model/clock.ts';
import { areEqual, flatMapped, groupBy, sortedText, sum, unique, without } from '../../model/collections.ts';
import { formatCpuSet } from '../../model/cpu-set.ts';
import { CPU } from '../../model/enums.ts';
import { exactBytes } from '../../model/quantity.ts';
import type { Finding } from '../../model/schema/report.ts';
import { gpuVendorOf, isDeviceResource, withdrawsHeldDevices } from '../../model/vendors.ts';
import type { Comparison } from '../../view/comparison.ts';
import { holderOfRow } from '../../view/containers.ts';
import { holdersOfRow, withAddress } from '../../view/holders.ts';
import type { KubeletFacts } from '../../view/kubelet.ts';
import { isOutOfService } from '../../view/node-facts.ts';
import { hasIncompletePool, type NodeView } from '../../view/node-view.ts';
import type { KubeletDevice } from '../../view/rows.ts';
import { type FindingData, type FindingKey, newFinding } from '../words.ts';

function change(key: FindingKey, resource: string, had: string[], has: string[], more: FindingData = {}): Finding[] {
  if (areEqual(had, has)) return [];
  const [gone, added] = [without(had, has), without(has, had)];
  if (gone.length + added.length === 0) return [];
  return [
    newFinding(key, {
      severity: gone.length > 0 ? 'warning' : 'note',
      witnesses: ['allocatable'],
      resource,
      ids: added.length > 0 ? added : gone,
      previousIds: added.length > 0 ? gone : [],
      names: gone,
      otherNames: added,
      ...more,
    }),
  ];
}

/** Whether a new pod could be given it, as far as the kubelet's reply or the driver's slices show. */
export function isAllocatable({ isOffered, isOfferUnconfirmed, unhealthyBy }: KubeletDevice): boolean {
  return isOffered === true && !isOfferUnconfirmed && unhealthyBy === null;
}

function allocatableOf(view: NodeView, kind: KubeletDevice['kind']): Map<string, KubeletDevice[]> {
  const devices = view.deviceIds().filter((device) => device.kind === kind && isAllocatable(device));
  return groupBy(devices, ({ resource }) => resource);
}

function deviceChanges(kind: KubeletDevice['kind'], { before, after }: Comparison): Finding[] {
  const [had, has] = [allocatableOf(before, kind), allocatableOf(after, kind)];
  const isHeld = (device: KubeletDevice): boolean =>
    [before, after].some((view) => view.deviceIdOf(device)?.claimed.length);
  return unique([...had.keys(), ...has.keys()]).flatMap((resource) => {
    if ([before, after].some((view) => hasIncompletePool(view, resource))) return [];
    const skipsHeld = kind === 'claims' && withdrawsHeldDevices(resource);
    const idsOf = (devices: KubeletDevice[] = []): string[] =>
      (skipsHeld ? devices.filter((device) => !isHeld(device)) : devices).map(({ id }) => id);
    const [oldIds, newIds] = [idsOf(had.get(resource)), idsOf(has.get(resource))];
    if (kind === 'devices') return change('allocatable-changed', resource, oldIds, newIds);
    const certainty = after.sources.slices ? 'sure' : 'probable';
    return change('allocatable-changed/claims', resource, oldIds, newIds, { witnesses: ['slices'], certainty });
  });
}

/** What the node offers of CPUs and memory, by resource. */
export function pinnableOf({ cpus, memory }: NodeView, leftOut: number[] = []): Map<string, string[]> {
  const offered = resourcesOf({ cpuIds: without(cpus.allocatable ?? [], leftOut), memory: memory.allocatable ?? [] });
  return new Map(offered.map(({ resource, ids }) => [resource, ids]));
}

/**
 * Before 1.26, a kubelet's reply lacks the CPUs that were pinned when it started (kubernetes/kubernetes#112913). Those
 * are still pinned, or back in the shared pool.
 */
function mayBeLeftOut({ cpus: { allocatable, saved }, containers, kubelet }: NodeView): number[] {
  if (!allocatable?.length) return [];
  const held = flatMapped(containers, ({ listed, checkpointed }) => [...listed, ...checkpointed]);
  const pool = (kubelet.minor ?? 0) < 26 ? (saved?.shared ?? []) : [];
  return [
    ...held.flatMap(({ kind, ids }) => (kind === 'cpus' ? ids.map(Number) : [])),
    ...without(pool, [...allocatable, ...(kubelet.config?.reservedCpuIds ?? [])]),
  ];
}

function pinnableChanges({ before, after }: Comparison): Finding[] {
  const leftOut = [before, after].flatMap(mayBeLeftOut);
  const [had, has] = [pinnableOf(before, leftOut), pinnableOf(after, leftOut)];
  const bytesOf = ({ memory }: NodeView, resource: string): number =>
    sum((memory.allocatable ?? []).map(({ type, bytes }) => (type === resource ? bytes : 0)));
  return unique([...had.keys(), ...has.keys()]).flatMap((resource) => {
    const isNoLess = resource !== CPU && bytesOf(after, resource) >= bytesOf(before, resource);
    const more: FindingData = isNoLess ? { severity: 'note' } : {};
    return change('allocatable-changed/pinned', resource, had.get(resource) ?? [], has.get(resource) ?? [], more);
  });
}

/** Where no side names a plugin's devices, the Node still counts them. */
function countChanges({ before, after }: Comparison): Finding[] {
  const countIn = (view: NodeView, resource: string): number => view.resourceOf(resource).counted?.allocatable ?? 0;
  const changes = sortedText(resourcesIn([...before.resources(), ...after.resources()]))
    .map((resource) => ({ resource, had: countIn(before, resource), has: countIn(after, resource) }))
    .filter(({ resource, had, has }) => had !== has && isDeviceResource(resource));
  const hasOtherGpus =
    changes.some(({ resource, had, has }) => has > had && gpuVendorOf(resource)) ||
    after.deviceIds().some((device) => device.slice && gpuVendorOf(device.resource) && !before.deviceIdOf(device));
  return changes.map(({ resource, had, has }) => {
    const { wantedBy, isAwaited, counted } = after.resourceOf(resource);
    const isReplaced = hasOtherGpus && gpuVendorOf(resource) && wantedBy !== 'pod' && wantedBy !== 'unscheduled';
    const isEarly = isAwaited || (!counted && after.nodeState === 'joining');
    return newFinding('allocatable-changed/count', {
      severity: has > had || isReplaced || isEarly || isOutOfService(after) ? 'note' : 'warning',
      ...(has === 0 && !counted?.capacity && { cause: 'plugin-down', certainty: 'probable' }),
      witnesses: ['node'],
      resource,
      count: Math.abs(has - had),
      before: String(had || 'none'),
      after: String(has || 'none'),
    });
  });
}

export function allocatableChanges(comparison: Comparison): Finding[] {
  const { before, after } = comparison;
  const hasReplies = before.sources.allocatable && after.sources.allocatable;
  // kubectl's list of several kinds does not say which were asked for. Saved pods and a Node without a slice or a claim
  // beside them are taken to mean that there is none.
  const mayHaveNoSlices = after.capturedAt === null && after.sources.pods && after.sources.node && !after.usesDra;
  const hasSlices = before.sources.slices && (after.sources.slices || mayHaveNoSlices);
  return [
    ...(hasReplies ? [...deviceChanges('devices', comparison), ...pinnableChanges(comparison)] : []),
    ...(!hasReplies && before.sources.node && after.sources.node ? countChanges(comparison) : []),
    ...(hasSlices ? deviceChanges('claims', comparison) : []),
  ];
}

/**
 * NVIDIA's plugin and DRA driver keep an Xid in memory only. A restart makes them offer the broken GPU as healthy. This
 * turns the note that a GPU is back into a warning. No GPU can be reset while a container goes on running with it.
 */
export function asForgottenError(finding: Finding, { before, after, rebooted, kubeletRestarted }: Comparison): Finding {
  const { severity, resource } = finding;
  if (severity !== 'note' || resource === null || rebooted !== false) return finding;
  const unreset = finding.ids.flatMap((id) => {
    const device = before.deviceIdOf({ resource, id });
    const wasUnhealthy =
      device?.unhealthyBy ||
      (device?.isOffered === false && before.resourceOf(resource).problem === 'device-unhealthy');
    if (!device || !wasUnhealthy || device.isOfferedAgain || gpuVendorOf(resource, id) !== 'nvidia') return [];
    const runsOn = (device.isExclusive ? [device.row] : (device.row.parent?.parts ?? []))
      .flatMap(holdersOfRow)
      .filter(({ container }) => {
        const now = after.containerOf(container.pod, container.name);
        return container.isRunning && now.isRunning && now.lastRun?.startedAt === container.lastRun?.startedAt;
      });
    return runsOn.map(({ container }) => ({ id, container, name: withAddress(id, device.row) }));
  });
  const hasRestarted =
    kubeletRestarted ||
    after.containers.some(
      ({ pod, lastRun }) => pod.status?.provides && msOf(lastRun?.startedAt) > msOf(before.capturedAt),
    );
  if (unreset.length === 0 || !hasRestarted) return finding;
  return newFinding('allocatable-changed/forgotten-error', {
    resource,
    ids: unique(unreset.map(({ id }) => id)),
    names: unique(unreset.map(({ name }) => name)),
    otherHolders: unique(unreset.map(({ container }) => container)).map(holderOfRow),
    witnesses: finding.witnesses,
  });
}

function switches(values: Record<string, boolean>): string {
  const pairs = Object.entries(values).map(([name, isOn]) => `${name}=${isOn}`);
  return pairs.sort().join();
}

function settingsOf(kubelet: KubeletFacts): Record<string, string | null | undefined> {
  const { version, cpuPolicy, memoryPolicy, topologyPolicy, config } = kubelet;
  return {
    version,
    'CPU policy': cpuPolicy,
    'memory policy': memoryPolicy,
    'topology policy': topologyPolicy,
    'topology scope': config?.topologyScope,
    'CPU policy options': config && switches(config.cpuOptions),
    'reserved CPUs': config?.reservedCpuIds && formatCpuSet(config.reservedCpuIds),
    'reserved memory': config?.reservedMemory
      ?.map(({ numaNode, type, bytes }) => `${type} ${exactBytes(bytes)}@${numaNode}`)
      .join(),
    'feature gates': config && switches(config.gates),
  };
}

export function changedSettings({ earlierKubelet, after }: Comparison): Finding[] {
  const earlier = settingsOf(earlierKubelet);
  const changes = Object.entries(settingsOf(after.kubelet)).flatMap(([name, now]) => {
    const then = earlier[name];
    const isChanged = typeof then === 'string' && typeof now === 'string' && then !== now;
    return isChanged ? `${name} from ${then || 'none'} to ${now || 'none'}` : [];
  });
  if (changes.length === 0) return [];
  const witnesses = (['checkpoints', 'config', 'log', 'node'] as const).filter((name) => after.sources[name]);
  return [newFinding('kubelet-changed', { witnesses, names: changes })];
}

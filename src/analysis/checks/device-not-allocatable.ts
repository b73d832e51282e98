// Fires when a device is recorded for a live pod, and is not offered or is unhealthy.
import { resourcesIn } from '../../model/allocation.ts';
import type { Code } from '../../model/catalogue.ts';
import { flatMapped, groupsOf, NO_ITEMS, unique } from '../../model/collections.ts';
import { cannotTell, missingEvidence } from '../../model/gap.ts';
import { someOf } from '../../model/phrases.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Gap } from '../../model/schema/snapshot.ts';
import { isAdminUse } from '../../view/claims.ts';
import { holderOfRow } from '../../view/containers.ts';
import { offerSource, taintsOf } from '../../view/holders.ts';
import { isOutOfService } from '../../view/node-facts.ts';
import type { NodeView } from '../../view/node-view.ts';
import { isKnownToLive } from '../../view/pods.ts';
import type { KubeletDevice } from '../../view/rows.ts';
import { type FindingData, type FindingKey, newFinding } from '../words.ts';
import type { Check } from './check.ts';

function whyOf(device: KubeletDevice, view: NodeView): FindingData & { key: FindingKey } {
  if (device.kind === 'claims')
    return {
      key: 'device-not-allocatable/claim',
      cause: device.unhealthyBy && 'device-unhealthy',
      names: taintsOf(device),
    };
  const { offered, problem, counted } = view.resourceOf(device.resource);
  // The Node counts an unhealthy replica in its capacity, and not one that the plugin no longer makes.
  const hasFewerReplicas = device.row.parent && !device.isExclusive && offered > 0 && counted?.capacity === offered;
  if (device.isOfferedAgain || hasFewerReplicas) return { key: 'device-not-allocatable/ids-changed' };
  const isDown = offered === 0 && problem !== 'device-unhealthy';
  return { key: isDown ? 'device-not-allocatable/plugin-down' : 'device-not-allocatable', cause: problem };
}

function run(view: NodeView): Finding[] {
  const uses = view
    .deviceIds()
    .filter(({ isOffered, unhealthyBy }) => unhealthyBy || isOffered === false)
    .flatMap((device) => {
      const listed = device.recorded.filter(({ container }) => container.listEntry !== null);
      const claimed = device.claimed.filter((use) => use.isRequested && !isAdminUse(use));
      return [...listed, ...claimed].map((use) => ({ ...use, device }));
    })
    .filter(({ container }) => isKnownToLive(container.pod));
  return groupsOf(uses, ({ allocation }) => allocation).map((group) => {
    const [{ container, allocation, device }] = group;
    const { key, ...data } = whyOf(device, view);
    const witnesses = unique([allocation.witness, device.unhealthyBy ?? offerSource(device, view)]);
    return newFinding(key, {
      ...data,
      ...holderOfRow(container),
      resource: allocation.resource,
      ids: group.map(({ id }) => id),
      witnesses,
    });
  });
}

export function unprovenOffers(view: NodeView): Gap[] {
  const skipped: Code[] = ['device-not-allocatable'];
  if (!view.knowsOffer)
    return view.allocations.some(({ kind }) => kind === 'devices') ? [missingEvidence('allocatable', skipped)] : [];
  // The Node's allocatable says whether the plugin is there.
  if (view.sources.node || !view.checkpoints.includes('devices')) return [];
  const unsure = view.resources().filter(({ offered, unconfirmed }) => offered > 0 && unconfirmed === offered);
  const message = `Only the checkpoint offers ${someOf(resourcesIn(unsure), 4)}. Its devices have an empty topology, or its plugin has just stopped.`;
  return unsure.length > 0 ? [cannotTell('offer-unconfirmed', message, { skipped })] : [];
}

/** Without device IDs, the counts can still show it. A resource with a capacity of 0 has its own finding. */
function byCounts(view: NodeView): Finding[] {
  return (view.knowsOffer ? [] : view.resources()).flatMap(({ resource, asked, counted }) =>
    counted && counted.capacity > 0 && asked > counted.capacity
      ? newFinding('device-not-allocatable/count', {
          resource,
          asked,
          value: String(counted.capacity),
          count: asked - counted.capacity,
          witnesses: ['pods', 'node'],
        })
      : [],
  );
}

/** A pod's status can name an unhealthy device that no other source has. */
function byPodStatus(view: NodeView): Finding[] {
  return flatMapped(view.containers, (container) => {
    const { status, pod, claimed } = container;
    if (!status?.unhealthy.length || pod.isFinished) return NO_ITEMS;
    const isMatched = claimed.some(
      ({ allocation: { resource }, id }) => view.deviceIdOf({ resource, id })?.unhealthyBy,
    );
    const unknown = status.unhealthy.filter(({ name, id }) =>
      name.startsWith('claim:') ? !isMatched : (view.deviceIdOf({ resource: name, id })?.isOffered ?? null) === null,
    );
    return groupsOf(unknown, ({ name }) => name).map((group) => {
      const [{ name }] = group;
      const { counted, problem } = view.resourceOf(name);
      return newFinding('device-not-allocatable/reported', {
        ...holderOfRow(container),
        resource: name.startsWith('claim:') ? claimed[0]?.allocation.resource : name,
        ids: group.map(({ id }) => id),
        // The kubelet also calls every device unhealthy when its plugin goes away.
        cause: counted?.allocatable === 0 ? problem : 'device-unhealthy',
        witnesses: ['pods'],
      });
    });
  });
}

export const deviceNotAllocatable: Check = {
  run: (view: NodeView) => (isOutOfService(view) ? [] : [...run(view), ...byCounts(view), ...byPodStatus(view)]),
  gaps: unprovenOffers,
};

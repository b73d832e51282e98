// What the user should know although the conditions hold.
import { resourcesIn } from '../../model/allocation.ts';
import { CPU } from '../../model/enums.ts';
import { selectorOf } from '../../model/filter.ts';
import { cannotTell } from '../../model/gap.ts';
import { nearest, someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import type { Filter, Gap } from '../../model/schema/snapshot.ts';
import type { Measure } from '../../model/schema/wait.ts';
import { isStarting } from '../../model/snapshot.ts';
import { needsEveryHolder } from '../../model/waiting.ts';
import { unlistedRunningPods } from '../../view/awaited.ts';
import type { NodeView } from '../../view/node-view.ts';
import { pinnableOf } from '../diff/node.ts';
import { omissionsOf } from '../report/omissions.ts';
import { selectedPods } from './conditions.ts';

function remark(message: string): Gap[] {
  return [cannotTell('count-unconfirmed', message)];
}

function onResource(view: NodeView, conditions: Measure[], filter: Filter): Gap[] {
  const selects = selectorOf(filter).resource;
  const unreplied = resourcesIn(view.resources().filter(({ unconfirmed }) => unconfirmed > 0)).filter(selects);
  if (unreplied.length > 0 && conditions.some(({ subject }) => subject === 'free' || subject === 'allocatable')) {
    return remark(
      `Devices of ${someOf(unreplied, 4)} that only the checkpoint offers were not counted. Their plugin is away, or they have an empty topology.`,
    );
  }
  const { resource } = filter;
  if (resource === null || unreplied.length > 0 || conditions.every(({ count }) => count !== 0)) return [];
  const offered = [...resourcesIn(view.deviceIds().filter(({ isOffered }) => isOffered)), ...pinnableOf(view).keys()];
  if (offered.some(selects)) return [];
  const near = nearest(resource, offered);
  const guess = near.length > 0 ? ` Did you mean ${near.join(' or ')}?` : '';
  return remark(`Nothing that podres read offers ${resource} on this node.${guess}`);
}

/** Only the runtime shows a device that the kubelet has forgotten. */
function onRuntime(view: NodeView, conditions: Measure[], filter: Filter): Gap[] {
  const counts = conditions.filter(({ subject }) => subject === 'held' || subject === 'free');
  const saysUnheld = counts.some((each) => needsEveryHolder(each) && (each.subject === 'free' || each.count === 0));
  if (!saysUnheld || filter.resource === CPU) return [];
  if (!view.runtime)
    return remark(
      'podres counted without the container runtime, so it may miss a device that the kubelet has forgotten.',
    );
  return omissionsOf(view)
    .filter(({ evidence }) => evidence === 'runtime')
    .flatMap(({ what }) => remark(`Only the kubelet's answer was counted, because ${what}.`));
}

function onUnlistedPods(view: NodeView, conditions: Measure[], filter: Filter): Gap[] {
  if (conditions.length > 0 && !conditions.some((each) => each.subject === 'pods' && needsEveryHolder(each))) return [];
  const pods = selectedPods(unlistedRunningPods(view), filter).map(podLabel);
  return pods.length > 0 ? remark(`Running, but not listed by the kubelet: ${someOf(pods, 4)}.`) : [];
}

function onPlugins(view: NodeView, conditions: Measure[]): Gap[] {
  if (
    conditions.length > 0 ||
    !isStarting(view, 'checkpoint') ||
    view.checkpoints.includes('devices') ||
    view.sources.node
  )
    return [];
  return remark('podres read no device checkpoint, so it did not wait for a plugin whose devices nobody holds.');
}

export function remarksOn(view: NodeView, conditions: Measure[], filter: Filter): Gap[] {
  return [onResource, onRuntime, onUnlistedPods, onPlugins].flatMap((on) => on(view, conditions, filter));
}

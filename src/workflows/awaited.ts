// What `podres wait` still has to wait for, beside its conditions: a count is worth only as much as the answer it is of.

import { PLUGIN_GRACE_MS, pluginTracker } from '../analysis/wait/plugins.ts';
import { selectedPods } from '../analysis/wait/selected.ts';
import type { ReadResult } from '../collect/reader.ts';
import { lacksApiServerPods, listsOnlyStaticPods } from '../model/api-server.ts';
import { unique } from '../model/collections.ts';
import { NO_FILTER } from '../model/filter.ts';
import type { PodIdentity } from '../model/identity.ts';
import { counted, someOf } from '../model/phrases.ts';
import { podLabel } from '../model/pod.ts';
import type { Filter } from '../model/schema/snapshot.ts';
import type { Condition } from '../model/schema/wait.ts';
import { YOUNG_MS } from '../model/snapshot.ts';
import { needsEveryHolder } from '../model/waiting.ts';
import { unlistedRunningPods } from '../view/awaited.ts';
import { missingPods, shortfallOf } from './expectation.ts';

function podsText(pods: PodIdentity[]): string | null {
  const labels = unique(pods.map(podLabel));
  return labels.length > 0 ? `the kubelet to list ${counted(labels.length, 'pod')} (${someOf(labels, 4)})` : null;
}

/** For the looks of one wait. Gives what is awaited in words, or null. */
export function awaitedTracker(
  conditions: Condition[],
  filter: Filter,
): (look: ReadResult, ageMs: number) => string | null {
  const isBare = conditions.length === 0;
  const needsEveryPod = isBare || conditions.some(needsEveryHolder);

  // Any pod may hold a device that looks free.
  const podFilter = isBare || conditions.some(({ subject }) => subject === 'free') ? NO_FILTER : filter;
  const missingPlugins = pluginTracker();
  let wasRecent = false;

  let startWithApiServer: string | null | undefined;

  /** The checkpoint and the log directories keep pods that are gone, so they count only where nothing knows better. */
  function expectedPods(look: ReadResult, ageMs: number): PodIdentity[] {
    const { snapshot } = look;
    const isWithoutApiServer = startWithApiServer !== snapshot.kubeletStartedAt;
    const isRefuted = !isBare && (snapshot.evidence.runtime?.isWhole || snapshot.podList);
    const remembered = missingPods(look, null);
    const isDoubted = isWithoutApiServer && !isRefuted && lacksApiServerPods(snapshot, remembered);
    return [
      ...(wasRecent || isWithoutApiServer ? unlistedRunningPods(snapshot) : []),
      ...(ageMs < YOUNG_MS || isDoubted ? remembered : []),
    ];
  }

  return (look: ReadResult, ageMs: number): string | null => {
    const { snapshot } = look;
    wasRecent ||= ageMs < PLUGIN_GRACE_MS;

    if (!listsOnlyStaticPods(snapshot)) startWithApiServer = snapshot.kubeletStartedAt;
    const plugins = isBare ? missingPlugins(snapshot, look.plugins, ageMs) : [];

    const { missing, isEmpty, lacksApiServer } = shortfallOf(look, null, ageMs);
    const lacksPods = isEmpty || lacksApiServer || snapshot.pods.length === 0;
    if (missing && ageMs < YOUNG_MS && (isBare || lacksPods)) return `the kubelet to list ${missing}`;
    if (plugins.length > 0) return `the kubelet to list the devices of ${someOf(plugins, 4)}`;
    return needsEveryPod ? podsText(selectedPods(expectedPods(look, ageMs), podFilter)) : null;
  };
}

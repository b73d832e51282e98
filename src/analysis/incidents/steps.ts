// The repairs of an incident's parts as one list: cordon, mend the causes, recreate the pods, uncordon, check.

import { groupsOf, keyOf, unique } from '../../model/collections.ts';
import { asSentence, someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import type { RepairStep } from '../../model/schema/incident.ts';
import {
  cordon,
  create,
  isNamed,
  liveCheck,
  type NamedPod,
  onPods,
  plannedEvent,
  step,
  type Target,
  uncordon,
  wherePodresRuns,
} from './commands.ts';
import type { RepairFacts } from './facts.ts';
import { type Repair, who } from './problems/problem.ts';

/** The file is appended to, so that a second run loses nothing. So each set of pods has its own. */
function savedFile([first]: NamedPod[]): string {
  return ['saved-pods', ...(/^[0-9a-f]{8}/.exec(first?.uid ?? '') ?? [])].join('-').concat('.json');
}

function deletion(text: string, pods: NamedPod[], target: Target): RepairStep[] {
  // Without the flag, one pod that has gone by itself keeps kubectl from waiting for the others.
  return onPods(text, pods, target, 'delete', '--ignore-not-found');
}

function saving(bare: NamedPod[], target: Target): RepairStep[] {
  const text = `Save ${who(bare)} first: without a controller, a deleted pod does not come back.`;
  return onPods(text, bare, target, 'get', '-o', 'json').map(({ command }) =>
    step(text, `${command} >> ${savedFile(bare)}`),
  );
}

/** DaemonSet and static pods ignore a cordon, so they come back only when the others have let go of their devices. */
function recreation(pods: NamedPod[], isCordoned: boolean, target: Target): RepairStep[] {
  const statics = pods.filter(({ controller }) => controller === 'Node');
  const ended = pods.filter(({ controller, state }) => controller !== 'Node' && state === 'ended');
  const live = pods.filter(({ controller, state }) => controller !== 'Node' && state !== 'ended');
  const daemons = live.filter(({ controller }) => isCordoned && controller === 'DaemonSet');
  const others = live.filter(({ controller }) => !isCordoned || controller !== 'DaemonSet');
  const [them, their] =
    others.length > 1
      ? ['these pods together, and wait until they are', 'their']
      : ['the pod, and wait until it is', 'its'];
  const manifests = `the manifest of ${someOf(statics.map(podLabel), 4)}`;
  const onStatics = (text: string): RepairStep[] => (statics.length > 0 ? [step(text)] : []);
  const race = daemons.length > 1 ? ' They ignore the cordon, so a second round may be needed.' : '';
  return [
    ...deletion(`Delete ${them} gone. This ends ${their} work.`, others, target),
    ...onStatics(
      `kubectl cannot delete a static pod. On the node, move ${manifests} out of /etc/kubernetes/manifests, or the kubelet's staticPodPath, and wait until it has stopped. This ends its work.`,
    ),
    ...deletion(
      `Only now delete the pods of DaemonSets, which come back at once. This ends their work.${race}`,
      daemons,
      target,
    ),
    ...onStatics(`On the node, move ${manifests} back.`),
    ...deletion(`Delete ${who(ended)}, to be made anew. That ends no work: it has ended already.`, ended, target),
  ];
}

function aroundCordon(
  pod: NamedPod | undefined,
  { isCordoned }: RepairFacts,
  target: Target,
): [RepairStep[], RepairStep[]] {
  if (!pod) return [[], []];
  if (isCordoned)
    return [[], [step('The node was cordoned already. Uncordon it, unless there is another reason for that.')]];
  const shell = target.node === null ? ' Use the same shell as before.' : '';
  return [
    [step('Keep new pods away, or one can be given a device that is in use.', cordon(target, pod))],
    [step(`Let pods come back.${shell}`, uncordon(target))],
  ];
}

function caveats(pods: NamedPod[], isCordoned: boolean): RepairStep[] {
  if (!pods.some(({ controller }) => controller === undefined)) return [];
  const daemons = isCordoned ? ' Delete DaemonSet pods last.' : '';
  return [step(`Save any pod that has no controller: it will not come back.${daemons}`)];
}

/** `needsPodList`: without one, the last check could not tell whether all is well. */
export function stepsOf(repairs: Repair[], needsPodList: boolean, facts: RepairFacts, target: Target): RepairStep[] {
  const isUnsure = repairs.some((repair) => repair.isUnsure);
  const pods = unique(isUnsure ? [] : repairs.flatMap(({ recreate = [] }) => recreate))
    .filter(isNamed)
    .filter(({ state }) => state !== 'gone');
  const bare = pods.filter(({ controller }) => controller === null);
  const needsCordon = repairs.some((repair) => repair.needsCordon);
  const [closing, opening] = aroundCordon(needsCordon ? pods[0] : undefined, facts, target);
  const first = repairs.flatMap(({ first = [] }) => first);
  const precautions = repairs.flatMap(({ precautions = [] }) => precautions);
  const check = isUnsure
    ? 'check with more evidence. That gives the steps, if any are needed'
    : precautions.length > 0
      ? `confirm that no pod is at risk, and then go ahead with the ${plannedEvent(target)}`
      : 'confirm that all is well';
  const before = precautions.length > 0 ? ['--before', plannedEvent(target)] : [];
  return [
    ...closing,
    ...groupsOf(first, ({ text, command }) => keyOf(text, command)).map(([each]) => each),
    ...caveats(pods, needsCordon),
    ...saving(bare, target),
    ...recreation(pods, needsCordon, target),
    ...opening,
    ...(bare.length > 0
      ? [step(`Create ${who(bare)} again, from your own manifest or from that copy.`, create(savedFile(bare), target))]
      : []),
    // The new pods may be at no risk.
    ...(pods.length > 0 ? [] : precautions),
    step(
      asSentence(wherePodresRuns(target) + check),
      liveCheck(target, needsPodList || isUnsure || precautions.length > 0, ...before),
    ),
  ];
}

// What each step of a history did to the node, and why. Nothing of podres takes part.
import type { Pod } from '../e2e/lab/inside/api.ts';
import { DRA_DRIVER } from '../e2e/lab/names.ts';
import { type Action, startsKubelet, workloadOf } from './actions.ts';
import {
  asksFor,
  blockedBy,
  describeHarm,
  HARDWARE,
  type Harm,
  harmOf,
  harmsOf,
  hasEnded,
  isStatic,
  movesBetween,
  optional,
  podWith,
  resourceOf,
  uidOf,
} from './harms.ts';
import { type History, readJson, type Step, stepDir } from './records.ts';
import type { Happenings, View } from './truth.ts';

/** So many rejections of one workload's pods within this time are a problem that goes on happening. */
const RECURRING = { count: 3, withinMs: 600_000 };

export interface Explained extends Harm {
  /** Each of these would be a true `cause`. */
  causes: string[];
}

/** A pod that was rejected or stopped. */
interface Ending extends Explained {
  at: number;
  /** It ran at the end of the step before. */
  wasRunning: boolean;
  /** A controller made it during the step, and it never ran. Naming any such pod of its workload is enough. */
  isReplacement: boolean;
}

export interface Account extends Step {
  index: number;
  before: View;
  /** At rest after the step. */
  harms: Explained[];
  /** Rejected or stopped in this step, whether or not the pod is still there. */
  endings: Ending[];
  /** Rejected pods that are still in the API server, and that their controllers have replaced. */
  replaced: Ending[];
  /** Rejections that go on happening, whether or not each pod was replaced. */
  recurring: Ending[];
  /** Jobs that had finished before the kubelet rejected them, and that are still in the API server. */
  finishedAndRejected: Harm[];
  /** What is new with this step: `harms`, `endings` and moves. */
  changes: Explained[];
  /** All that was so at some time of the step. */
  atSomeTime: Explained[];
  /** Of this step and all before it. */
  allEndings: Ending[];
}

export function accountsOf(dir: string): Account[] {
  const { steps } = readJson<History>(dir, 'history.json');
  const accounts: Account[] = [];
  for (let index = 0; index <= steps.length; index++) {
    accounts.push(accountOf(readJson<Step>(stepDir(dir, index), 'step.json'), accounts.at(-1)));
  }
  return accounts.slice(1);
}

export function accountOf(step: Step, last: Account | undefined): Account {
  const { actions, truth, passing, happened } = step;
  const before = last?.truth ?? truth;
  const old = last?.harms ?? [];
  const keyOf = (harm: Harm) => `${describeHarm(harm)} ${harm.uids.toSorted()}`;
  const known = new Map(old.map((harm) => [keyOf(harm), harm]));
  function explained(view: View, harms = harmsOf(view)): Explained[] {
    const own = harms.map((harm) => ({
      ...harm,
      causes: known.get(keyOf(harm))?.causes ?? causesOf(harm, view, actions),
    }));
    // A device is shared because of what had happened to one of its holders.
    return own.map((harm) => {
      const others = harm.kind === 'double' ? [...own, ...old].filter((other) => isOfSamePod(other, harm)) : [];
      return { ...harm, causes: [...new Set([harm, ...others].flatMap(({ causes }) => causes))] };
    });
  }

  const { endings, finished } = endingsIn(step, before, last?.allEndings ?? []);
  const allEndings = [...(last?.allEndings ?? []), ...endings];
  const remaining = allEndings.filter((ending) => remains(ending, truth, allEndings));
  const standing = remaining
    .filter((ending) => replacementOf(ending, truth) !== 'runs')
    .map((ending) => optional(ending, ending.isOptional || replacementOf(ending, truth) === 'waits'));
  const recent = allEndings.filter(({ at }) => truth.time - at < RECURRING.withinMs);
  const present = explained(truth);
  // A plugin's death is news once, also if a pod asks for its devices only later.
  const isNew = (harm: Harm) =>
    !known.has(keyOf(harm)) || (known.get(keyOf(harm))?.isOptional && !harm.isOptional && harm.kind !== 'plugin-down');
  const changes = [...present.filter(isNew), ...explained(truth, movesBetween(before, truth)), ...endings];
  return {
    ...step,
    index: (last?.index ?? -1) + 1,
    before,
    harms: [...present, ...standing],
    endings,
    allEndings,
    replaced: remaining.filter((ending) => replacementOf(ending, truth) === 'runs'),
    recurring: recent.filter(
      (ending) => recent.filter((other) => isOfSameWorkload(other, ending)).length >= RECURRING.count,
    ),
    finishedAndRejected: [...(last?.finishedAndRejected ?? []), ...finished].filter(
      (harm, index, all) =>
        podWith(harm.uids[0], truth) && all.findIndex((other) => isOfSamePod(other, harm)) === index,
    ),
    changes,
    atSomeTime: [
      ...[...old, ...present, ...changes],
      ...passing.flatMap((view) => [...explained(view), ...explained(truth, movesBetween(view, truth))]),
      ...explained(truth, briefHarms(step, endings, happened)),
    ],
  };
}

export function isOfSamePod(a: Harm, b: Harm): boolean {
  return a.uids.some((uid) => b.uids.includes(uid));
}

export function isOfSameWorkload(a: Harm, b: Harm): boolean {
  return workloadOf(a.pods[0] ?? '') === workloadOf(b.pods[0] ?? '');
}

/** A rejection is a harm unless the pod had ended before. Old kubelets reject ended pods again at each start. */
function endingsIn(step: Step, before: View, earlier: Ending[]): { endings: Ending[]; finished: Harm[] } {
  const { actions, truth, happened, startedAt } = step;
  const ran = (pod: Pod) => before.containers.some(({ uid }) => uid === uidOf(pod));
  const isMeantToEnd = ({ metadata }: Pod) =>
    metadata.uid in truth.facts.finishedAt || metadata.name.startsWith('short');
  const endings: Ending[] = [];
  const finished: Harm[] = [];
  const isAccountedFor = (harm: Harm) => [...earlier, ...endings].some((ending) => isOfSamePod(ending, harm));

  for (const rejection of happened.rejections) {
    const { object, at, hadRun } = rejection;
    const harm = object ? harmOf('rejected', [object]) : { ...harmOf('rejected', []), pods: [rejection.pod] };
    const causes = causesOfRejection(rejection, step);
    const wasRunning = !!object && ran(object);
    // A static pod gets another chance at each start.
    const again = wasRunning ? endings : [...earlier, ...endings];
    const first = again.findLast((ending) => isOfSamePod(ending, harm));
    if (first) {
      first.causes = [...new Set([...first.causes, ...causes])];
      continue;
    }
    const finishedAt = object && hadRun && isMeantToEnd(object) ? (truth.facts.finishedAt[uidOf(object)] ?? 0) : at;
    if (finishedAt < startedAt) {
      finished.push(harm);
      continue;
    }
    const isReplacement = !hadRun && !!object?.metadata.ownerReferences && !isStatic(object);
    // 1.25 keeps a rejected static pod running, through its mirror pod.
    const runsOn = !!object && isStatic(object) && truth.containers.some(({ uid }) => uid === uidOf(object));
    // A job that finished while the kubelet was down may have lost its result to the rejection.
    endings.push({ ...optional(harm, runsOn || finishedAt < at), causes, at, wasRunning, isReplacement });
  }

  const isReboot = actions.some((action) => action.do === 'reboot');
  // A Job's TTL may have removed the pod by now.
  const lostToReboot = isReboot ? before.pods.filter((pod) => pod.spec.restartPolicy === 'Never' && ran(pod)) : [];
  for (const pod of [
    ...lostToReboot,
    ...truth.pods.filter((pod) => hasEnded(pod) && !pod.metadata.deletionTimestamp),
  ]) {
    const harm = optional(harmOf('stopped', [pod]), lostToReboot.includes(pod));
    if (isMeantToEnd(pod) || isAccountedFor(harm)) continue;
    endings.push({ ...harm, causes: [], at: truth.time, wasRunning: ran(pod), isReplacement: false });
  }
  return { endings, finished };
}

/** Whether the pod is still there, and has not run again. */
function remains(ending: Ending, view: View, all: Ending[]): boolean {
  const [uid] = ending.uids;
  if (uid === undefined) return view.list.some(({ name }) => ending.pods.includes(name));
  const pod = podWith(uid, view);
  const runsAgain = pod && isStatic(pod) && view.containers.some((container) => container.uid === uid);
  return !!pod && !runsAgain && all.findLast((other) => isOfSamePod(other, ending)) === ending;
}

function replacementOf(ending: Ending, { workloads, pods }: View): 'none' | 'waits' | 'runs' {
  const workload = workloads.find(({ name }) => name === workloadOf(ending.pods[0] ?? ''));
  const others = pods.filter(
    ({ metadata }) => workloadOf(metadata.name) === workload?.name && !ending.uids.includes(metadata.uid),
  );
  const working = others.filter(
    ({ status }) => status.phase === 'Running' || (workload?.kind === 'Job' && status.phase === 'Succeeded'),
  );
  if (working.length >= (workload?.options.replicas ?? 1)) return 'runs';
  return others.some(({ status }) => status.phase === 'Pending') ? 'waits' : 'none';
}

/** True for a moment, and perhaps over before the step came to rest. */
function briefHarms({ actions }: Step, endings: Ending[], { shared, outlived }: Happenings): Harm[] {
  const corrupt = actions.filter((action) => action.do === 'restart' && action.corrupt);
  return [
    ...corrupt.map(() => harmOf('checkpoint', [])),
    ...shared.map(({ device, pods }) => ({ ...harmOf('double', [], resourceOf(device), [device]), pods })),
    ...outlived.map((pod) => harmOf('orphan', [pod])),
    // The kubelet drops its record of a rejected pod before it stops the containers.
    ...endings
      .filter(({ wasRunning }) => wasRunning)
      .flatMap((ending) => (['orphan', 'lost'] as const).map((kind) => ({ ...ending, kind }))),
  ];
}

function causesOf({ kind, resource, pods, uids: [uid] }: Harm, view: View, actions: Action[]): string[] {
  const pod = podWith(uid, view);
  switch (kind) {
    case 'orphan':
      return pod ? [] : ['force-deleted'];
    case 'unhealthy':
      return ['device-unhealthy'];
    case 'plugin-down':
      return [resource !== null && resource in HARDWARE ? 'plugin-down' : 'driver-unregistered'];
    case 'blocked':
      return [(pod && blockedBy(pod, view)) ?? []].flat();
    case 'unreleased':
      return [];
    default:
      return actions.flatMap((action) => {
        const isOwnCrash = action.do === 'crash' && pods.map(workloadOf).includes(action.name);
        return isOwnCrash ? ['container-restarted'] : causesOfDamage(action, resource);
      });
  }
}

/** Null stands for pinned CPUs or memory. */
function causesOfDamage(action: Action, resource: string | null): string[] {
  if (action.do !== 'restart') return [];
  const { remove, corrupt } = action;
  const files = resource === DRA_DRIVER ? ['dra'] : resource && resource in HARDWARE ? ['devices'] : ['cpu', 'memory'];
  if (!files.includes(remove ?? corrupt ?? '')) return [];
  if (remove) return ['checkpoint-missing'];
  // Any corrupt checkpoint but the devices' has to be removed before the kubelet starts.
  return corrupt === 'devices' ? ['checkpoint-corrupt'] : ['checkpoint-corrupt', 'checkpoint-missing'];
}

/** By what the kubelet said, and by what the lab had done to the resource that it names. */
function causesOfRejection(
  { object, reason, message, hadRun }: Happenings['rejections'][number],
  step: Step,
): string[] {
  const { actions, truth } = step;
  const { deadPlugins, unhealthy } = truth.facts;
  const hasInit = (object?.spec.initContainers ?? []).some(({ resources }) => resources.limits);

  const named = new Set(`${reason.replace('OutOf', '')} ${message}`.match(/[\w.-]+\/[\w.-]*\w/g));
  const resource = Object.keys(HARDWARE).find((name) => named.has(name) && (!object || asksFor(object, name)));
  const damage = hadRun ? actions.flatMap((action) => causesOfDamage(action, resource ?? null)) : [];
  if (resource === undefined) {
    if (reason === 'SMTAlignmentError' && hadRun && damage.length === 0) return ['own-allocation'];
    const own = [...(hadRun ? ['own-allocation'] : []), ...(hasInit ? ['init-container'] : [])];
    return [...own, ...damage, 'too-few-free', 'numa-fragmented', 'numa-group-blocked'];
  }
  if (deadPlugins.includes(resource)) return ['plugin-down'];
  const isUnhealthy = unhealthy.map(resourceOf).includes(resource);
  // From 1.28 a kubelet has other words for a plugin that is not there.
  const wasCounted = truth.minor >= 28 && message.includes('requested number of devices unavailable');
  const wasAway =
    actions.some(startsKubelet) &&
    !wasCounted &&
    !/(used|Available|capacity): [1-9]/.test(message.replace(/used: \d+, capacity: 0/, ''));
  const hasRestarted = object?.status.containerStatuses?.some(({ restartCount }) => restartCount > 0);
  const holds = {
    'device-unhealthy': isUnhealthy,
    'plugin-late': wasAway,
    'too-few-free': !wasAway,
    'init-container': hadRun && hasInit,
    'container-restarted': hadRun && hasRestarted,
  };
  return [...Object.entries(holds).flatMap(([cause, isSo]) => (isSo ? [cause] : [])), ...damage];
}

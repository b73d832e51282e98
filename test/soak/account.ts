// What each step of a saved history did to the node, and why. Nothing of podres takes part.
import type { Pod } from '../e2e/lab/inside/api.ts';
import { type Action, startsKubelet } from './actions.ts';
import { describeHarm, type Harm, harmOf, harmsOf, movesBetween, podNamed, resourceOf, wasRefused } from './harms.ts';
import { type History, readJson, type Step, stepDir } from './records.ts';
import type { View } from './truth.ts';

export interface Explained extends Harm {
  /** Each of these would be a true `cause`. */
  causes: string[];
}

export interface Account extends Step {
  index: number;
  before: View;
  /** At rest after the step. */
  harms: Explained[];
  /** New with this step, and not optional. */
  owed: Explained[];
  /** Those of `owed` that were over within seconds. */
  brief: Explained[];
  /** All that was so at some time of the step. */
  excused: Explained[];
}

export function accountsOf(dir: string): Account[] {
  const read = (index: number) => readJson<Step>(stepDir(dir, index), 'step.json');
  const accounts: Account[] = [];
  for (const previous of readJson<History>(dir, 'history.json').steps.keys()) {
    const last = accounts.at(-1);
    const index = previous + 1;
    accounts.push(accountOf({ ...read(index), index, before: last?.truth ?? read(0).truth }, last?.harms ?? []));
  }
  for (const [index, account] of accounts.entries()) settleWith(account, accounts.slice(index + 1));
  return accounts;
}

/** `watch` gives a plugin ten seconds to register again. */
const LASTING_MS = 15_000;

/** What only later steps show about a step. */
function settleWith(account: Account, later: Account[]): void {
  const [next] = later;
  // A step mends first.
  const isBrief = (harm: Harm) =>
    later.some(
      ({ harms, startedAt }) =>
        startedAt - account.startedAt < LASTING_MS && !harms.some((each) => describeHarm(each) === describeHarm(harm)),
    );
  account.brief = account.owed.filter((harm) => harm.kind === 'plugin-down' && isBrief(harm));
  if (!next || !account.actions.some(startsKubelet) || next.actions.some(startsKubelet)) return;
  // Only a start refuses a pod that was admitted before. Its status can take until the next step to say so.
  for (const harm of next.owed) {
    const [then, now] = [account.before, next.truth].map((view) => podNamed(harm.pods[0], view));
    if (harm.kind !== 'ended' || !now || !wasRefused(now) || then?.metadata.uid !== now.metadata.uid) continue;
    harm.causes = causesOfEnd(now, next.truth, account.actions);
    account.excused.push(harm);
  }
}

function accountOf(step: Step & Pick<Account, 'index' | 'before'>, old: Explained[]): Account {
  const { actions, before, truth, passing } = step;
  const keyOf = (harm: Harm, view: View) => `${describeHarm(harm)} ${podNamed(harm.pods[0], view)?.metadata.uid}`;
  const known = new Map(old.map((harm) => [keyOf(harm, before), harm]));
  const explain =
    (view: View) =>
    (harm: Harm): Explained => {
      const earlier = known.get(keyOf(harm, view));
      const causes = earlier && !actions.some(startsKubelet) ? [] : causesOf(harm, view, actions);
      // Old kubelets refuse an ended pod again at each start, for a new reason.
      if (earlier)
        return harm.kind === 'ended' ? { ...earlier, causes: [...new Set([...earlier.causes, ...causes])] } : earlier;
      return { ...harm, causes, isOptional: harm.isOptional || isEndedByReboot(harm, view, actions) };
    };

  // A job that ended while the kubelet was down cannot always be told from one that the kubelet then stopped.
  const unwitnessed = [
    ...actions
      .flatMap((action) => (action.do === 'restart' && action.whileDown) || [])
      .flatMap((action) => (action.do === 'finish' ? [{ ...harmOf('ended', [action.name]), isOptional: true }] : [])),
    ...old.filter(({ kind, pods: [pod = ''] }) => kind === 'ended' && truth.facts.toldToFinish.includes(pod)),
  ];
  // A CDI file stays lost until a new claim is prepared, so a reboot meanwhile blocks the driver's other pods too.
  const withoutCdiFile = truth.unrest
    .filter(({ pod, why }) => pod.startsWith('claim') && why === 'does not run')
    .map(({ pod }) => harmOf('blocked', [pod]));
  // The status of a static pod does not say that it was refused.
  const stoppedStatics = truth.unrest
    .filter(({ pod, why }) => pod.startsWith('static') && why === 'does not run')
    .map(({ pod }) => harmOf('ended', [pod]));
  const harms = [
    ...new Map(
      [...harmsOf(truth), ...unwitnessed, ...withoutCdiFile, ...stoppedStatics].map((harm) => [
        describeHarm(harm),
        harm,
      ]),
    ).values(),
  ].map(explain(truth));
  const moves = movesBetween(before, truth).map(explain(truth));
  return {
    ...step,
    harms,
    brief: [],
    owed: [...harms, ...moves].filter((harm) => !known.has(keyOf(harm, truth)) && !harm.isOptional),
    excused: [
      ...[...old, ...harms, ...moves],
      ...passing.flatMap((view) => harmsOf(view).map(explain(view))),
      ...actions.flatMap(momentaryHarms).map(explain(truth)),
    ],
  };
}

/** A reboot ends a job by right. */
function isEndedByReboot({ kind, pods: [name] }: Harm, view: View, actions: Action[]): boolean {
  const pod = kind === 'ended' && podNamed(name, view);
  return (
    !!pod && pod.spec.restartPolicy === 'Never' && !wasRefused(pod) && actions.some((action) => action.do === 'reboot')
  );
}

/** True for a moment, and over before the step comes to rest. */
function momentaryHarms(action: Action): Harm[] {
  if (action.do === 'reregister') return [harmOf('plugin-down', [])];
  return action.do === 'restart' && action.corrupt ? [harmOf('checkpoint', [])] : [];
}

function causesOf({ kind, pods: [name = ''] }: Harm, view: View, actions: Action[]): string[] {
  const pod = podNamed(name, view);
  switch (kind) {
    case 'orphan':
      return ['force-deleted'];
    case 'unhealthy':
      return ['device-unhealthy'];
    case 'plugin-down':
      return ['plugin-down', 'driver-unregistered'];
    case 'blocked':
      return [view.facts.blocked[name] ?? 'cdi-missing'];
    case 'unreleased':
      return [];
    case 'ended':
      return pod ? causesOfEnd(pod, view, actions) : [];
    default:
      return actions.flatMap(causesOfLoss);
  }
}

function causesOfLoss(action: Action): string[] {
  if (action.do === 'crash') return ['container-restarted'];
  if (action.do !== 'restart') return [];
  // Any corrupt checkpoint but the devices' has to be removed before the kubelet starts.
  const isRemoved = action.remove || (action.corrupt && action.corrupt !== 'devices');
  return [...(action.corrupt ? ['checkpoint-corrupt'] : []), ...(isRemoved ? ['checkpoint-missing'] : [])];
}

function causesOfEnd({ spec, status }: Pod, { facts }: View, actions: Action[]): string[] {
  const requested = (containers = spec.containers) =>
    containers.flatMap(({ resources }) => Object.keys(resources.limits ?? {}));
  const ofInit = requested(spec.initContainers ?? []);
  const asksFor = (resource: string) => [...requested(), ...ofInit].includes(resource);
  const isStart = actions.some(startsKubelet);
  const isDown = facts.deadPlugins.some(asksFor);
  const isAboutPinning = /cpus|memory/i.test(status.message ?? '');
  const holds = {
    'plugin-down': isDown,
    'device-unhealthy': facts.unhealthy.map(resourceOf).some(asksFor),
    'plugin-late': isStart && !isAboutPinning,
    'init-container': ofInit.length > 0,
    'container-restarted': isStart && status.containerStatuses?.some(({ restartCount }) => restartCount > 0),
    'too-few-free': isAboutPinning || /(used|Available): [1-9]/.test(status.message ?? '') || (!isStart && !isDown),
    'numa-fragmented': isAboutPinning,
    'numa-group-blocked': isAboutPinning,
  };
  return [...Object.entries(holds).flatMap(([cause, isSo]) => (isSo ? [cause] : [])), ...actions.flatMap(causesOfLoss)];
}

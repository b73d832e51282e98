// The repairs of an incident's parts as one list: contain, repair the causes, replace the pods, release, and check.
import { common, type Group, groupsOf, unique, without } from '../../model/collections.ts';
import type { EvidenceName } from '../../model/enums.ts';
import { asSentence, someOf } from '../../model/phrases.ts';
import { podLabel, replicaKey } from '../../model/pod.ts';
import type { RepairStep } from '../../model/schema/incident.ts';
import {
  copyCommands,
  deletions,
  endedPodDeletion,
  failedReplicasDeletion,
  liveCheck,
  onPods,
  quotaCommands,
  type Site,
  settling,
  taintCommands,
} from './commands.ts';
import { isOfPlugin, type PodFacts, type RepairFacts } from './facts.ts';

/** A text with its commands. With null it has none, and takes a person's judgement. With an empty list it is left out. */
export type Step = [text: string, commands?: string | string[] | null] | false;

export interface Repair {
  /** The kubelet counts the devices of these pods as free, so the node is tainted until they are gone. */
  exposed?: PodFacts[];
  /** The pods that share a device now, or will as soon as a container of theirs starts. */
  sharing?: PodFacts[];
  isSharedNow?: boolean;
  first?: Step[];
  /** What brings a plugin or driver back. */
  plugin?: Step[];
  recreate?: PodFacts[];
  last?: Step[];
  restartsKubelet?: boolean;
  checkFlags?: string[];
  /** No pod of the incident may be deleted until podres knows more. */
  isUnsure?: boolean;
}

/** These controllers make a new pod only when the old one is gone. The others make it as soon as the deletion begins. */
const REPLACES_WHEN_GONE = ['DaemonSet', 'StatefulSet'];
/** Any other controller may give a pod's name to its replacement. */
const GENERATES_NAMES = ['DaemonSet', 'ReplicaSet', 'ReplicationController', 'Job'];
const KNOWN_CONTROLLERS = [...GENERATES_NAMES, 'StatefulSet', 'Node'];
const LONGEST_NAME = 24;
const MANY_REPLICAS = 3;

/** One pod by its name, if that is short. */
export function who(pods: PodFacts[]): string {
  const label = pods.map(podLabel).join();
  return pods.length > 1 ? `${pods.length} pods` : label && label.length <= LONGEST_NAME ? label : 'a pod';
}

export function labelsOf(pods: PodFacts[]): string {
  return someOf(pods.map(podLabel), 3);
}

export function ownedBy(kind: string | null, pods: PodFacts[]): PodFacts[] {
  return pods.filter(({ controller }) => controller === kind);
}

/** The pods of each ReplicaSet that has so many among these, that it may have more when the steps are followed. */
export function manyReplicas(pods: PodFacts[]): Group<PodFacts>[] {
  return groupsOf(ownedBy('ReplicaSet', pods), replicaKey).filter(({ length }) => length >= MANY_REPLICAS);
}

/** kubectl cannot delete a static pod, and podres does not know its file. */
function moving(statics: PodFacts[], where: string): string {
  return `On the node, move the manifest of the static pod ${labelsOf(statics)} ${where}`;
}

export function saving(pods: PodFacts[], commands: string[]): Step {
  return [`Save ${who(pods)}, which no controller will recreate. The file can hold secrets.`, commands];
}

/** What the user has to know before these pods are deleted. */
function warnings(pods: PodFacts[], isUrgent: boolean, site: Site): Step[] {
  const jobs = ownedBy('Job', pods);
  const awaited = isUrgent ? [] : jobs.filter(({ state }) => state === 'running');
  const finish = onPods(awaited, site, 'wait pod', '--for=jsonpath={.status.phase}=Succeeded', '--timeout=24h');
  const failure = 'A Job counts a deleted pod as a failure, and can fail for good.';
  const foreign = pods.filter(({ controller }) => controller && !KNOWN_CONTROLLERS.includes(controller));
  return [
    jobs.length > 0 && (finish.length > 0 ? [`${failure} If you can, let it finish.`, finish] : [failure]),
    ...groupsOf(foreign, ({ controller }) => controller).map(
      (group): Step => [`Find out whether the ${group[0].controller} of ${labelsOf(group)} recreates a deleted pod.`],
    ),
  ];
}

/** Whether its controller's next pod can come to the tainted node, and be given a device by the kubelet. */
function passesTaint({ controller, toleratesTaints, resources }: PodFacts): boolean {
  return controller !== null && controller !== 'Node' && toleratesTaints !== false && resources.some(isOfPlugin);
}

/**
 * No new pod may start before the last old one is gone. One pod that passes the taint can go last, if its controller
 * waits until it is gone. Otherwise no order is safe, and a quota holds the new pods back.
 */
function ending(pods: PodFacts[], passing: PodFacts[], guard: string, site: Site): Step[] {
  const statics = ownedBy('Node', pods);
  const last = passing.length === 1 && REPLACES_WHEN_GONE.includes(passing[0]?.controller ?? '') ? passing : [];
  const first = without(pods, [...statics, ...last]);
  const quotas = groupsOf(without(passing, last), (pod) => pod.namespace).map((group) => quotaCommands(group, site));
  const tolerates = passing.some(({ toleratesTaints }) => toleratesTaints) ? 'tolerates' : 'may tolerate';
  const returns = `The replacement of ${labelsOf(passing)} ${tolerates} the taint`;
  const hold = `${returns}, so no order of deletion is safe. Block new pods with these devices in the namespace for now. If you cannot, reboot the node instead.`;
  const [these, their] = first.length > 1 ? ['the pods', 'their'] : ['the pod', 'its'];
  const ends = `Delete ${these}, and let kubectl finish. This ends ${their} work and ignores disruption budgets.`;
  return [
    [hold, quotas.map(({ add }) => add)],
    [ends, deletions(first, site).map((command) => guard + command)],
    statics.length > 0 && [moving(statics, 'out of the staticPodPath, and wait until it stops. This ends its work.')],
    [`${returns}, so delete that pod last. This ends its work and ignores disruption budgets.`, deletions(last, site)],
    statics.length > 0 && [moving(statics, 'back.')],
    ['Unblock the namespace.', quotas.map(({ remove }) => remove)],
  ];
}

function ofLivePods(pods: PodFacts[], sharing: PodFacts[], untaint: string | undefined, site: Site): Step[] {
  const passing = untaint ? pods.filter(passesTaint) : [];
  // The pods that share a device go at once, so that the others can wait for a Job to finish.
  const urgent = common(pods, sharing);
  const canGoAlone = urgent.every((pod) => pod.controller && pod.controller !== 'Node' && !passing.includes(pod));
  const early = canGoAlone && ownedBy('Job', without(pods, urgent)).length > 0 ? urgent : [];
  const rest = without(pods, early);
  const bare = ownedBy(null, pods);
  const { save, guard, create } = copyCommands(bare, site);
  const release =
    bare.length > 0 ? `Create ${who(bare)} again, and only then let other pods come.` : 'Let pods come back.';
  return [
    ...warnings(early, true, site),
    ...ending(early, [], '', site),
    ...warnings(rest, urgent.length > early.length, site),
    saving(bare, save),
    ...ending(rest, passing, guard, site),
    // The copy tolerates the taint, and the pause lets the scheduler place it before the pods that are queued.
    untaint
      ? [release, [...create.map((each) => `${each} && sleep 5`), untaint]]
      : [`Create ${who(bare)} again.`, create],
  ];
}

function ofEndedPods(pods: PodFacts[], site: Site): Step[] {
  const [statics, bare] = [ownedBy('Node', pods), ownedBy(null, pods)];
  const jobs = ownedBy('Job', pods).filter(({ replacedBy }) => !replacedBy);
  const { save, guard, create } = copyCommands(bare, site);
  const many = manyReplicas(pods);
  const single = without(pods, [...statics, ...many.flat()]);
  // By the time the step is run, the name can be that of a healthy replacement.
  const reused = single.filter(({ controller }) => controller && !GENERATES_NAMES.includes(controller));
  const named = [
    ...deletions(without(single, reused), site).map((command) => guard + command),
    ...reused.map((pod) => endedPodDeletion(pod, site)),
  ];
  const counted = `The Job of ${labelsOf(jobs)} has counted the failure. It has made a new pod, or has failed for good and must be submitted again.`;
  const deletion = `Delete ${who(without(pods, statics))}, whose work has ended already.`;
  return [
    jobs.length > 0 && [counted],
    saving(bare, save),
    [deletion, [...named, ...many.map(([pod]) => failedReplicasDeletion(pod, site))]],
    [`Create ${who(bare)} again. If no device is free, the scheduler waits for one.`, create],
    statics.length > 0 && [moving(statics, 'out of the staticPodPath, and back after a minute.')],
  ];
}

/** The last step. `needs` is the evidence that showed the problem. */
function confirmation(flags: string[], needs: EvidenceName[], isChanged: boolean, site: Site): Step {
  const goal = `confirm that ${flags.length > 0 ? 'no other pod is at risk' : 'all is well'}`;
  const check = liveCheck(site, needs, ...flags);
  return isChanged
    ? [onNode(`wait for the pods, and ${goal}`, site), [settling(site), check]]
    : [onNode(goal, site), check];
}

function onNode(text: string, { sourceKind }: Site): string {
  return asSentence(sourceKind === 'file' ? `on the node, ${text}` : text);
}

function stepsInOrder(repairs: Repair[], needs: EvidenceName[], facts: RepairFacts, site: Site): Step[] {
  const all = <T>(itemsOf: (repair: Repair) => T[] | undefined): T[] => repairs.flatMap((each) => itemsOf(each) ?? []);
  const pods = unique(all(({ recreate }) => recreate)).filter(({ state }) => state !== 'gone');
  const flags = all(({ checkFlags }) => checkFlags);
  const sharing = all((each) => each.sharing);
  const exposed = all((each) => each.exposed).find(({ name, state }) => site.node ?? (name && state !== 'gone'));
  const taint = exposed && taintCommands(exposed, site);
  const calm = facts.seesSharing ? 'Nothing is shared yet, so the rest can wait.' : 'One may be shared already.';
  const when = repairs.some(({ isSharedNow }) => isSharedNow)
    ? 'is shared now'
    : 'will be shared as soon as a container starts';
  const urgency = sharing.length > 0 ? `One ${when}, so do not wait.` : calm;
  // A plugin's new pod may not tolerate the taint, so it is restarted only while the node has none.
  const plugin = all((each) => each.plugin);
  const opening: Step[] = taint
    ? [[`Keep new pods away from the devices in use. ${urgency}`, taint.add], ...all(({ first }) => first)]
    : [...all(({ first }) => first), ...plugin];

  if (repairs.some(({ isUnsure }) => isUnsure) || pods.some(({ controller }) => controller === undefined)) {
    const again = facts.sources.pods && facts.hasAllPods ? 'check again' : 'check again with the whole pod list';
    const next = `${taint ? 'Delete no pod yet. ' : ''}${onNode(`${again} to get the next steps`, site)}`;
    return [
      ...opening,
      ...all(({ last }) => last),
      // The command is only part of the text, so that whoever runs every command does not lift the taint too early.
      taint !== undefined && [`Later, once all is well, lift the taint: ${taint.remove}`],
      [next, liveCheck(site, [...needs, 'pods'], ...flags)],
    ];
  }
  const ended = pods.filter(({ state }) => state === 'ended');
  const isChanged = taint !== undefined || pods.length > 0 || repairs.some(({ restartsKubelet }) => restartsKubelet);
  return [
    ...opening,
    ...ofLivePods(without(pods, ended), sharing, taint?.remove, site),
    ...(taint ? plugin : []),
    ...ofEndedPods(ended, site),
    ...all(({ last }) => last),
    confirmation(flags, needs, isChanged, site),
  ];
}

/** Each command is a step of its own. Those with one text are shown under one number. */
export function stepsOf(repairs: Repair[], needs: EvidenceName[], facts: RepairFacts, site: Site): RepairStep[] {
  return stepsInOrder(repairs, needs, facts, site).flatMap((step) =>
    step ? [step[1] ?? null].flat().map((command) => ({ text: step[0], command })) : [],
  );
}

// Each kind of trouble: its words, and its share of a repair. steps.ts decides the order, and how a pod is replaced.

import { isPinned, kindOfResource, resourcesIn } from '../../model/allocation.ts';
import type { Code } from '../../model/catalogue.ts';
import { CHECKPOINT_NAMES } from '../../model/checkpoint.ts';
import { compareText, groupsOf, keyOf, sortedText, unique, without } from '../../model/collections.ts';
import { type Cause, CPU, type ResourceKind } from '../../model/enums.ts';
import { holderPodLabel, holdersOf } from '../../model/finding.ts';
import { allOf, counted, someOf } from '../../model/phrases.ts';
import { podLabel } from '../../model/pod.ts';
import type { IncidentKind } from '../../model/schema/incident.ts';
import type { Finding } from '../../model/schema/report.ts';
import { repairOf, whyLost } from '../words.ts';
import {
  claimsIn,
  copyCommands,
  deletions,
  freeSpace,
  moveCheckpoint,
  onPods,
  podres,
  podsOfNode,
  type Site,
  scaleToReady,
  searchLog,
  settling,
  stopContainers,
  systemctl,
  typed,
} from './commands.ts';
import { isOfPlugin, type PodFacts, type RepairFacts } from './facts.ts';
import { labelsOf, manyReplicas, ownedBy, type Repair, type Step, saving, who } from './steps.ts';

/** The findings of an incident that are of one kind. */
interface Part {
  kind: IncidentKind;
  findings: Finding[];
  /** The pods that it is about, without those that are only in the way or share with them. */
  pods: PodFacts[];
  facts: RepairFacts;
  site: Site;
}

export interface Problem extends Repair {
  /** What happened, in a clause that is short enough for a first line. */
  clause: string;
  /** Unless they are given, the messages of the findings. */
  details?: string[];
}

/** These causes have to be repaired themselves, whatever they have led to. */
export const KIND_OF_CAUSE: Partial<Record<Cause, IncidentKind>> = {
  'plugin-down': 'plugin-down',
  'driver-unregistered': 'plugin-down',
  'device-unhealthy': 'device-unavailable',
};

const MOST_SENTENCES = 3;

/** `pod ml/a is`, `2 pods are`. A sentence must not begin with a name, which would be capitalised. */
function whoDoes(pods: PodFacts[], one: string, several = one): string {
  return `${who(pods).includes(' ') ? '' : 'pod '}${who(pods)} ${pods.length > 1 ? several : one}`;
}

function isSure({ certainty }: Finding): boolean {
  return certainty === 'sure';
}

function probably(findings: Finding[]): string {
  return findings.some(isSure) ? '' : 'probably ';
}

export function messagesOf(findings: Finding[]): string[] {
  const messages = unique(findings.map(({ message }) => message));
  if (messages.length <= MOST_SENTENCES + 1) return messages;
  return [...messages.slice(0, MOST_SENTENCES), `And ${messages.length - MOST_SENTENCES} more like these.`];
}

/** A finding's hint is its repair, where that takes a person's judgement and is not another part's. */
function hints(findings: Finding[]): [string][] {
  const all = unique(findings.flatMap(({ cause, hint }) => (cause && KIND_OF_CAUSE[cause] ? [] : hint)));
  return all.slice(0, MOST_SENTENCES).map((hint) => [hint]);
}

function describing(pods: PodFacts[], site: Site): string[] {
  return onPods(pods, site, 'describe pod');
}

// Two pods have one device, or will as soon as the kubelet hands it out again.

function conflictsIn(findings: Finding[]): Finding[] {
  return findings.filter(({ code }) => code === 'double-allocation');
}

/** Empty while nothing is shared. */
export function sharingClause({ findings, facts }: Part): string[] {
  const conflicts = conflictsIn(findings);
  if (conflicts.length === 0) return [];
  const count = unique(conflicts.flatMap(({ resource, ids }) => ids.map((id) => keyOf(resource, id)))).length;
  const device = resourcesIn(conflicts).every((resource) => /gpu/i.test(resource)) ? 'GPU' : 'device';
  const noun = resourcesIn(conflicts).join() === CPU ? 'pinned CPU' : device;
  const pods = Math.max(2, facts.podsOf(conflicts.flatMap(holdersOf)).length);
  return [`${pods} pods ${probably(conflicts)}share ${count > 1 ? counted(count, noun) : `a ${noun}`}`];
}

/** It is unsure while only probable findings name one of the pods: a pod that has finished can look the same. */
function containment({ findings, pods, facts }: Part): Repair {
  const sure = findings.filter(isSure);
  // A container that starts is given what the kubelet records for it, whoever runs with that.
  const recordedForOthers = findings.filter(
    ({ code, otherHolders }) => code === 'unrecorded-device' && otherHolders[0],
  );
  return {
    exposed: facts.podsOf(sure.filter(({ resource }) => isOfPlugin(resource)).flatMap(holdersOf)),
    sharing: facts.podsOf([...conflictsIn(findings), ...recordedForOthers].flatMap(holdersOf)),
    isSharedNow: conflictsIn(findings).length > 0,
    isUnsure: !facts.sources.pods || without(pods, facts.podsOf(sure.flatMap(holdersOf))).length > 0,
  };
}

/** All have to go before a new pod comes, which could be given the device of any that is left. */
function replacingAll(part: Part): Repair {
  return { ...containment(part), ...(!part.facts.hasAllPods && { isUnsure: true }), recreate: part.pods };
}

const WHY_FORGOTTEN: Partial<Record<Cause, string>> = {
  'checkpoint-missing': 'Its checkpoint file was missing when the kubelet started.',
  'checkpoint-corrupt': 'Its checkpoint file was corrupt when the kubelet started.',
};

function forgotten(part: Part): Problem {
  const { findings, pods, facts } = part;
  const why = findings.flatMap(({ cause }) => (cause && WHY_FORGOTTEN[cause]) ?? []);
  if (facts.mayHaveRestarted && pods.some(({ predatesKubelet }) => predatesKubelet.includes(true)))
    why.push('The kubelet probably restarted without a checkpoint file that it could read.');
  // One sentence for each pod that the table of devices lacks.
  const tabled = new Set(facts.devices.flatMap(({ given }) => given));
  const rest = groupsOf(findings, holderPodLabel).flatMap(([first]) =>
    tabled.has(holderPodLabel(first)) ? [] : first,
  );
  const ofClaims =
    'This can wait: the scheduler still has the claim, and gives its device to no other pod. But the kubelet cannot restart a container of the pod, and will not unprepare the claim when the pod ends.';
  return {
    clause: `the kubelet ${probably(findings)}forgot the devices of ${who(pods)}`,
    details: [...why.slice(0, 1), ...messagesOf(rest)],
    first: [!resourcesIn(findings).some(isOfPlugin) && [ofClaims]],
    ...replacingAll(part),
  };
}

function orphaned(part: Part): Problem {
  const { findings, pods, site } = part;
  const ids = pods.flatMap(({ orphans }) => orphans);
  const isUnsure = containment(part).isUnsure || ids.length === 0;
  const gone = `${probably(findings)}gone but still`;
  const isForced = findings.some(({ cause }) => cause === 'force-deleted');
  const why = isForced ? 'That follows a forced deletion.' : 'The kubelet is done with the pod.';
  const resources = resourcesIn(findings);
  const giver = resources.some(isOfPlugin) ? 'kubelet' : 'scheduler';
  const stop = 'On the node, stop those containers. This ends their work before their grace period is over.';
  const free = `The ${giver} counts the devices as free while the containers run on.`;
  return {
    clause: pods.every(({ isRejected }) => isRejected)
      ? whoDoes(pods, 'still runs after its rejection', 'still run after their rejection')
      : whoDoes(pods, `is ${gone} uses devices`, `are ${gone} use devices`),
    details: [resources.length > 0 ? `${why} ${free}` : why],
    ...containment(part),
    first: [!isUnsure && [stop, stopContainers(ids, site)]],
    isUnsure,
  };
}

function selfAssigned({ findings, pods, site }: Part): Problem {
  const isUnsure = !findings.some(({ cause }) => cause === 'self-assigned');
  const clause = `${isUnsure ? whoDoes(pods, 'may name') : whoDoes(pods, 'names', 'name')} a device without asking for it`;
  if (isUnsure) return { clause, isUnsure, details: ['It started after the kubelet, so no restart lost its record.'] };
  const search = 'Find the variable or mount that names the device, such as NVIDIA_VISIBLE_DEVICES.';
  return { clause, first: [[search, describing(pods, site)], ...hints(findings)] };
}

/** The kubelet records the device for each of the pods, and goes on doing so for the oldest, which keeps it. */
function shared(part: Part): Problem {
  const { findings, facts, site } = part;
  const byAge = (a: PodFacts, b: PodFacts): number => compareText(a.createdAt ?? null, b.createdAt ?? null);
  const holders = findings.map((finding) => facts.podsOf(holdersOf(finding)).sort(byAge));
  const doubted = findings.filter((each) => !isSure(each) && kindOfResource(each.resource ?? '') === 'claims');
  const claims = unique(
    doubted.flatMap(holdersOf).flatMap(({ namespace }) => (namespace ? claimsIn(namespace, site) : [])),
  );
  const doubt = 'Admin access or a shared device looks the same: see status.allocation of the claims.';
  return {
    clause: sharingClause(part).join(),
    ...containment(part),
    exposed: [],
    first: [[doubt, claims], ...hints(findings.filter(({ cause }) => cause === 'offered-twice'))],
    recreate: holders.flatMap((pods) => (pods.length > 1 ? pods.slice(1) : pods)),
  };
}

function offeredTwice(part: Part): Problem {
  const { findings, pods, site } = part;
  const ofNode = findings.filter(({ code }) => repairOf(code) === 'offered-twice');
  const search = ofNode.length > 0 ? podsOfNode(site) : [];
  const plugin: Step[] = [['Find the plugins or DRA drivers that offer it.', search], ...hints(ofNode)];
  if (pods.length > 0) return { clause: 'a device in use is offered under new IDs', plugin, ...replacingAll(part) };
  const conflict = findings.find(({ code }) => code === 'plugin-conflict');
  return {
    clause: conflict ? `two plugins offer ${conflict.resource}` : 'a device is offered under two names',
    plugin,
  };
}

// The node has fewer devices to give than it should: a plugin or driver is down, or a device is broken.

const ONLY_CLEARS = 'A restart of the plugin or the kubelet can clear this warning, but it repairs no device.';

/** Nothing records which pod offers a resource. It is known where only one pod's name fits it no worse than another. */
function pluginPodsOf({ findings, facts: { plugins, offered, podsOf } }: Part): PodFacts[] {
  const likeness = (pod: PodFacts, resource: string): number =>
    resource.split(/\W|_/).filter((word) => /^(?!com$|devices?$).{3}/.test(word) && podLabel(pod).includes(word))
      .length;
  const found = resourcesIn(findings).flatMap((resource) => {
    const ofKind = plugins.filter(({ provides }) => provides === kindOfResource(resource));
    const likely = ofKind.filter((pod) => offered.every((other) => likeness(pod, other) <= likeness(pod, resource)));
    return [likely.filter((pod) => likeness(pod, resource) > 0), likely].find(({ length }) => length === 1) ?? [];
  });
  return unique([...podsOf(findings.filter(({ code }) => code === 'plugin-failing')), ...found]);
}

function readingPluginLog(part: Part): Step[] {
  const pods = pluginPodsOf(part);
  if (pods.length === 0)
    return [['Find the pod of the plugin or DRA driver, and read its log.', podsOfNode(part.site)]];
  return pods.map((pod) =>
    pod.state === 'running'
      ? [
          `Read the log of its pod, ${podLabel(pod)}.`,
          onPods([pod], part.site, 'logs', '--all-containers', '--tail=30'),
        ]
      : [`See why ${podLabel(pod)} does not run. If it has crashed, read its log too.`, describing([pod], part.site)],
  );
}

function pluginDown(part: Part): Problem {
  const { findings, site } = part;
  const [only, ...others] = resourcesIn(findings);
  const one = only ? `the ${isOfPlugin(only) ? 'plugin of' : 'DRA driver'} ${only}` : 'a plugin or DRA driver';
  const [subject, is] = others.length > 0 ? [`${others.length + 1} plugins or drivers`, 'are'] : [one, 'is'];
  const explained = findings.filter(({ cause }) => cause !== null);
  // Those that pods depend on, or else one to go by.
  const ofPlugins = findings.filter(({ resource }) => isOfPlugin(resource));
  const needed = resourcesIn([...ofPlugins.filter(({ pod }) => pod !== null), ...ofPlugins.slice(0, 1)]);
  const waits = unique(needed.map((resource) => settling(site, 'allocatable>=1', '--resource', resource)));
  const restart = deletions(ownedBy('DaemonSet', pluginPodsOf(part)), site);
  const fix: Step =
    explained.length > 0
      ? [
          'Fix what that shows, and restart that pod. The pods with its devices keep running.',
          restart[0] ? restart : null,
        ]
      : [`Fix what that shows. If the plugin calls its devices unhealthy, see dmesg. ${ONLY_CLEARS}`];
  return {
    clause: `${subject} ${explained.length > 0 ? `${is} ${probably(explained)}down` : `${is} offering no device`}`,
    plugin: [...readingPluginLog(part), fix, ['Wait until its devices are back.', waits[0] ? waits : settling(site)]],
  };
}

function deviceUnavailable(part: Part): Problem {
  const { findings, pods } = part;
  const has = (word: Code | Cause): boolean => findings.some(({ code, cause }) => code === word || cause === word);
  const [only, another] = resourcesIn(findings);
  const what = only && !another ? only : 'devices';
  const lack = has('fewer-than-peers')
    ? `has fewer ${what} than its peers`
    : `does not offer all of ${only && !another ? only : 'its devices'}`;
  const clause = `the node ${has('device-gone') ? `has lost some of its ${what}` : has('device-unhealthy') ? `has unhealthy ${what}` : lack}`;
  const isInvalidPool = ({ code, cause, witnesses }: Finding): boolean =>
    code === 'unhealthy-devices' && !cause && witnesses.includes('slices');
  if (findings.every(isInvalidPool) || resourcesIn(findings).every(isPinned)) return { clause, last: hints(findings) };
  const errors = "On the node, look for the device's errors in the kernel's log.";
  const outcome =
    has('device-gone') || has('device-unhealthy')
      ? `If the logs show that it is broken, drain the node, and reset or replace the device.${pods[0] ? ` That ends the work of ${labelsOf(pods)}.` : ''}`
      : 'Fix what the logs show. The cause can also be a setting of the plugin, or the kernel driver.';
  const dmesg: Step = [errors, 'dmesg -T --level=err,warn | tail -n 50'];
  return { clause, last: [...readingPluginLog(part), dmesg, [`${outcome} ${ONLY_CLEARS}`]] };
}

// Pods that cannot start, cannot end, or have been ended.

/** With these causes, the scheduler sends no more pods to the node, or the next pod is admitted. */
const PASSING: (Cause | null)[] = ['plugin-late', 'plugin-down', 'device-unhealthy', 'own-allocation'];

function rejected({ findings, pods, facts, site }: Part): Problem {
  // By a log alone, the name may be that of a new and healthy pod by now.
  const ended = facts.podsOf(findings.filter(isSure)).filter(({ state }) => state === 'ended');
  const doubted = without(pods, ended).filter(({ state }) => state !== 'gone');
  // A ReplicaSet replaces a rejected pod at once, and the scheduler sends the new one to the same node.
  const lasting = facts.podsOf(findings.filter(({ cause }) => !PASSING.includes(cause)));
  const neverRan = lasting.filter(({ containers }) => !containers?.some(({ startedAt }) => startedAt));
  const loops = manyReplicas(neverRan).map(([pod]): Step => {
    const owner = pod.workload
      ? `${pod.workload.kind} ${pod.namespace}/${pod.workload.name}`
      : `owner of ${podLabel(pod)}`;
    const text = `The ${owner} is in a loop: it makes a new pod at each rejection. Scale it down to the replicas that are ready, and up again when its pods fit.`;
    return [text, scaleToReady(pod, site)];
  });
  const late = findings.filter(({ cause }) => cause === 'plugin-late');
  // A stopped pod has no cause. Its hint says how it ended.
  const storyOf = ({ code, cause, resource, hint }: Finding): string =>
    keyOf(code === 'pod-stopped' ? hint : cause, resource);
  const stories = groupsOf(findings, storyOf).map(([first, ...rest]) =>
    rest.length > 0 ? [first.message, `The same goes for ${someOf(rest.map(holderPodLabel), 3)}.`] : [first.message],
  );
  const doubt = 'See how these pods ended. Recreate only those that had not finished their work.';
  const verb = findings.every(({ code }) => code === 'pod-stopped') ? `${probably(findings)}stopped` : 'rejected';
  return {
    clause: `the kubelet ${verb} ${who(pods)}`,
    details: [...late.map(() => 'The device plugin was late, and is back now.'), ...stories.flat()],
    first: [...loops, ...hints(without(findings, late)), [doubt, describing(doubted, site)]],
    recreate: ended,
  };
}

function startBlocked(part: Part): Problem {
  const { findings, pods, facts, site } = part;
  // The kubelet tries these again with the same device, or takes their claim for prepared.
  const isFinal = (each: Finding): boolean =>
    repairOf(each.code) === 'device-unavailable' || (each.cause === 'cdi-missing' && isSure(each));
  const recreate = facts.podsOf(findings.filter(isFinal)).filter(({ state }) => state === 'blocked');
  const retried = new Set(without(pods, recreate));
  const open = findings.filter(
    (each) => each.otherHolders.length === 0 && facts.podsOf([each]).some((pod) => retried.has(pod)),
  );
  const wait = onPods([...retried], site, 'wait pod', '--for=condition=Ready', '--timeout=5m');
  return {
    clause: whoDoes(pods, 'cannot start'),
    first: [
      recreate.length > 0 && ['Only a new pod is given its devices again. A restart of the plugin does not help.'],
      ...hints(open).map(([hint]): Step => [hint, describing(facts.podsOf(open), site)]),
      ...(open.some(({ cause }) => cause === 'prepare-failed') ? readingPluginLog(part) : []),
    ],
    recreate,
    last: [['Once the cause is fixed, wait for the kubelet, which tries again by itself.', wait]],
  };
}

function deviceMissing({ findings, pods, facts }: Part): Problem {
  const open = findings.filter((each) => !isSure(each) || each.cause === 'variable-conflict');
  const clause = `${whoDoes(pods, 'runs without its', 'run without their')} devices`;
  return { clause, first: hints(open), recreate: without(pods, facts.podsOf(open)) };
}

function restartRisk({ findings, pods, site }: Part): Problem {
  const event = typed(site, '--before').at(-1) ?? 'restart';
  const staying = [...ownedBy('DaemonSet', pods), ...ownedBy('Node', pods)];
  // A forgotten pod is replaced anyway, and its replacement may be at no risk.
  const movable = without(pods, staying).filter(({ hasForgottenDevices }) => !hasForgottenDevices);
  const bare = ownedBy(null, movable);
  const move = `Move ${who(movable)} off the node when the work can stop, as \`kubectl drain\` does.`;
  const accept = `A drain leaves ${labelsOf(staying)} on the node, like every static pod and every pod of a DaemonSet. A DaemonSet recreates a pod that fails. To accept the risk, add --ignore restart-risk.`;
  return {
    clause: `a ${event} can harm ${who(pods)}`,
    details: [...messagesOf(findings), ...hints(findings).flat()],
    last: [saving(bare, copyCommands(bare, site).save), movable.length > 0 && [move], staying.length > 0 && [accept]],
    checkFlags: ['--before', event, ...(staying.length < pods.length ? [] : ['--ignore', 'restart-risk'])],
  };
}

// The kubelet's checkpoint files, and the CPUs and memory that it pins.

const RECORDS: Record<ResourceKind, string> = { cpus: 'CPUs', memory: 'memory', devices: 'devices', claims: 'devices' };

const UNDO: Partial<Record<Cause, string>> = {
  'policy-changed': 'If the change of its configuration was not meant, undo that instead. It loses nothing.',
  'version-changed': 'If pods use claims, first go back to the former kubelet and drain the node. That loses nothing.',
};

function checkpointRefused({ findings, facts, site }: Part): Problem {
  const sure = findings.filter(isSure);
  const clause = `the kubelet ${sure.length > 0 ? 'will' : 'may'} not start with its checkpoint`;
  // The finding of the DRA checkpoint has no resource.
  const kinds = unique(
    sure.flatMap(({ resource }) => (resource ? kindOfResource(resource) : facts.refusedCheckpoints)),
  );
  const doubt = "Move nothing yet. On the node, see whether the kubelet's flags or drop-ins explain it.";
  if (kinds.length === 0) return { clause, first: [[doubt, systemctl('cat', site)]], isUnsure: true };
  const move = (kind: ResourceKind): string =>
    `Move ${CHECKPOINT_NAMES[kind]} out of the kubelet's root directory. Pods run on, but can get other ${RECORDS[kind]}, or none. The last check names them, with their steps.`;
  const first: Step[] = [
    ...unique(sure.flatMap(({ cause }) => (cause && UNDO[cause]) ?? [])).map((text): Step => [text]),
    ["On the node, stop the kubelet's service. If it still runs, drain the node first.", systemctl('stop', site)],
    ...kinds.map((kind): Step => [move(kind), moveCheckpoint(kind, site)]),
    ['Start the service. The kubelet can fail pods whose device plugin is late.', systemctl('start', site)],
  ];
  return { clause, first, restartsKubelet: true };
}

function unpinned({ findings, pods, facts }: Part): Problem {
  const what = allOf(sortedText(resourcesIn(findings).map((resource) => RECORDS[kindOfResource(resource)])));
  // Any other has been pinned again, or is under a policy that would not pin its replacement either.
  const recreate = facts.podsOf(findings.filter((each) => each.code === 'request-unmet' && isSure(each)));
  const others = without(pods, recreate);
  const choice = `Recreate ${who(others)} only if the work depends on the very same ${what}. That ends the work.`;
  return {
    clause: `${whoDoes(pods, 'lacks its', 'lack their')} pinned ${what}`,
    details: [...findings.flatMap((each) => whyLost(each) || []).slice(0, 1), ...messagesOf(findings)],
    first: [[others.length > 0 ? choice : 'This can wait until the work may stop.']],
    recreate,
  };
}

/** For the kinds whose repair is to look at something, and then to follow the hints. */
function looking(clause: string, { findings }: Part, ...looks: Step[]): Problem {
  return { clause, first: [...looks, ...hints(findings)] };
}

export const PROBLEMS: Record<IncidentKind, (part: Part) => Problem> = {
  'checkpoint-refused': checkpointRefused,
  forgotten,
  orphaned,
  'self-assigned': selfAssigned,
  shared,
  'offered-twice': offeredTwice,
  'plugin-down': pluginDown,
  'device-unavailable': deviceUnavailable,
  'device-missing': deviceMissing,
  'start-blocked': startBlocked,
  rejected,
  'release-blocked': (part) =>
    looking(`${whoDoes(part.pods, 'is', 'are')} stuck in deletion with a device`, part, [
      'See what the deletion waits for. Do not force it: the device would stay prepared.',
      describing(part.pods, part.site),
    ]),
  unpinned,
  'pinning-not-applied': ({ pods, site }) => ({
    clause: `the CPU pinning of ${who(pods)} is not in force`,
    first: [
      ["On the node, look for failed updates in the kubelet's log.", searchLog('cpuset|reconcile', site)],
      ['If there are none, another program sets cpusets, such as an NRI plugin or tuned. Stop that.'],
    ],
  }),
  'checkpoint-mismatch': ({ pods, site }) => ({
    clause: `the kubelet's checkpoint is wrong about ${who(pods)}`,
    first: [
      ['Do not restart the kubelet, which would believe the file. See whether its disk is full.', freeSpace(site)],
      ["Look for failed writes in the kubelet's log.", searchLog('checkpoint', site)],
      ['Once that is fixed, the kubelet writes the file again when it admits the next such pod.'],
    ],
  }),
  released: ({ pods, site }) => ({
    clause: whoDoes(pods, 'ended, and a restart may have done that'),
    first: [['See whether they were rejected, or ended by themselves.', podsOfNode(site)]],
  }),
  'restart-risk': restartRisk,
  'unexpected-pods': (part) =>
    looking('the pods are not those of --expect', part, ['See the pods of the node.', podsOfNode(part.site)]),
  unexplained(part: Part): Problem {
    const isSplit = part.findings.every(({ code }) => code === 'numa-split');
    const split = `${whoDoes(part.pods, 'is', 'are')} split across NUMA nodes`;
    const clause = isSplit ? split : `the records of ${part.pods[0] ? who(part.pods) : 'a device'} do not add up`;
    return looking(clause, part, ['See who has each device on the node.', podres(part.site, 'devices', '-o', 'wide')]);
  },
};

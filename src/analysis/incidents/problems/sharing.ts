// Two pods have one device, or will as soon as the kubelet hands it out again.

import { compareText, type Group, groupsOf, unique } from '../../../model/collections.ts';
import { type Cause, CPU } from '../../../model/enums.ts';
import { holdersOf } from '../../../model/finding.ts';
import { counted, someOf } from '../../../model/phrases.ts';
import { podLabel } from '../../../model/pod.ts';
import type { Finding } from '../../../model/schema/report.ts';
import { claimsIn, isNamed, onPods, podsOfNode, step, stopContainers, type Target } from '../commands.ts';
import { type PodFacts, podsOf } from '../facts.ts';
import { hintsOf, isSure, messagesOf, type Part, type Problem, type Repair, who, whoDoes } from './problem.ts';

function isConflict({ code }: Finding): boolean {
  return code === 'double-allocation';
}

function nounOf(findings: Finding[]): string {
  if (findings.every(({ resource }) => resource === CPU)) return 'pinned CPU';
  return findings.every(({ resource }) => /gpu/i.test(resource ?? '')) ? 'GPU' : 'device';
}

function probably(findings: Finding[]): string {
  return findings.some(isSure) ? '' : 'probably ';
}

function sharing(conflicts: Finding[], { facts }: Part): string {
  const pods = Math.max(2, podsOf(conflicts.flatMap(holdersOf), facts).length);
  const count = groupsOf(conflicts, ({ resource }) => resource).flatMap((group) =>
    unique(group.flatMap(({ ids }) => ids)),
  ).length;
  const noun = nounOf(conflicts);
  return `${pods} pods ${probably(conflicts)}share ${count > 1 ? counted(count, noun) : `a ${noun}`}`;
}

function afterSharing(part: Part, clause: string): Group<string> {
  const conflicts = part.findings.filter(isConflict);
  return conflicts.length > 0 ? [sharing(conflicts, part), clause] : [clause];
}

/** The pods of which only probable findings tell. */
function inDoubt({ findings, pods, facts }: Part): PodFacts[] {
  const sure = new Set(podsOf(findings.filter(isSure).flatMap(holdersOf), facts));
  return pods.filter((pod) => !sure.has(pod) || !isNamed(pod));
}

function becomeSure(pods: PodFacts[], target: Target): Repair {
  const text = 'Delete nothing yet. A pod that has finished or gone can look the same, so see which still run.';
  const looks = pods.every(isNamed) ? onPods(text, pods, target, 'get') : [step(text, podsOfNode(target, 'wide'))];
  return { first: looks, isUnsure: true };
}

/** The table of devices tells of the pods that are in it. */
function untabled({ findings, facts }: Part): string[] {
  const tabled = new Set(facts.devices.flatMap(({ given }) => given));
  const isTabled = (finding: Finding): boolean => podsOf([finding], facts).some((pod) => tabled.has(podLabel(pod)));
  const rest = findings.filter((finding) => !isTabled(finding));
  const lost = new Set(
    podsOf(
      rest.filter(({ code }) => code === 'allocation-lost'),
      facts,
    ),
  );
  const isRepeat = (finding: Finding): boolean =>
    finding.code === 'request-unmet' && podsOf([finding], facts).some((pod) => lost.has(pod));
  return messagesOf([...rest.filter(isConflict), ...rest.filter((each) => !isConflict(each) && !isRepeat(each))]);
}

const WHY_FORGOTTEN: Partial<Record<Cause, string>> = {
  'checkpoint-missing': 'Its checkpoint file was missing when the kubelet started.',
  'checkpoint-corrupt': 'Its checkpoint file was corrupt when the kubelet started.',
  'version-changed': 'The kubelet changed its version, and did not take over the records of the old one.',
};

export const forgotten: Problem = {
  clauses: (part: Part) =>
    afterSharing(part, `the kubelet ${probably(part.findings)}forgot the devices of ${who(part.pods)}`),
  details(part: Part): string[] {
    const [why] = part.findings.flatMap(({ cause }) => (cause && WHY_FORGOTTEN[cause]) ?? []);
    return [why ?? 'The kubelet probably restarted without a checkpoint file that it could read.', ...untabled(part)];
  },
  repair(part: Part, target: Target): Repair {
    if (!part.facts.hasAllPods) {
      const text = 'Delete nothing yet. This was saved with a filter, and all forgotten pods have to go together.';
      return { first: [step(text)], isUnsure: true };
    }
    const doubted = inDoubt(part);
    return doubted.length > 0 ? becomeSure(doubted, target) : { recreate: part.pods, needsCordon: true };
  },
};

export const orphaned: Problem = {
  clauses: (part: Part) =>
    afterSharing(
      part,
      whoDoes(
        part.pods,
        `is ${probably(part.findings)}gone but still uses devices`,
        `are ${probably(part.findings)}gone but still use devices`,
      ),
    ),
  details({ findings }: Part): string[] {
    const isForced = findings.some(({ cause }) => cause === 'force-deleted');
    const why = isForced ? 'That follows a forced deletion.' : 'The kubelet is done with the pod.';
    return [`${why} The kubelet counts the devices as free while the containers run on.`];
  },
  repair(part: Part, target: Target): Repair {
    const ids = part.pods.flatMap(({ orphans }) => orphans);
    if (inDoubt(part).length > 0 || ids.length === 0)
      return {
        first: [step('Stop nothing yet. Files that were saved at different moments look the same.')],
        isUnsure: true,
      };
    const text = 'On the node, stop those containers. This ends their work before their grace period is over.';
    return { first: [step(text, stopContainers(ids, target))] };
  },
};

export const selfAssigned: Problem = {
  clauses: (part: Part) => afterSharing(part, `${whoDoes(part.pods, 'names', 'name')} a device without asking for it`),
  details({ findings, facts }: Part): string[] {
    const conflicts = findings.filter(isConflict);
    const told = new Set(podsOf(conflicts, facts));
    return messagesOf([
      ...conflicts,
      ...findings.filter((each) => !podsOf([each], facts).some((pod) => told.has(pod))),
    ]);
  },
  repair: ({ pods }: Part, target: Target) => ({
    first: [
      ...onPods(
        'Find the variable that names the device, such as NVIDIA_VISIBLE_DEVICES.',
        pods,
        target,
        'get',
        '-o',
        'yaml',
      ),
      step(
        'Take it out of the workload or its image, and request a device if it needs one. Rolling that out ends its work.',
      ),
    ],
  }),
};

/** The oldest pod keeps the device. Null where their ages are not known. */
function latecomers(finding: Finding, { facts }: Part): PodFacts[] | null {
  const pods = podsOf(holdersOf(finding), facts).sort((a, b) => compareText(a.createdAt, b.createdAt));
  return pods.every(({ createdAt }) => createdAt !== null) ? pods.slice(pods.length > 1 ? 1 : 0) : null;
}

export const shared: Problem = {
  clauses: (part: Part) => [sharing(part.findings, part)],
  repair(part: Part, target: Target): Repair {
    const doubted = inDoubt(part);
    if (doubted.length > 0) {
      const ofClaims = part.findings.filter(({ resource }) => resource !== CPU && !resource?.includes('/'));
      const namespaces = unique(ofClaims.flatMap(holdersOf).flatMap(({ namespace }) => namespace || []));
      const text =
        'Delete nothing yet. Admin access or a shared device looks the same: see status.allocation of the claims.';
      const first = namespaces.map((namespace) => step(text, claimsIn(namespace, target)));
      return first.length > 0 ? { first, isUnsure: true } : becomeSure(doubted, target);
    }
    const chosen = part.findings.map((finding) => latecomers(finding, part));
    if (!chosen.includes(null)) return { recreate: chosen.flatMap((pods) => pods ?? []) };
    const names = someOf(part.pods.map(podLabel), 4);
    return {
      first: [
        ...onPods('See which of the pods is the newer.', part.pods, target, 'get'),
        step(`Of ${names}, keep one for each device and delete the rest. This ends their work.`),
      ],
    };
  },
};

export const offeredTwice: Problem = {
  clauses: () => ['a device is offered under two names'],
  repair: ({ findings }: Part, target: Target) => ({
    first: [
      step('Find the plugins or DRA drivers that offer it.', podsOfNode(target, 'wide')),
      ...hintsOf(findings).map((hint) => step(hint)),
    ],
  }),
};

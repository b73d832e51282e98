// Pods that cannot start, cannot end, or have been ended.
import { type Group, groupsOf, keyOf, without } from '../../../model/collections.ts';
import type { Cause } from '../../../model/enums.ts';
import { holderPodLabel } from '../../../model/finding.ts';
import { someOf } from '../../../model/phrases.ts';
import type { Finding } from '../../../model/schema/report.ts';
import { onPods, plannedEvent, podsOfNode, step, type Target } from '../commands.ts';
import { podsOf } from '../facts.ts';
import { hintsOf, isSure, messagesOf, type Part, type Problem, type Repair, who, whoDoes } from './problem.ts';

/** The steps of another part of the incident mend these. */
const MENDED_ELSEWHERE: (Cause | null)[] = ['plugin-down', 'driver-unregistered', 'device-unhealthy'];

function needsMending({ cause }: Finding): boolean {
  return !MENDED_ELSEWHERE.includes(cause);
}

export const rejected: Problem = {
  clauses({ findings, pods }: Part): Group<string> {
    const stopped = findings.some(isSure) ? 'stopped' : 'probably stopped';
    return [`the kubelet ${findings.every(({ code }) => code === 'pod-stopped') ? stopped : 'rejected'} ${who(pods)}`];
  },
  details({ findings }: Part): string[] {
    const isLate = findings.some(({ cause }) => cause === 'plugin-late');
    const why = 'The device plugin was late, and is back now. The kubelet does not try a pod again.';
    const alike = groupsOf(findings, ({ code, cause, resource }) => keyOf(code, cause, resource));
    const stories = alike.flatMap(([first, ...others]) => [
      first.message,
      ...(others.length > 0 ? [`The same goes for ${someOf(others.map(holderPodLabel), 3)}.`] : []),
    ]);
    return [...(isLate ? [why] : []), ...stories, ...hintsOf(findings.filter(({ cause }) => cause === null))];
  },
  repair({ findings, pods, facts }: Part, target: Target): Repair {
    // By a log alone, the name may be that of a new and healthy pod by now.
    const ended = new Set(podsOf(findings.filter(isSure), facts).filter(({ state }) => state === 'ended'));
    const others = pods.filter((pod) => !ended.has(pod) && pod.state !== 'gone');
    return {
      first: [
        ...hintsOf(
          findings.filter((each) => needsMending(each) && each.cause !== 'plugin-late' && each.cause !== null),
        ).map((hint) => step(hint)),
        ...onPods(
          'See how these pods ended. Delete and recreate only those that had not finished their work.',
          others,
          target,
          'describe',
        ),
      ],
      recreate: [...ended],
    };
  },
};

export const startBlocked: Problem = {
  clauses: ({ pods }: Part) => [whoDoes(pods, 'cannot start')],
  details: ({ findings }: Part) => [...messagesOf(findings), ...hintsOf(findings.filter(needsMending))],
  repair({ findings, facts }: Part, target: Target): Repair {
    // The kubelet takes these claims for prepared, and does not ask the driver again.
    const isLost = (finding: Finding): boolean => finding.cause === 'cdi-missing' && isSure(finding);
    const recreate = podsOf(findings.filter(isLost), facts).filter(({ state }) => state === 'waiting');
    const retried = without(podsOf(findings, facts), recreate);
    const unexplained = without(podsOf(findings.filter(needsMending), facts), recreate);
    const mend = step(
      'Find the pod of the plugin or DRA driver, and mend what its log says.',
      podsOfNode(target, 'wide'),
    );
    return {
      first: [
        ...onPods("Read the error in the pod's events.", unexplained, target, 'describe'),
        ...(unexplained.length > 0 ? [mend] : []),
        ...(retried.length > 0 ? [step('Give the kubelet two minutes: it tries again by itself.')] : []),
      ],
      recreate,
    };
  },
};

export const releaseBlocked: Problem = {
  clauses: ({ pods }: Part) => [`${whoDoes(pods, 'is', 'are')} stuck in deletion with a device`],
  repair: ({ findings, pods }: Part, target: Target) => ({
    first: [
      ...onPods(
        'See what the deletion waits for. Do not force it: the device would stay prepared.',
        pods,
        target,
        'describe',
      ),
      ...hintsOf(findings.filter(needsMending)).map((hint) => step(hint)),
    ],
  }),
};

export const deviceMissing: Problem = {
  clauses: ({ pods }: Part) => [`${whoDoes(pods, 'runs without its', 'run without their')} devices`],
  repair({ findings, pods, facts }: Part, target: Target): Repair {
    const sure = podsOf(findings.filter(isSure), facts);
    const text = 'Delete these only if their log shows that they cannot reach the device.';
    return {
      first: onPods(
        text,
        pods.filter((pod) => !sure.includes(pod)),
        target,
        'describe',
      ),
      recreate: sure,
    };
  },
};

export const released: Problem = {
  clauses: ({ pods }: Part) => [whoDoes(pods, 'ended, and a restart may have done that')],
  repair: (_: Part, target: Target) => ({
    first: [step('See whether they were rejected, or ended by themselves.', podsOfNode(target, 'wide'))],
  }),
};

export const restartRisk: Problem = {
  clauses: ({ pods }: Part, target: Target) => [`a ${plannedEvent(target)} can harm ${who(pods)}`],
  details: ({ findings }: Part) => [...messagesOf(findings), ...hintsOf(findings)],
  repair: ({ pods }: Part) => ({
    precautions: [
      step(
        `Move ${who(pods)} off the node when the work can stop. If you accept the risk instead, this warning stays.`,
      ),
    ],
  }),
};

export const unexpectedPods: Problem = {
  clauses: () => ['the pods are not those of --expect'],
  repair: ({ findings }: Part, target: Target) => ({
    first: [
      step('See the pods as the API server has them.', podsOfNode(target, 'wide')),
      ...hintsOf(findings).map((hint) => step(hint)),
    ],
  }),
};

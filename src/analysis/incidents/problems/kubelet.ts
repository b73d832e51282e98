// The kubelet's checkpoint files, and the CPUs and memory that it pins.

import { resourcesIn } from '../../../model/allocation.ts';
import { unique } from '../../../model/collections.ts';
import { CPU, type ResourceKind } from '../../../model/enums.ts';
import { allOf, asSentence } from '../../../model/phrases.ts';
import { freeSpace, moveCheckpoint, podres, step, type Target, wherePodresRuns } from '../commands.ts';
import { podsOf } from '../facts.ts';
import { hintsOf, isSure, messagesOf, type Part, type Problem, type Repair, who, whoDoes } from './problem.ts';

const KUBELET_LOG = 'journalctl -u kubelet --since -1h';

const RECORDS: Record<ResourceKind, string> = { cpus: 'CPUs', memory: 'memory', devices: 'devices', claims: 'devices' };

const UNDO = new Map([
  ['policy-changed', 'If the change of its configuration was not meant, undo that instead. It loses nothing.'],
  [
    'version-changed',
    'If pods use claims, first go back to the former kubelet and drain the node. That loses nothing.',
  ],
]);

export const checkpointRefused: Problem = {
  clauses: ({ findings }: Part) => [
    `the kubelet ${findings.some(isSure) ? 'will' : 'may'} not start with its checkpoint`,
  ],
  repair({ findings, facts }: Part, target: Target): Repair {
    const sure = findings.filter(isSure);
    // The findings of the device and DRA checkpoints have no resource.
    const kinds = unique(
      sure.flatMap(({ resource }): ResourceKind[] =>
        resource === null ? facts.refusedCheckpoints : [resource === CPU ? 'cpus' : 'memory'],
      ),
    );
    if (kinds.length === 0) {
      const text = "Move nothing yet. On the node, see whether the kubelet's flags or drop-ins explain it.";
      return { first: [step(text, 'systemctl cat kubelet')], isUnsure: true };
    }
    const undoing = unique(sure.flatMap(({ cause }) => UNDO.get(cause ?? '') ?? []));
    return {
      first: [
        ...undoing.map((text) => step(text)),
        step(
          'On the node, stop the kubelet, or the service that holds it, such as k3s. If it still runs, drain the node first.',
          'systemctl stop kubelet',
        ),
        ...kinds.map((kind) =>
          step(
            `On the node, move the file out of the kubelet's root directory. Pods run on, but can get other ${RECORDS[kind]}, or none.`,
            moveCheckpoint(kind, target),
          ),
        ),
        step(
          'On the node, start the kubelet. It can fail pods whose device plugin is late.',
          'systemctl start kubelet',
        ),
        step('The kubelet may leave running pods without their record. The next check names them, with their steps.'),
      ],
    };
  },
};

function pinnedIn({ findings }: Part): string {
  const resources = resourcesIn(findings);
  return allOf([
    ...(resources.includes(CPU) ? ['CPUs'] : []),
    ...(resources.some((each) => each !== CPU) ? ['memory'] : []),
  ]);
}

const WHY_UNPINNED = new Map([
  ['checkpoint-missing', 'A checkpoint file was missing when the kubelet started.'],
  ['checkpoint-corrupt', 'A checkpoint file was corrupt when the kubelet started.'],
  ['policy-changed', "The kubelet's policy or its reservations changed."],
  ['hardware-changed', "The machine's CPUs or memory changed."],
  ['container-restarted', 'The container restarted, and some kubelets then drop what was pinned for it.'],
]);

export const unpinned: Problem = {
  clauses: (part: Part) => [`${whoDoes(part.pods, 'lacks its', 'lack their')} pinned ${pinnedIn(part)}`],
  details({ findings }: Part): string[] {
    const [why] = findings.flatMap(({ cause }) => WHY_UNPINNED.get(cause ?? '') ?? []);
    return [...(why ? [why] : []), ...messagesOf(findings)];
  },
  repair({ findings, pods, facts }: Part): Repair {
    // Any other has been pinned anew, or is under a policy that would not pin its replacement either.
    const unmet = new Set(
      podsOf(
        findings.filter((each) => each.code === 'request-unmet' && isSure(each)),
        facts,
      ),
    );
    const others = pods.filter((pod) => !unmet.has(pod));
    const text = `Recreate ${who(others)} only if the work depends on the very same ${pinnedIn({ findings, pods, facts })}. That ends the work.`;
    return { first: others.length > 0 ? [step(text)] : [], recreate: [...unmet] };
  },
};

export const pinningNotApplied: Problem = {
  clauses: ({ pods }: Part) => [`the CPU pinning of ${who(pods)} is not in force`],
  repair: () => ({
    first: [
      step(
        "On the node, look for failed updates in the kubelet's log.",
        `${KUBELET_LOG} | grep -i -e cpuset -e reconcile`,
      ),
      step('If there are none, another program sets cpusets, such as an NRI plugin or tuned. Stop that.'),
    ],
  }),
};

export const checkpointMismatch: Problem = {
  clauses: ({ pods }: Part) => [`the kubelet's checkpoint is wrong about ${who(pods)}`],
  repair: (_: Part, target: Target) => ({
    first: [
      step('Do not restart the kubelet: the next one would believe the file.'),
      step('On the node, look for a full or read-only disk.', freeSpace(target)),
      step("On the node, look for failed writes in the kubelet's log.", `${KUBELET_LOG} | grep -i checkpoint`),
      step('Once that is mended, the kubelet writes the file again when it admits the next such pod.'),
    ],
  }),
};

export const unexplained: Problem = {
  clauses: ({ findings, pods }: Part) => [
    findings.every(({ code }) => code === 'numa-split')
      ? `${whoDoes(pods, 'is', 'are')} split across NUMA nodes`
      : `the records of ${pods.length > 0 ? who(pods) : 'a device'} do not add up`,
  ],
  repair: ({ findings }: Part, target: Target) => ({
    first: [
      step(asSentence(`${wherePodresRuns(target)}see who has each device`), podres(target, 'devices', '-o', 'wide')),
      ...hintsOf(findings).map((hint) => step(hint)),
    ],
  }),
};

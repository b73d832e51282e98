// Fires when a container does not run, and an error about its device or claim keeps it from starting. Also when the
// kubelet has tried to prepare its claim for more than two minutes.
import { claimsOf } from '../../model/allocation.ts';
import { sortedText } from '../../model/collections.ts';
import { asksForClaims } from '../../model/dra.ts';
import { type Cause, holderLabel, holderOf, newFinding } from '../../model/finding.ts';
import { someOf } from '../../model/phrases.ts';
import type { DeviceProblem } from '../../model/schema/events.ts';
import type { Finding } from '../../model/schema/report.ts';
import { TRANSIT_MS } from '../../model/snapshot.ts';
import { ageMs, isRecent } from '../../view/age.ts';
import type { NodeView } from '../../view/index.ts';
import { awaitsItsClaims } from '../../view/problems.ts';
import type { PodRow } from '../../view/rows.ts';
import { defineCheck } from './check.ts';

type Blocking = Exclude<DeviceProblem['kind'], 'unprepare-failed'>;

const WORDS: Record<Blocking, { cause: Cause | null; why(problem: DeviceProblem): string; hint: string }> = {
  'driver-unregistered': {
    cause: 'driver-unregistered',
    why: ({ driver }) =>
      driver
        ? `the DRA driver ${driver} is not registered with the kubelet`
        : 'the kubelet cannot reach its DRA driver',
    hint: "See the driver's pod on this node, and its log. The pod starts by itself once the driver is back.",
  },
  'prepare-failed': {
    cause: 'prepare-failed',
    why({ claim, devices, otherClaimUid }): string {
      const kept = otherClaimUid
        ? `: it keeps ${someOf(devices) || 'the device'} for the claim with the UID ${otherClaimUid}`
        : '';
      return `the DRA driver does not prepare its claim${claim ? ` ${claim}` : ''}${kept}`;
    },
    hint: "`kubectl describe pod` has the driver's error, and its log the cause. The kubelet tries again by itself.",
  },
  'cdi-missing': {
    cause: 'cdi-missing',
    why: ({ devices }) => `the container runtime has no CDI file for ${someOf(devices, 2) || 'its device'}`,
    hint: 'A reboot empties /var/run/cdi, and the driver or plugin has not written the file again. Recreate the pod, so that its device is prepared anew.',
  },
  'device-node-missing': {
    cause: null,
    why: ({ devices }) => `the machine has no ${someOf(devices, 2) || 'node for its device'}`,
    hint: "The device's kernel driver is not loaded, or the device is gone: see dmesg, and then restart its plugin.",
  },
};

/** List has a claim from the first try to prepare it, and its devices from the first success. */
function unpreparedClaim(pod: PodRow, view: NodeView): PodRow['problem'] {
  const claim = claimsOf(pod.record ? [pod.record] : []).find(({ devices }) => devices.length === 0);
  const age = ageMs(view, pod.status?.admittedAt ?? pod.status?.createdAt) ?? 0;
  if (
    !claim ||
    age < TRANSIT_MS ||
    isRecent(view, view.snapshot.kubeletStartedAt) ||
    !awaitsItsClaims(pod, view.snapshot)
  )
    return null;
  return {
    kind: 'prepare-failed',
    driver: null,
    claim: claim.name,
    devices: [],
    otherClaimUid: null,
    witness: 'list',
    container: null,
  };
}

function findingOf(pod: PodRow, view: NodeView): Finding[] {
  const problem = pod.problem ?? unpreparedClaim(pod, view);
  if (!problem || problem.kind === 'unprepare-failed') return [];
  const { cause, why, hint } = WORDS[problem.kind];
  const uses = pod.containers
    .flatMap(({ claimed }) => claimed)
    .filter(({ allocation }) => (problem.driver ?? allocation.resource) === allocation.resource);
  const held = pod.containers.flatMap(({ recorded }) => recorded).find(({ kind }) => kind === 'devices');
  // Until a claim is prepared, only its object says whose it is.
  const [allocated] = pod.reservedClaims.find(({ name }) => name === problem.claim)?.devices ?? [];
  const resource = problem.driver ?? uses[0]?.allocation.resource ?? allocated?.driver ?? held?.resource ?? null;
  const ids =
    uses.length > 0
      ? uses.flatMap(({ allocation, id }) => (allocation.resource === resource ? id : []))
      : (held?.ids ?? []);
  const askers = pod.containers.filter(({ status }) => status && (asksForClaims(status) || status.requests.length > 0));
  const holder = holderOf(pod, problem.container ?? askers[0]?.name);
  const { otherClaimUid } = problem;
  return [
    newFinding({
      code: 'start-blocked',
      certainty: pod.problem ? 'sure' : 'probable',
      ...holder,
      resource,
      ids: sortedText(ids),
      cause,
      witnesses: [problem.witness],
      message: `${holderLabel(holder)} cannot start: ${pod.problem ? '' : 'probably '}${why(problem)}.`,
      hint: otherClaimUid ? `If no such claim exists, the driver's own checkpoint is stale. ${hint}` : hint,
    }),
  ];
}

export const startBlocked = defineCheck({
  needs: [],
  run: (view: NodeView) =>
    view.pods.filter(({ problem, isRunning }) => problem || isRunning === false).flatMap((pod) => findingOf(pod, view)),
});

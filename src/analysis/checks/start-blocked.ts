// Fires when a container does not run, and an error about its device or claim keeps it from starting. Also when the
// kubelet has tried to prepare its claim for more than two minutes.
import { claimsOf } from '../../model/allocation.ts';
import { sortedText } from '../../model/collections.ts';
import { asksForClaims } from '../../model/dra.ts';
import { holderOf } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import { isStarting, TRANSIT_MS } from '../../model/snapshot.ts';
import { ageMs } from '../../view/node-facts.ts';
import type { NodeView } from '../../view/node-view.ts';
import { awaitsItsClaims } from '../../view/problems.ts';
import type { PodRow } from '../../view/rows.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

/** List has a claim from the first try to prepare it, and its devices from the first success. */
function unpreparedClaim(pod: PodRow, view: NodeView): PodRow['problem'] {
  const claim = claimsOf(pod.record ? [pod.record] : []).find(({ devices }) => devices.length === 0);
  const age = ageMs(view, pod.status?.admittedAt ?? pod.status?.createdAt) ?? 0;
  if (!claim || age < TRANSIT_MS || isStarting(view, 'devices') || !awaitsItsClaims(pod, view)) return null;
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

function blockedFinding(pod: PodRow, view: NodeView): Finding[] {
  const problem = pod.problem ?? unpreparedClaim(pod, view);
  if (!problem || problem.kind === 'unprepare-failed') return [];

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
  return [
    newFinding(problem.otherClaimUid ? 'start-blocked/kept-for-claim' : `start-blocked/${problem.kind}`, {
      ...holderOf(pod, problem.container ?? askers[0]?.name),
      certainty: pod.problem ? 'sure' : 'probable',
      resource,
      ids: sortedText(ids),
      witnesses: [problem.witness],
      names: problem.devices,
      value: problem.claim,
      before: problem.otherClaimUid,
    }),
  ];
}

export const startBlocked: Check = {
  run: (view: NodeView) =>
    view.pods
      .filter(({ problem, isRunning }) => problem || isRunning === false)
      .flatMap((pod) => blockedFinding(pod, view)),
};

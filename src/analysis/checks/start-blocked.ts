// Fires when an error about a device or claim keeps a container from starting. Also when a pod with a device has not
// started for two minutes, and its error is not plainly about something else.
import { claimsOf, type Resources } from '../../model/allocation.ts';
import { common, groupsOf, sortedText, unique } from '../../model/collections.ts';
import { asksForClaims } from '../../model/dra.ts';
import { holderOf } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import { isStarting, TRANSIT_MS } from '../../model/snapshot.ts';
import { isCounter } from '../../model/vendors.ts';
import { holderOfRow } from '../../view/containers.ts';
import { ageMs, isRecent } from '../../view/node-facts.ts';
import type { NodeView } from '../../view/node-view.ts';
import { awaitsItsClaims } from '../../view/problems.ts';
import type { PodRow } from '../../view/rows.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

/** List has a claim from the first try to prepare it, and its devices from the first success. */
function unpreparedClaim(pod: PodRow, view: NodeView): PodRow['problem'] {
  const skipped = pod.reservedClaims.filter(
    ({ devices }) => devices.length > 0 && devices.every(({ skipsPrepare }) => skipsPrepare),
  );
  const claim = claimsOf(pod.listEntry ? [pod.listEntry] : []).find(
    ({ name, devices }) => devices.length === 0 && !skipped.some((each) => each.name === name),
  );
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
    since: null,
  };
}

type Problem = NonNullable<PodRow['problem']>;

/** What the pod holds or asks for. The device that the error names comes first, and counters such as kvm last. */
function resourcesOf(pod: PodRow, problem: Problem): Pick<Resources, 'resource' | 'ids'>[] {
  const { containers, reservedClaims } = pod;
  const claimed = groupsOf(
    containers.flatMap((each) => each.claimed),
    ({ allocation }) => allocation.resource,
  ).map((uses) => ({ resource: uses[0].allocation.resource, ids: sortedText(uses.map(({ id }) => id)) }));
  // Until a claim is prepared, only the ResourceClaim names its driver.
  const drivers = [problem.driver, reservedClaims.find(({ name }) => name === problem.claim)?.devices[0]?.driver];
  const asked = containers.flatMap(({ status }) => status?.requests.filter(({ count }) => count > 0) ?? []);
  const all = [
    ...claimed,
    ...drivers.flatMap((resource) => (resource ? { resource, ids: [] } : [])),
    ...containers.flatMap(({ recorded }) => recorded.filter(({ kind }) => kind === 'devices')),
    ...asked.map(({ resource }) => ({ resource, ids: [] })),
  ];
  const rank = ({ resource, ids }: (typeof all)[number]): number => {
    const responses = containers.flatMap((each) => each.responses.filter((response) => response.resource === resource));
    const names = [...ids, ...responses.flatMap(({ deviceNodes, deviceNames }) => [...deviceNodes, ...deviceNames])];
    if (resource === problem.driver || common(names, problem.devices).length > 0) return 0;
    return isCounter(resource, ids[0]) ? 2 : 1;
  };
  return all.sort((a, b) => rank(a) - rank(b));
}

/** An error that names no device may pass by itself, as while the node's network is coming up. */
function hasLasted({ status }: PodRow, { since }: Problem, view: NodeView): boolean {
  const times = [since, status?.admittedAt ?? status?.createdAt];
  return !isStarting(view, 'devices') && !times.some((time) => isRecent(view, time));
}

function blockedFinding(pod: PodRow, view: NodeView): Finding[] {
  const problem = pod.problem ?? unpreparedClaim(pod, view);
  if (!problem || problem.kind === 'unprepare-failed' || problem.kind === 'unrelated') return [];
  const [held] = resourcesOf(pod, problem);
  const askers = pod.containers.filter(({ status }) => status && (asksForClaims(status) || status.requests.length > 0));
  const isGeneral = problem.kind === 'sandbox-failed' || problem.kind === 'create-failed';
  const isVague = isGeneral && problem.devices.length === 0;
  if ((isGeneral && !held && askers.length === 0) || (isVague && !hasLasted(pod, problem, view))) return [];
  if (problem.kind === 'driver-unregistered' && isStarting(view, 'rejections')) return [];
  const keeper = view.given.find(
    ({ attempt }) =>
      problem.otherClaimUid && attempt.given?.deviceNames.some((name) => name.includes(problem.otherClaimUid ?? '')),
  );
  const kept = keeper ? 'start-blocked/kept-for-pod' : 'start-blocked/kept-for-claim';
  return [
    newFinding(problem.otherClaimUid ? kept : `start-blocked/${problem.kind}`, {
      ...holderOf(pod, problem.container ?? askers[0]?.name),
      ...(isVague && { severity: 'warning' }),
      certainty: pod.problem && !isVague ? 'sure' : 'probable',
      resource: held?.resource,
      ids: held?.ids,
      otherHolders: keeper ? [holderOfRow(keeper.container)] : [],
      witnesses: unique([problem.witness, ...(isGeneral && view.sources.list ? ['list' as const] : [])]),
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

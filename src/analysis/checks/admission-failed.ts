import { unique } from '../../model/collections.ts';
import { type Finding, holderOf, newFinding, podOfHolder } from '../../model/finding.ts';
import { CPU, describeResources, type Holding, holdingsOf } from '../../model/holding.ts';
import { podFinder } from '../../model/identity.ts';
import { isAdmissionFailure, podLabel } from '../../model/pod.ts';
import type { Pod, PodStatus } from '../../model/snapshot.ts';
import type { Question } from '../check.ts';
import { defineCheck } from '../check.ts';
import type { NodeView } from '../view.ts';

/** By the kubelet's wording; the first match counts. */
const CAUSES: [RegExp, string][] = [
  [
    /no healthy devices present|unregistered device/,
    'The pod was admitted before its device plugin had registered, which is usual after a reboot.',
  ],
  [/no longer healthy/, 'The devices that the checkpoint records for the pod are now unhealthy or gone.'],
  [/number of devices unavailable|^OutOf/, 'Too few devices were free: `podres devices` shows who holds them.'],
  [/changed request for resource/, "The device checkpoint disagrees with the pod's spec."],
  [/not enough cpus/, 'Too few exclusive CPUs were free: `podres devices` shows which are held.'],
  [/^TopologyAffinityError/, 'No NUMA node had all that the pod needs: see `podres devices --map`.'],
  [/^SMTAlignmentError/, 'The full-pcpus-only option needs a request for whole cores, and enough of them free.'],
];

function resourceNamedIn(text: string, status: PodStatus): string | null {
  const requested = status.containers.flatMap(({ requests }) => requests.map(({ resource }) => resource));
  const named = /(?:OutOf|devices? |for |resource ")([\w.-]+\/[\w.-]*\w)/.exec(text)?.[1];
  if (named) return named;
  if (/not enough cpus|^SMTAlignmentError/.test(text)) return CPU;
  return new Set(requested).size === 1 ? (requested[0] ?? null) : null;
}

function findingOf(status: PodStatus, holdings: Holding[]): Finding {
  const text = `${status.reason}: ${status.rejection ?? 'no message'}`;
  const resource = resourceNamedIn(text, status);
  const held = holdings.filter((holding) => holding.resource === resource);
  const ids = unique(held.flatMap((holding) => holding.ids));
  const had = held[0] ? `, which had ${describeResources({ ...held[0], ids })},` : '';
  const cause = CAUSES.find(([pattern]) => pattern.test(text))?.[1] ?? "The kubelet's log has the cause.";
  return newFinding({
    code: 'admission-failed',
    ...holderOf(status),
    resource,
    ids,
    message: `${podLabel(status)}${had} failed admission (${text}).`,
    hint: `${cause} The kubelet will not try again: delete the pod so that it is recreated.`,
  });
}

/** In a diff, `earlierPods` tells which devices a pod had before it failed. */
function failedAdmissions({ snapshot }: NodeView, earlierPods: Pod[] = []): Finding[] {
  const failed = (snapshot.podList ?? []).filter((status) => isAdmissionFailure(status.reason));
  if (failed.length === 0) return [];
  const finders = [podFinder(earlierPods), podFinder(snapshot.pods)];
  return failed.map((status) => findingOf(status, finders.flatMap((find) => find(status) ?? []).flatMap(holdingsOf)));
}

/** A pod that BEFORE knew to be finished cannot have failed since, whatever its status says now. */
function failedEarlier(earlier: NodeView, later: NodeView): Finding[] {
  const findEarlier = podFinder(earlier.snapshot.pods);
  return failedAdmissions(later, earlier.snapshot.pods).filter((finding) => {
    const pod = findEarlier(podOfHolder(finding));
    return (pod && earlier.isFinished(pod)) || earlier.statusOf(podOfHolder(finding))?.phase === 'Failed';
  });
}

export const check = defineCheck({
  codes: ['admission-failed'],
  needs: ['pods'],
  inDiff: 'when-new',
  run: (view: NodeView, { earlier }: Question) => failedAdmissions(view, earlier?.snapshot.pods),
  known: failedEarlier,
});

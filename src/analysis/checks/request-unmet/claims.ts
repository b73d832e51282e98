import { type DeviceUse, deviceUsesOf } from '../../../model/allocation.ts';
import { checkpointOf } from '../../../model/checkpoint.ts';
import { groupBy, sortedText, unique } from '../../../model/collections.ts';
import { usesDra } from '../../../model/dra.ts';
import type { EvidenceName } from '../../../model/evidence.ts';
import { holderLabel, holderOf, newFinding } from '../../../model/finding.ts';
import { newGap } from '../../../model/gap.ts';
import { containerKey, podFinder } from '../../../model/identity.ts';
import { someOf } from '../../../model/phrases.ts';
import { podLabel } from '../../../model/pod.ts';
import type { Pod } from '../../../model/schema/list.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { Gap } from '../../../model/schema/snapshot.ts';
import { type Bare, bareContainers, gateWitness } from '../../../view/claims/missing.ts';
import { unrecordedUses } from '../../../view/claims/uses.ts';
import type { NodeView } from '../../../view/index.ts';
import { type CheckOptions, defineCheck } from '../check.ts';

const HINT =
  'The kubelet has forgotten the claim, probably because dra_manager_state was deleted, and will not unprepare its ' +
  'devices: recreate this pod.';

/** What shows that a pod's claim is lost, and not merely unreported. Empty where nothing does. */
function witnessFinder(view: NodeView): (pod: Pod) => EvidenceName[] {
  const gate = gateWitness(view);
  const entries = checkpointOf(view.snapshot, 'claims')?.pods;
  const recorded = new Set(entries?.map(({ uid }) => uid));
  return ({ uid }: Pod): EvidenceName[] => [
    ...(gate ? [gate] : []),
    ...(entries && uid !== null && !recorded.has(uid) ? (['checkpoints'] as const) : []),
  ];
}

function askedFor({ pod, status }: Bare, { statusOf }: NodeView): string[] {
  const nameOf = (alias: string): string =>
    statusOf(pod)?.claimNames.find((each) => each.alias === alias)?.name ?? alias;
  return [
    ...status.claims.map((alias) => `claim ${pod.namespace}/${nameOf(alias)}`),
    ...status.claimedResources.map((resource) => `${resource} through DRA`),
  ];
}

function unmetClaims(view: NodeView, bare: Bare[], earlier: NodeView | null): Finding[] {
  const witnessesOf = witnessFinder(view);
  const byPlace = (uses: DeviceUse[]): Map<string, DeviceUse[]> =>
    groupBy(uses, ({ allocation }) => containerKey(allocation));
  const allocated = byPlace(unrecordedUses(view));
  const heldEarlier = byPlace(deviceUsesOf(earlier?.allocations.filter(({ kind }) => kind === 'claims') ?? []));
  return bare.flatMap(({ pod, status }) => {
    const witnesses = witnessesOf(pod);
    if (witnesses.length === 0) return [];
    const place = containerKey({ pod, container: status.name });
    const uses = allocated.get(place) ?? [];
    const ids = sortedText(uses.map(({ id }) => id));
    const asked = askedFor({ pod, status }, view);
    const holder = holderOf(pod, status.name);
    const devices = ids.length > 0 ? ` (${someOf(ids)})` : '';
    return newFinding({
      code: 'request-unmet',
      ...holder,
      resource: (uses[0] ?? heldEarlier.get(place)?.[0])?.allocation.resource ?? status.claimedResources[0] ?? null,
      count: ids.length || asked.length,
      witnesses: unique(['list', 'pods', ...witnesses, ...uses.map(({ allocation }) => allocation.witness)]),
      message: `${holderLabel(holder)} is running with ${asked.join(', ')}${devices}, which the kubelet does not list.`,
      hint: HINT,
    });
  });
}

/** BEFORE needs no pod list for this: a pod's claims never change. */
function unmetEarlier(earlier: NodeView, later: NodeView): Finding[] {
  const findEarlier = podFinder(earlier.pods);
  const wasBare = ({ pod, status: { name } }: Bare): boolean => {
    const twin = findEarlier(pod);
    const claims = twin?.containers.find((container) => container.name === name)?.claims;
    return twin !== undefined && claims?.length === 0 && earlier.isRunning(twin, name) !== false;
  };
  return unmetClaims(later, bareContainers(later).filter(wasBare), earlier);
}

/** Behind a closed feature gate, a healthy node looks the same. */
function unlistedClaims(view: NodeView): Gap[] {
  const witnessesOf = witnessFinder(view);
  const pods = bareContainers(view).flatMap(({ pod }) => (witnessesOf(pod).length === 0 ? podLabel(pod) : []));
  if (pods.length === 0) return [];
  const why = checkpointOf(view.snapshot, 'claims')?.pods.length
    ? 'The DRA checkpoint has claims, so the kubelet probably does not report them'
    : 'The kubelet has lost its DRA checkpoint, or does not report claims';
  const message = `Running pods ask for DRA claims, and List shows none for them: ${someOf(unique(pods), 3)}. ${why} (the default before 1.34).`;
  return [newGap('cannot-tell', message, { skipped: ['request-unmet'] })];
}

export const claimUnmet = defineCheck({
  needs: ['pods'],
  appliesTo: ({ snapshot }: NodeView) => usesDra(snapshot),
  run: (view: NodeView, { earlier }: CheckOptions) => unmetClaims(view, bareContainers(view), earlier),
  gaps: (view: NodeView, { earlier }: CheckOptions) => (earlier ? [] : unlistedClaims(view)),
  known: unmetEarlier,
});

// Fires when a container runs, asks for a DRA claim, and none is `recorded` for it.
import { checkpointOf } from '../../../model/checkpoint.ts';
import { sortedText, unique } from '../../../model/collections.ts';
import { usesDra } from '../../../model/dra.ts';
import type { EvidenceName } from '../../../model/evidence.ts';
import { holderLabel, holderOf, newFinding } from '../../../model/finding.ts';
import { cannotTell } from '../../../model/gap.ts';
import { someOf } from '../../../model/phrases.ts';
import { podLabel } from '../../../model/pod.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { Gap } from '../../../model/schema/snapshot.ts';
import { unlistedClaimUses } from '../../../view/claims/claimed.ts';
import { containersWithoutClaims, gateWitness, type Requesting } from '../../../view/claims/missing.ts';
import type { NodeView } from '../../../view/index.ts';
import type { PodRow } from '../../../view/rows.ts';
import { type CheckOptions, defineCheck } from '../check.ts';

const HINT =
  'The kubelet has forgotten the claim, probably because dra_manager_state was deleted, and will not unprepare its ' +
  'devices: recreate this pod.';

/** What shows that a pod's claim is lost, and not merely unreported. Empty where nothing does. */
function witnessFinder(view: NodeView): (pod: PodRow) => EvidenceName[] {
  const gate = gateWitness(view);
  const hasCheckpoint = checkpointOf(view.snapshot, 'claims') !== undefined;
  return ({ uid, entries }: PodRow): EvidenceName[] => [
    ...(gate ? [gate] : []),
    ...(hasCheckpoint && uid !== null && !entries.claims ? (['checkpoints'] as const) : []),
  ];
}

function askedFor({ pod, status }: Requesting): string[] {
  const nameOf = (alias: string): string => pod.status?.claimNames.find((each) => each.alias === alias)?.name ?? alias;
  return [
    ...status.claims.map((alias) => `claim ${pod.namespace}/${nameOf(alias)}`),
    ...status.claimedResources.map((resource) => `${resource} through DRA`),
  ];
}

function unmetClaims(view: NodeView, containers: Requesting[], earlier: NodeView | null): Finding[] {
  const witnessesOf = witnessFinder(view);
  return containers.flatMap((container) => {
    const { pod, status } = container;
    const witnesses = witnessesOf(pod);
    if (witnesses.length === 0) return [];
    const uses = unlistedClaimUses(container);
    const earlierClaim = earlier?.containerOf(pod, status.name).listed.find(({ kind }) => kind === 'claims');
    const ids = sortedText(uses.map(({ id }) => id));
    const asked = askedFor(container);
    const holder = holderOf(pod, status.name);
    const devices = ids.length > 0 ? ` (${someOf(ids)})` : '';
    return newFinding({
      code: 'request-unmet',
      ...holder,
      resource: (uses[0]?.allocation ?? earlierClaim)?.resource ?? status.claimedResources[0] ?? null,
      count: ids.length || asked.length,
      witnesses: unique(['list', 'pods', ...witnesses, ...uses.map(({ allocation }) => allocation.witness)]),
      message: `${holderLabel(holder)} is running with ${asked.join(', ')}${devices}, which the kubelet does not list.`,
      hint: HINT,
    });
  });
}

/** BEFORE needs no pod list for this: a pod's claims never change. */
function unmetEarlier(earlier: NodeView, later: NodeView): Finding[] {
  const lackedThemToo = ({ pod, name }: Requesting): boolean => {
    const { record, isRunning } = earlier.containerOf(pod, name);
    return record?.claims.length === 0 && isRunning !== false;
  };
  return unmetClaims(later, containersWithoutClaims(later).filter(lackedThemToo), earlier);
}

/** Behind a closed feature gate, a healthy node looks the same. */
function unlistedClaims(view: NodeView): Gap[] {
  const witnessesOf = witnessFinder(view);
  const pods = containersWithoutClaims(view).flatMap(({ pod }) => (witnessesOf(pod).length === 0 ? podLabel(pod) : []));
  if (pods.length === 0) return [];
  const why = checkpointOf(view.snapshot, 'claims')?.pods.length
    ? 'The DRA checkpoint has claims, so the kubelet probably does not report them'
    : 'The kubelet has lost its DRA checkpoint, or does not report claims';
  const message = `Running pods ask for DRA claims, and List shows none for them: ${someOf(unique(pods), 3)}. ${why} (the default before 1.34).`;
  return [cannotTell('claims-unlisted', message, { skipped: ['request-unmet'] })];
}

export const claimUnmet = defineCheck({
  needs: ['pods'],
  appliesTo: ({ snapshot }: NodeView) => usesDra(snapshot),
  run: (view: NodeView, { earlier }: CheckOptions) => unmetClaims(view, containersWithoutClaims(view), earlier),
  gaps: (view: NodeView, { earlier }: CheckOptions) => (earlier ? [] : unlistedClaims(view)),
  known: unmetEarlier,
});

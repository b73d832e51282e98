// A refused pod as a finding: the kubelet's words, the numbers behind them, and who is in the way.

import { describeResources } from '../../../model/allocation.ts';
import { unique } from '../../../model/collections.ts';
import type { EvidenceName } from '../../../model/evidence.ts';
import { holderOf, newFinding } from '../../../model/finding.ts';
import type { PodIdentity } from '../../../model/identity.ts';
import { podLabel } from '../../../model/pod.ts';
import type { Refusal } from '../../../model/refusal.ts';
import type { PodStatus } from '../../../model/schema/pod-list.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { NodeView } from '../../../view/index.ts';
import { type Case, type Explanation, recreateAdvice, requestedResources } from './explanation.ts';
import { finishedJob, hadFinished, mayHaveFinished } from './finished-job.ts';
import { explainAbsentPlugin, explainPluginError, explainUnavailable } from './plugins.ts';
import { explainPlacement, explainTooFew } from './room.ts';
import { supplyOf } from './supply.ts';

const RULE_OUT = ' A kubelet that starts can also refuse a job that had already finished, which must not run again.';

function always(hint: string): () => Explanation {
  return (): Explanation => ({ hint });
}

function thenRecreate(hint: string): (refused: Case) => Explanation {
  return (refused: Case): Explanation => ({ hint: `${hint} ${recreateAdvice(refused)}` });
}

const EXPLAINERS: Record<Refusal['kind'], (refused: Case) => Explanation> = {
  'plugin-error': explainPluginError,
  'no-plugin': explainAbsentPlugin,
  'too-few': explainTooFew,
  memory: explainPlacement,
  topology: explainPlacement,
  unhealthy: thenRecreate('The devices that the checkpoint records for the pod are unhealthy or gone.'),
  'request-changed': thenRecreate("The device checkpoint disagrees with the pod's spec."),
  'whole-cores': always(
    'Under full-pcpus-only, a container must ask for whole cores, and that many must be free. Change the request, or wait for free cores.',
  ),
  'no-shared-pool': always(
    "The pinned containers take all of the pod's own CPUs or memory, and leave none for its others. Raise the pod's resources.",
  ),
  other: thenRecreate("The kubelet's log has the cause."),
};

export interface Refused {
  pod: PodIdentity;
  refusal: Refusal;
  /** What the kubelet said. */
  words: string;
  witness: EvidenceName;
}

/** A plugin's error names no resource, so it is known only where the pod asks for just one. */
function onlyResourceOf(status: PodStatus | null): string | null {
  const [only, another] = requestedResources(status);
  return another ? null : (only ?? null);
}

/** In a diff, `earlier` tells which devices a pod had before it failed. */
export function admissionFindings(all: Refused[], view: NodeView, earlier: NodeView | null): Finding[] {
  if (all.length === 0) return [];
  const supply = supplyOf(view);
  return all.map((refused) => {
    const { pod, refusal: said, words, witness } = refused;
    const row = view.podOf(pod);
    const { status } = row;
    const refusal = { ...said, resource: said.resource ?? onlyResourceOf(status) };
    if (hadFinished(row, view, earlier)) return finishedJob(refused);
    const each = { pod: row, status, refusal, view, supply, earlier };
    const explanation = explainUnavailable(each) ?? EXPLAINERS[refusal.kind](each);
    const resource = explanation.resource ?? refusal.resource;
    const held = [...(earlier?.podOf(pod).containers ?? []), ...row.containers]
      .flatMap(({ listed }) => listed)
      .filter((allocation) => allocation.resource === resource);
    const ids = unique(held.flatMap((allocation) => allocation.ids));
    const had = held[0] ? `, which had ${describeResources({ ...held[0], ids })},` : '';
    const mayBeDone = mayHaveFinished(row, view, earlier);
    return newFinding({
      code: 'admission-failed',
      ...holderOf(pod),
      resource,
      ids,
      witnesses: [witness],
      otherHolders: explanation.inTheWay ?? [],
      // Where nothing has the pod, it may have been deleted since.
      certainty: (status || row.record) && !mayBeDone ? 'sure' : 'probable',
      cause: explanation.cause ?? null,
      message: `${podLabel(pod)}${had} failed admission (${words}). ${explanation.numbers ?? ''}`.trimEnd(),
      hint: explanation.hint + (mayBeDone ? RULE_OUT : ''),
    });
  });
}

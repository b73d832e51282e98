// The four things that can happen to an allocation, in words.

import { describeResources, type Resources } from '../../model/allocation.ts';
import { CATALOGUE } from '../../model/catalogue.ts';
import { holderLabel, newFinding } from '../../model/finding.ts';
import type { Finding, Holder } from '../../model/schema/report.ts';
import type { ResourceKind } from '../../model/snapshot.ts';

const CAUSES: Record<ResourceKind, string> = {
  devices:
    'The kubelet has forgotten it, usually because its device checkpoint was deleted or unreadable. The container ' +
    'may still use the device while another pod is given it: recreate this pod.',
  cpus: 'cpu_manager_state was removed or the CPU policy changed. Recreate the pod if it depends on its CPUs.',
  memory:
    'memory_manager_state was removed or the memory policy changed. Recreate the pod if it depends on its NUMA node.',
  claims:
    'The kubelet has forgotten the claim, usually because dra_manager_state was deleted, and will not unprepare its ' +
    'devices: recreate this pod.',
};

/** Where nothing shows that the container runs. */
const RULE_OUT_FINISHED = ' A finished pod looks the same through 1.33: rule that out with `kubectl get pod`.';

/** Why an allocation went or changed where that did no harm, or `unexplained`. */
const EXPLANATIONS = {
  ended: CATALOGUE['allocation-released'].remedy,
  recreated: 'The kubelet did not restart, so the pod was probably recreated under its old name.',
  resized: 'The kubelet did not restart, so the pod was probably resized in place.',
  unexplained:
    'The pod went or ended, and a restart may have done that: look for a failed admission with `kubectl get pod`.',
};
export type ReleaseReason = keyof typeof EXPLANATIONS;

function harmOf({ kind }: Resources): 'fault' | 'warning' {
  return kind === 'cpus' || kind === 'memory' ? 'warning' : 'fault';
}

function subject(holder: Holder, { resource, ids }: Resources): Holder & Pick<Finding, 'resource' | 'ids'> {
  return { ...holder, resource, ids };
}

export function gained(holder: Holder, resources: Resources): Finding {
  return newFinding({
    code: 'allocation-gained',
    ...subject(holder, resources),
    message: `${holderLabel(holder)} gained ${describeResources(resources)}.`,
  });
}

export function released(holder: Holder, resources: Resources, why: ReleaseReason): Finding {
  return newFinding({
    code: 'allocation-released',
    severity: why === 'unexplained' ? 'warning' : 'note',
    certainty: why === 'ended' ? 'sure' : 'probable',
    ...subject(holder, resources),
    message: `${holderLabel(holder)} released ${describeResources(resources)}.`,
    hint: EXPLANATIONS[why],
  });
}

export function lost(holder: Holder, resources: Resources, certainty: Finding['certainty']): Finding {
  return newFinding({
    code: 'allocation-lost',
    severity: harmOf(resources),
    certainty,
    ...subject(holder, resources),
    message: `${holderLabel(holder)} ${certainty === 'sure' ? '' : 'probably '}lost ${describeResources(resources)}.`,
    hint: CAUSES[resources.kind] + (certainty === 'sure' ? '' : RULE_OUT_FINISHED),
  });
}

export function changed(holder: Holder, now: Resources, previousIds: string[], why: ReleaseReason): Finding {
  const previous = describeResources({ ...now, ids: previousIds }).slice(now.resource.length + 1);
  return newFinding({
    code: 'allocation-changed',
    severity: why === 'unexplained' ? harmOf(now) : 'note',
    ...subject(holder, now),
    previousIds,
    message: `${holderLabel(holder)} has ${describeResources(now)} instead of ${previous}.`,
    hint:
      why === 'unexplained'
        ? `Unless the pod was recreated under its old name, it was allocated anew. ${CAUSES[now.kind]}`
        : EXPLANATIONS[why],
  });
}

// A kubelet that starts admits every pod again, often before the device plugins are back. It then refuses
// each pod with a container that names a plugin's resource and that it does not find running.

import { deviceKey } from '../../../model/allocation.ts';
import { groupBy } from '../../../model/collections.ts';
import { type Cause, holderOf, newFinding } from '../../../model/finding.ts';
import { missingEvidence } from '../../../model/gap.ts';
import { podLabel } from '../../../model/pod.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { Gap } from '../../../model/schema/snapshot.ts';
import type { NodeView } from '../../../view/index.ts';
import { kubeletOf, releaseOf } from '../../../view/kubelet.ts';
import { offeredDevices } from '../../../view/offered.ts';
import { type CheckOptions, defineCheck } from '../check.ts';
import { type DeviceUser, deviceUsersOf } from './device-users.ts';

/** By minor version, the first patch that wants a healthy device at admission. It came with 1.28 and was backported. */
const FIRST_STRICT_PATCH: Record<number, number> = { 25: 10, 26: 5, 27: 2 };
/** That patch and the next ones refuse running containers too. */
const HARSH_PATCHES = 3;

type AdmissionBehaviour = 'lenient' | 'strict' | 'harsh';

function admissionBehaviourOf(version: string | null): AdmissionBehaviour {
  const release = releaseOf(version);
  if (!release || release.minor >= 28) return 'strict';
  const sinceFirst = release.patch - (FIRST_STRICT_PATCH[release.minor] ?? Number.POSITIVE_INFINITY);
  if (sinceFirst < 0) return 'lenient';
  return sinceFirst < HARSH_PATCHES ? 'harsh' : 'strict';
}

interface Risk {
  cause: Cause | null;
  why: string;
  hint?: string;
}

const IF_LATE = 'That happens if the kubelet admits the pod before the plugin has registered again.';
const DRAIN = 'Drain the node first, or be ready to recreate the pod.';

function riskAtRestart({ container, resource, state }: DeviceUser, behaviour: AdmissionBehaviour): Risk | null {
  if (state === 'finished-init')
    return { cause: 'init-container', why: `its finished init container ${container} asked for ${resource}` };
  if (state === 'not-running')
    return { cause: 'plugin-late', why: `its container ${container} asks for ${resource} and is not running` };
  if (state === 'restarted') {
    const why = `its container ${container}, which asks for ${resource}, has restarted, and the kubelet may look at the dead one`;
    return { cause: 'container-restarted', why };
  }
  return behaviour === 'harsh'
    ? { cause: 'plugin-late', why: `this version refuses even running pods with ${resource}` }
    : null;
}

function riskFinder(view: NodeView, event: CheckOptions['event']): (user: DeviceUser) => Risk | null {
  const behaviour = admissionBehaviourOf(kubeletOf(view).version);
  const offered = offeredDevices(view.snapshot);
  const offeredIds = new Set(offered?.map(deviceKey));
  return (user: DeviceUser): Risk | null => {
    const { resource, ids } = user;
    if (user.isUnsaved) {
      const hint =
        'The next kubelet will not know the allocation, and can give it to another pod. Drain the node first.';
      return { cause: 'checkpoint-missing', why: `the device checkpoint lacks its ${resource}`, hint };
    }
    if (behaviour === 'lenient') return null;
    const risk =
      event === 'reboot'
        ? { cause: 'plugin-late' as const, why: `it asks for ${resource}` }
        : riskAtRestart(user, behaviour);
    const gone = offered ? ids.filter((id) => !offeredIds.has(deviceKey({ resource, id }))) : [];
    if (!risk || gone.length === 0) return risk;
    return {
      cause: null,
      why: `it holds ${resource} ${gone.join(', ')}, which the node no longer offers`,
      hint: `That happens however soon the plugin is back. ${DRAIN}`,
    };
  };
}

function run(view: NodeView, { event }: CheckOptions): Finding[] {
  if (event === null) return [];
  const riskOf = riskFinder(view, event);
  const doubt = kubeletOf(view).version === null ? ' Kubelets before 1.25.10 do not do this.' : '';
  const risks = deviceUsersOf(view).flatMap((user) => {
    const risk = riskOf(user);
    return risk ? { ...user, ...risk } : [];
  });
  const witnesses = (['list', 'checkpoints', 'runtime', 'pods', 'node'] as const).filter((name) => view.evidence[name]);
  return [...groupBy(risks, ({ pod }) => podLabel(pod)).values()].map(
    ([{ pod, container, resource, ids, cause, why, hint }]) =>
      newFinding({
        code: 'restart-risk',
        ...holderOf(pod, container),
        resource,
        ids,
        cause,
        witnesses,
        message: `A ${event === 'reboot' ? 'reboot' : 'restart of the kubelet'} can ${cause === 'checkpoint-missing' ? 'take the devices of' : 'fail'} ${podLabel(pod)}: ${why}.`,
        hint: hint ?? `${IF_LATE}${doubt} ${DRAIN}`,
      }),
  );
}

function gaps(view: NodeView, options: CheckOptions): Gap[] {
  if (options.event === null) return [];
  const { pods, checkpoints } = view.evidence;
  const { version } = kubeletOf(view);
  const needs = [
    ...(pods || admissionBehaviourOf(version) === 'lenient' ? [] : (['pods'] as const)),
    ...(checkpoints ? [] : (['checkpoints'] as const)),
  ];
  const isVersionNeeded = version === null && run(view, options).length > 0;
  return [
    ...needs.map((name) => missingEvidence(name, ['restart-risk'])),
    ...(isVersionNeeded ? [missingEvidence('node', [])] : []),
  ];
}

export const restartRisk = defineCheck({ needs: [], run, gaps });

// A kubelet that starts admits every pod again, often before the device plugins are back. It then refuses
// each pod with a container that names a plugin's resource and that it does not find running.

import { CPU, deviceKey } from '../../../model/allocation.ts';
import { groupBy, once } from '../../../model/collections.ts';
import { type Cause, holderOf, newFinding } from '../../../model/finding.ts';
import { missingEvidence } from '../../../model/gap.ts';
import { podLabel } from '../../../model/pod.ts';
import type { Finding } from '../../../model/schema/report.ts';
import type { Gap } from '../../../model/schema/snapshot.ts';
import { admissionBehaviourOf, overlooksRestarted } from '../../../view/admission.ts';
import type { NodeView } from '../../../view/index.ts';
import { kubeletOf, releaseOf } from '../../../view/kubelet.ts';
import { offeredDevices } from '../../../view/offered.ts';
import { livePods } from '../../../view/pods.ts';
import { type CheckOptions, defineCheck } from '../check.ts';
import { type DeviceUser, deviceUsersOf } from './device-users.ts';
import { reloadGaps, reloadRisks } from './reload.ts';

interface Risk {
  cause: Cause | null;
  why: string;
  hint?: string;
}

const IF_LATE = 'That happens if the kubelet admits the pod before the plugin has registered again.';
const DRAIN = 'Drain the node first, or be ready to recreate the pod.';

function riskAtRestart({ container, resource, state }: DeviceUser, version: string | null): Risk | null {
  if (state === 'finished-init')
    return { cause: 'init-container', why: `its finished init container ${container} asked for ${resource}` };
  if (state === 'not-running')
    return { cause: 'plugin-late', why: `its container ${container} asks for ${resource} and is not running` };
  if (state === 'restarted' && overlooksRestarted(version)) {
    const why = `its container ${container}, which asks for ${resource}, has restarted, and the kubelet may look at the dead one`;
    return { cause: 'container-restarted', why };
  }
  return admissionBehaviourOf(version) === 'harsh'
    ? { cause: 'plugin-late', why: `this version refuses even running pods with ${resource}` }
    : null;
}

function riskFinder(view: NodeView, event: CheckOptions['event']): (user: DeviceUser) => Risk | null {
  const { version } = kubeletOf(view);
  const offered = offeredDevices(view.snapshot);
  const offeredIds = once(() => new Set(offered?.map(deviceKey)));
  return (user: DeviceUser): Risk | null => {
    const { resource, ids } = user;
    if (user.isUnsaved) {
      const hint =
        'The next kubelet will not know the allocation, and can give it to another pod. Drain the node first.';
      return { cause: 'checkpoint-missing', why: `the device checkpoint lacks its ${resource}`, hint };
    }
    if (user.isForgotten) {
      const hint = `${IF_LATE} Even if not, a restart does not bring the record back. Drain the node first.`;
      return {
        cause: 'plugin-late',
        why: `the kubelet has forgotten its ${resource}, and must allocate it anew`,
        hint,
      };
    }
    if (admissionBehaviourOf(version) === 'lenient') return null;
    const risk =
      event === 'reboot'
        ? { cause: 'plugin-late' as const, why: `it asks for ${resource}` }
        : riskAtRestart(user, version);
    const gone = risk && offered ? ids.filter((id) => !offeredIds().has(deviceKey({ resource, id }))) : [];
    if (gone.length === 0) return risk;
    return {
      cause: null,
      why: `it holds ${resource} ${gone.join(', ')}, which the node no longer offers`,
      hint: `That happens however soon the plugin is back. ${DRAIN}`,
    };
  };
}

/** 1.36 is the version that has CPUs for a pod as a whole in its checkpoint, and not in List. */
function podLevelRisks(view: NodeView): (Risk & Pick<DeviceUser, 'pod' | 'container' | 'resource' | 'ids'>)[] {
  const minor = releaseOf(kubeletOf(view).version)?.minor;
  return livePods(view).flatMap((pod) => {
    const ids = pod.entries.cpus?.cpuIds.map(String) ?? [];
    const isAffected = minor ? minor === 36 : view.evidence.list && pod.record.cpuIds.length === 0;
    if (ids.length === 0 || !isAffected || pod.status?.isDeleted) return [];
    const why = 'it has CPUs as a whole, which a starting kubelet 1.36 does not find again';
    return { pod, container: null, resource: CPU, ids, cause: null, why, hint: DRAIN };
  });
}

function run(view: NodeView, { event }: CheckOptions): Finding[] {
  if (event === null) return [];
  if (event === 'reload') return reloadRisks(view);
  const riskOf = riskFinder(view, event);
  const doubt = kubeletOf(view).version === null ? ' Kubelets before 1.25.10 do not do this.' : '';
  const risks = deviceUsersOf(view).flatMap((user) => {
    const risk = riskOf(user);
    return risk ? { ...user, ...risk } : [];
  });
  const witnesses = (['list', 'checkpoints', 'runtime', 'pods', 'node'] as const).filter((name) => view.evidence[name]);
  return [...groupBy([...risks, ...podLevelRisks(view)], ({ pod }) => podLabel(pod)).values()].map(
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
  if (options.event === 'reload') return reloadGaps(view);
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

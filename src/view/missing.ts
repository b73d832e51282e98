// The `missing` cell: what is recorded for a running container, and what it provably cannot use.

import { groupsOf, indexBy, without } from '../model/collections.ts';
import type { DeviceAliases } from '../model/schema/hardware.ts';
import type { Given, RuntimeContainer } from '../model/schema/runtime.ts';
import type { Snapshot } from '../model/schema/snapshot.ts';
import { isGpuUuid, isKeptCdiName, isToken, NVIDIA_NODE, parentOf } from '../model/vendors.ts';
import { lacksNodes } from './claims/nodes.ts';
import type { RuntimeView } from './given/devices.ts';
import { runningAttempt } from './pod-state.ts';
import type { ClaimUse, ContainerRow, Missing } from './rows.ts';

function lackedOfPlugins(container: ContainerRow, attempt: RuntimeContainer, runtimeView: RuntimeView): Missing[] {
  return container.recorded.flatMap(({ kind, resource, ids }) => {
    if (kind !== 'devices' || !runtimeView.showsAll(attempt, resource)) return [];
    const given = container.given.flatMap((use) => (use.resource === resource ? use.id : []));
    // With another device in its place, that one is the fault.
    return given.length < ids.length ? { kind, resource, ids: without(ids, given), witness: 'runtime' } : [];
  });
}

/** containerd shows the CDI names that it was asked for. List repeats a claim's earlier names on its later devices. */
function lacksCdiName({ claim, cdi }: ClaimUse, container: ContainerRow, given: Given): boolean {
  const has = (name: string): boolean => given.deviceNames.includes(name) || !isKeptCdiName(name);
  const isWholeClaim = container.status?.claimRequests.every(({ request }) => request === null);
  if (isWholeClaim) return !cdi.every(has);
  return cdi.length > 0 && !container.claimed.some((use) => use.claim === claim && use.cdi.some(has));
}

function lackedOfDrivers(container: ContainerRow, { given }: RuntimeContainer, { runtime }: RuntimeView): Missing[] {
  const uses = container.claimed.filter(({ isRequested, allocation }) => isRequested && allocation.witness === 'list');
  return groupsOf(uses, ({ allocation }) => allocation).flatMap((group) => {
    const { resource } = group[0].allocation;
    // The nodes of a MIG device were never seen for real, so their absence is only a gap.
    const hasNoNode = lacksNodes(container, resource) && !group.some(({ id }) => id.includes('-mig-'));
    const showsNames = given !== null && runtime.name === 'containerd';
    const lacked = group.filter((use) => hasNoNode || (showsNames && lacksCdiName(use, container, given)));
    const ids = lacked.map(({ id }) => id);
    return ids.length > 0 ? { kind: 'claims', resource, ids, witness: 'runtime' } : [];
  });
}

const NVIDIA_MAJOR = '195';
/** nvidia-modeset and nvidiactl. */
const CONTROL_MINORS = ['254', '255'];

/** NVIDIA's hook adds these rules behind systemd's back, and so systemd can drop them. */
function forbidden(container: ContainerRow, allowed: string[], aliases: DeviceAliases[]): Missing[] {
  const minors = allowed.flatMap((rule) => {
    const [major, minor = ''] = rule.split(':');
    return major === '*' || major === NVIDIA_MAJOR ? minor : [];
  });
  const isAllowed = (id: string): boolean => {
    const names = aliases.find((each) => each.names.includes(parentOf(id) ?? id))?.names ?? [];
    // A token need not name the GPU that its holder has.
    const node = isToken(id) ? undefined : names.find((name) => NVIDIA_NODE.test(name));
    return minors.some(
      (minor) => minor === '*' || (node ? node === `/dev/nvidia${minor}` : !CONTROL_MINORS.includes(minor)),
    );
  };
  return container.recorded.flatMap(({ kind, resource, ids }) => {
    const denied = kind === 'devices' ? ids.filter((id) => isGpuUuid(id) && !isAllowed(id)) : [];
    return denied.length > 0 && resource.startsWith('nvidia.com/')
      ? { kind, resource, ids: denied, witness: 'hardware' }
      : [];
  });
}

export function addMissing(
  containers: ContainerRow[],
  runtimeView: RuntimeView | null,
  { evidence: { hardware } }: Snapshot,
): void {
  const rules = indexBy(hardware?.deviceRules ?? [], ({ containerId }) => containerId);
  for (const container of containers) {
    if (!container.isRunning || container.recorded.length === 0) continue;
    const attempt = runningAttempt(container);
    const lacked =
      attempt && runtimeView
        ? [...lackedOfPlugins(container, attempt, runtimeView), ...lackedOfDrivers(container, attempt, runtimeView)]
        : [];
    const allowed = rules.get(attempt?.id ?? container.status?.id ?? '')?.allowed;
    container.missing =
      lacked.length > 0 || !allowed ? lacked : forbidden(container, allowed, hardware?.deviceAliases ?? []);
  }
}

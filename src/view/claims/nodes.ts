// The device nodes that the DRA drivers of GPUs add to a container.

import { unique } from '../../model/collections.ts';
import { isPartOrVfioNode, nodeOfDriver, withoutMigParents } from '../../model/vendors.ts';
import { runningAttempt } from '../pod-state.ts';
import type { ContainerRow, GivenUse } from '../rows.ts';

/** Null where the driver is not known to add a node for each device, or the spec was not read. dra.net adds none. */
export function claimedNodes(container: ContainerRow, driver: string): string[] | null {
  const pattern = nodeOfDriver(driver);
  const given = runningAttempt(container)?.given;
  if (!pattern || !given?.specNodes || given.seesAll) return null;
  return withoutMigParents(given.specNodes).filter((path) => pattern.test(path));
}

/** The GPU nodes that came by a claim. They show which GPU a container has, whatever its driver calls that GPU now. */
export function givenByClaims(containers: ContainerRow[]): GivenUse[] {
  return containers
    .filter(({ claimed }) => claimed.length > 0)
    .flatMap((container) => {
      const attempt = runningAttempt(container);
      const hasPluginDevice = container.recorded.some(({ kind }) => kind === 'devices');
      if (!attempt || hasPluginDevice || container.claimed.some(({ allocated }) => allocated?.isAdmin)) return [];
      return unique(container.claimed.map(({ allocation }) => allocation.resource)).flatMap((resource) =>
        (claimedNodes(container, resource) ?? []).map((id): GivenUse => {
          const device = {
            kind: 'claims',
            resource,
            id,
            isNamed: false,
            isExclusive: false,
            record: 'recorded',
          } as const;
          return { ...device, resources: [resource], container, attempt };
        }),
      );
    });
}

/** Whether the container has none of the nodes that the driver adds for a device. */
export function lacksNodes(container: ContainerRow, driver: string): boolean {
  const nodes = runningAttempt(container)?.given?.specNodes ?? [];
  return claimedNodes(container, driver)?.length === 0 && !nodes.some(isPartOrVfioNode);
}

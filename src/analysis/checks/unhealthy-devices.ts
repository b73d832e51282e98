import { newFinding } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { NodeView } from '../../view/index.ts';
import { pluginResources } from '../../view/offered.ts';
import { defineCheck } from './check.ts';

export const unhealthyDevices = defineCheck({
  needs: ['node'],
  appliesTo: ({ snapshot }: NodeView) => pluginResources(snapshot).length > 0,
  run({ evidence }): Finding[] {
    // The Node lags behind the kubelet by some seconds, as after each restart.
    const offeredNow = (resource: string): number =>
      evidence.allocatable?.devices.filter((device) => device.resource === resource).length ?? 0;
    return evidence.node
      .flatMap(({ resources }) => resources)
      .filter(({ resource, capacity, allocatable }) => capacity > allocatable && capacity > offeredNow(resource))
      .map(({ resource, capacity, allocatable }) =>
        newFinding({
          code: 'unhealthy-devices',
          resource,
          count: capacity - allocatable,
          message: `The Node has ${capacity} of ${resource} and offers ${allocatable}.`,
          hint:
            allocatable === 0
              ? 'Its plugin is probably down, or has not registered since the kubelet started: check the plugin pod.'
              : "The plugin calls the others unhealthy: see the plugin's log and dmesg.",
        }),
      );
  },
});

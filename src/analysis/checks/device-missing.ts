// Fires when a container runs without a device that the kubelet records for it, or its cgroup forbids the device.

import { flatMapped } from '../../model/collections.ts';
import type { Finding } from '../../model/schema/report.ts';
import { holderOfRow } from '../../view/containers.ts';
import type { NodeView } from '../../view/node-view.ts';
import { newFinding } from '../words.ts';
import type { Check } from './check.ts';

function run({ containers }: NodeView): Finding[] {
  return flatMapped(containers, (container) =>
    container.missing.map(({ resource, ids, witness, overwrittenBy }) =>
      newFinding(
        witness === 'hardware'
          ? 'device-missing/forbidden'
          : overwrittenBy
            ? 'device-missing/variable-conflict'
            : 'device-missing',
        {
          value: overwrittenBy ?? null,
          ...holderOfRow(container),
          resource,
          ids,
          witnesses: [container.listEntry?.listedBy.length ? 'list' : 'checkpoints', witness],
        },
      ),
    ),
  );
}

export const deviceMissing: Check = { run };

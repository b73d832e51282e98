// Fires when a container runs without a device that the kubelet records for it, or its cgroup forbids the device.

import { flatMapped } from '../../model/collections.ts';
import type { Finding } from '../../model/schema/report.ts';
import { holderOfRow } from '../../view/containers.ts';
import type { NodeView } from '../../view/node-view.ts';
import type { Missing } from '../../view/rows.ts';
import { type FindingKey, newFinding } from '../words.ts';
import type { Check } from './check.ts';

function keyOfMissing({ witness, overwrittenBy }: Missing): FindingKey {
  if (witness === 'hardware') return 'device-missing/forbidden';
  return overwrittenBy ? 'device-missing/variable-conflict' : 'device-missing';
}

function run({ containers }: NodeView): Finding[] {
  return flatMapped(containers, (container) =>
    container.missing.map((missing) =>
      newFinding(keyOfMissing(missing), {
        ...holderOfRow(container),
        resource: missing.resource,
        ids: missing.ids,
        value: missing.overwrittenBy,
        witnesses: [container.listEntry?.listedBy.length ? 'list' : 'checkpoints', missing.witness],
      }),
    ),
  );
}

export const deviceMissing: Check = { run };

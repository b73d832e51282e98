// Fires when `recorded` has what `given` lacks: a container runs without a device, or its cgroup forbids it.

import { describeResources } from '../../model/allocation.ts';
import { holderLabel, newFinding } from '../../model/finding.ts';
import type { Finding } from '../../model/schema/report.ts';
import { holderOfRow } from '../../view/containers.ts';
import type { NodeView } from '../../view/index.ts';
import type { ContainerRow, Missing } from '../../view/rows.ts';
import { defineCheck } from './check.ts';

const FORBIDDEN =
  "systemd has probably dropped the rule that NVIDIA's runtime added, as it does at `systemctl daemon-reload`. Recreate the pod. To prevent it, have the GPUs injected through CDI.";

function findingOf(container: ContainerRow, missing: Missing): Finding {
  const { kind, resource, ids, witness } = missing;
  const holder = holderOfRow(container);
  const held = describeResources(missing);
  const what =
    witness === 'hardware'
      ? `holds ${held}, and its cgroup forbids it to open that`
      : `runs without ${held}, which the kubelet records for it`;
  const blamed = kind === 'claims' ? "the DRA driver's log, and its file in /var/run/cdi" : "the plugin's log";
  return newFinding({
    code: 'device-missing',
    ...holder,
    resource,
    ids,
    witnesses: [container.record?.listedBy.length ? 'list' : 'checkpoints', witness],
    message: `${holderLabel(holder)} ${what}.`,
    hint:
      witness === 'hardware'
        ? FORBIDDEN
        : `The container was made without the device: see ${blamed}, and then recreate the pod.`,
  });
}

export const deviceMissing = defineCheck({
  needs: [],
  run: ({ containers }: NodeView) =>
    containers
      .filter(({ missing }) => missing.length > 0)
      .flatMap((container) => container.missing.map((each) => findingOf(container, each))),
});

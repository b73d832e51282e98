// The rows of a diff: what each container, and the node, had before and has now. They are made from the findings.
import { allocationsOf, isPinned } from '../../model/allocation.ts';
import { OF_ALLOCATIONS, OF_PODS, type Row } from '../../model/change.ts';
import { areEqual, groupsOf, keyOf, without } from '../../model/collections.ts';
import type { Pod } from '../../model/schema/list.ts';
import type { Finding } from '../../model/schema/report.ts';
import type { Comparison, PodPair } from '../../view/comparison.ts';
import { isAllocatable, pinnableOf } from './node.ts';

function rowOf({ node, namespace, pod, uid, container, resource }: Finding, before: string[], after: string[]): Row {
  const change = before.length === 0 ? 'added' : after.length === 0 ? 'removed' : 'changed';
  const holder = { namespace, pod, uid, container };
  return {
    node,
    namespace,
    pod,
    container,
    resource,
    change,
    before,
    after,
    beforeCount: null,
    afterCount: null,
    holder,
  };
}

/** `findings` are those of this pair. They have the IDs that changed, and the two pods have all IDs. */
export function podRows({ before, after }: PodPair, findings: Finding[], { after: view }: Comparison): Row[] {
  const slots = groupsOf(
    findings.filter(({ code }) => OF_ALLOCATIONS.includes(code)),
    ({ container, resource }) => keyOf(container, resource),
  );
  const ofPod = findings.find(({ code }) => OF_PODS.includes(code));
  const isRecreated = ofPod?.code === 'pod-recreated';
  if (slots.length === 0 && ofPod) {
    const [only, another] = (after ?? before)?.containers ?? [];
    const row = rowOf({ ...ofPod, container: another ? null : (only?.name ?? null) }, [], []);
    const change = ofPod.code === 'pod-added' ? 'added' : isRecreated ? 'changed' : 'removed';
    return [{ ...row, change, isRecreated, isOver: after !== undefined && view.podOf(after).isFinished }];
  }
  const rows = slots.map((group) => {
    const [{ container, resource }] = group;
    const idsIn = (pod: Pod | undefined): string[] | undefined =>
      pod && allocationsOf(pod).find((each) => each.container === container && each.resource === resource)?.ids;
    const hasGained = group.some(({ code }) => code === 'allocation-gained' || code === 'allocation-changed');
    const gone = group.flatMap(({ code, ids }) => (code === 'allocation-gained' ? [] : ids));
    // A sidecar that List lacks is known from its finding alone.
    const had = idsIn(before) ?? (hasGained ? [] : gone);
    const has = hasGained ? (idsIn(after) ?? []) : without(had, gone);
    return { ...rowOf(group.at(-1) ?? group[0], had, has), isRecreated };
  });
  // A recreated pod often gets the same CPUs and memory again.
  const changed = rows.filter((row) => !areEqual(row.before, row.after));
  return changed.length > 0 ? changed : rows;
}

export function nodeRow(finding: Finding, { before, after }: Comparison): Row {
  const resource = finding.resource ?? '';
  if (finding.ids.length === 0) {
    const [beforeCount = 0, afterCount = 0] = [before, after].map(
      (view) => view.resourceOf(resource).counted?.allocatable,
    );
    const change = beforeCount === 0 ? 'added' : afterCount === 0 ? 'removed' : 'changed';
    return { ...rowOf(finding, [], []), change, beforeCount, afterCount };
  }
  const [had = [], has = []] = [before, after].map((view) =>
    isPinned(resource)
      ? pinnableOf(view).get(resource)
      : view.deviceIds().flatMap((device) => (device.resource === resource && isAllocatable(device) ? device.id : [])),
  );
  return rowOf(finding, had, has);
}

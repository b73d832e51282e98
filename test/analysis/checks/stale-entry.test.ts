import { expect, it } from 'vitest';
import { newSnapshot } from '../../../src/model/snapshot.ts';
import { check, linesOf, messageOf, withCheckpoints, withPodList } from '../../support/analysis.ts';
import { cpuState } from '../../support/machines.ts';
import { cpus, node, pod, status } from '../../support/nodes.ts';

const other = status('b', 'Running', { uid: 'b' });

it.each([
  ['that is gone', [], [], ['note #u/main cpu 2']],
  ['that has finished', [], [status('a', 'Succeeded', { uid: 'u' })], []],
  ['that only List has, as a static one', [pod('a', cpus(2))], [], []],
])('judges the entry of a pod %s', (_, listed, statuses, expected) => {
  const snapshot = withCheckpoints(node([pod('b'), ...listed]), [cpuState('0-1', { u: '2' })]);
  expect(linesOf('stale-entry', check(withPodList(snapshot, [other, ...statuses])))).toEqual(expected);
  expect(linesOf('stale-entry', check(snapshot))).toEqual([]);
});

it.each([
  ['with List', node([pod('b')]), 'is gone.'],
  ['without List', newSnapshot({}), 'is not in the pod list, so it is probably gone.'],
])('says how sure it is %s', (_, source, verdict) => {
  const snapshot = withPodList(withCheckpoints(source, [cpuState('0-1', { u: '2' })]), [other]);
  expect(messageOf('stale-entry', check(snapshot))).toBe(
    `cpu_manager_state has CPU 2 for uid:u (container main). That pod ${verdict}`,
  );
});
